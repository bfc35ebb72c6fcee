// The critical path as a time graph: a row for each thread on it.
import type { Activity, Arrow, Explanation, Step } from "../api/types";
import { heldSource, type HeldRow } from "./heldSource";
import type { Source, Styles } from "./source";

export const ACTIVITY_NAMES: Record<Activity, string> = {
  running: "Running", runnable: "Waiting for a CPU", blocked: "Blocked", unknown: "Unknown",
};

const CAUSES: Record<string, string> = {
  timer: "a timer", block_device: "the disk", network: "the network", scheduler: "the scheduler",
  ipi: "another CPU", interrupt: "an interrupt",
};

const style = (name: string, color: string, height = 1) => ({ values: { "style-name": name, "style-group": "Path", "theme-color": color, height } });

const STYLES: Styles = {
  ...Object.fromEntries(Object.entries(ACTIVITY_NAMES).map(([activity, name]) => [activity, style(name, activity)])),
  waiting: style("Waiting for another thread", "asleep", 0.3),
};

/** Such as "blocked in read, woken by the disk". */
export function describeStep({ state, syscall, cause, device, inferred }: Step): string {
  const waker = cause && `, woken by ${CAUSES[cause] ?? cause}${device ? ` (${device})` : ""}`;
  const activity = ACTIVITY_NAMES[state].replace(/^./, (first) => first.toLowerCase());
  return activity + (syscall ? ` in ${syscall}` : "") + (waker ?? "") + (inferred ? " (inferred)" : "");
}

export function pathSource(explanation: Explanation): Source {
  const rows = new Map<number, HeldRow>();
  const arrows: Arrow[] = [];

  function rowOf({ tid, name }: { tid: number; name: string }): HeldRow {
    const entry = { id: rows.size, parentId: -1, labels: [`${name} (${tid})`], hasData: true, metadata: { TID: [tid] } };
    const row = rows.get(tid) ?? { entry, states: [] };
    rows.set(tid, row);
    return row;
  }

  const subject = rowOf(explanation);
  let last = subject;
  for (const step of explanation.path) {
    const { start, end, calls } = step;
    const row = rowOf(step);
    const label = (calls.length ? `${calls.at(-1)}: ` : "") + describeStep(step);
    const details: Record<string, string> = calls.length ? { Stack: calls.join(" › ") } : {};
    row.states.push({ start, end, label, details, style: { parentKey: step.state, values: {} } });
    if (row !== last) arrows.push({ start, end: start, sourceId: last.entry.id, targetId: row.entry.id });
    if (row !== subject) {
      const wait = last === subject ? undefined : subject.states.at(-1);
      if (wait) wait.end = end;
      else subject.states.push({ start, end, details: {}, style: { parentKey: "waiting", values: {} } });
    }
    last = row;
  }
  return heldSource("path", [...rows.values()], STYLES, arrows);
}
