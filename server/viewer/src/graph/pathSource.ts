// The critical path as a time graph: a row for each place on it.
import type { Arrow, Explanation, Place, Step, StepState } from "../api/types";
import { shortName } from "../lib/names";
import { heldSource, type HeldRow } from "./heldSource";
import type { Source, Styles } from "./source";

export const STATE_LOOKS: Record<StepState, { name: string; color: string }> = {
  running: { name: "Running", color: "running" },
  runnable: { name: "Waiting for a CPU", color: "runnable" },
  blocked: { name: "Blocked", color: "blocked" },
  unknown: { name: "Unknown", color: "unknown" },
  active: { name: "Active", color: "running" },
  idle: { name: "Idle", color: "asleep" },
  queued: { name: "Queued", color: "runnable" },
  transfer: { name: "In transfer", color: "blocked" },
};

export const PATH_VIEW = "path";

/** Names the places of a path. If it crosses traces, as ranks, a thread's name and id may not tell which, so its trace comes first. */
export function placeNamer({ trace_index: first, summary }: Explanation): (place: Place) => string {
  const crosses = summary.some(({ trace_index }) => trace_index !== first);
  const places = new Map<string, Place["trace_index"][]>();
  for (const { name, trace_index } of summary.filter(({ tid }) => tid === undefined)) {
    places.set(name, [...new Set(places.get(name)).add(trace_index)]);
  }
  return ({ tid, name, trace, trace_index }) => {
    const prefix = `${trace.replace(/(\.[a-z]\w*)+$/, "")}: `;
    // A stream or a service names itself, but every host has a network.
    if (tid === undefined) return (places.get(name) ?? []).some((other) => other !== trace_index) ? prefix + name : name;
    const thread = name.startsWith(`thread ${tid}`) ? name : name ? `${name} (${tid})` : `Thread ${tid}`;
    return crosses ? prefix + thread : thread;
  };
}

const CAUSES: Record<string, string> = {
  timer: "a timer", block_device: "the disk", network: "the network", scheduler: "the scheduler",
  ipi: "another CPU", interrupt: "an interrupt",
};

const style = (name: string, color: string, more = {}) => ({ values: { "style-name": name, "style-group": "Path", "theme-color": color, ...more } });

const STYLES: Styles = {
  ...Object.fromEntries(Object.entries(STATE_LOOKS).map(([state, { name, color }]) => [state, style(name, color)])),
  ...Object.fromEntries(Object.entries(STATE_LOOKS).map(([state, { name, color }]) => [`inferred ${state}`, style(`${name} (inferred)`, color, { hatched: 1 })])),
  waiting: style("Waiting for another", "asleep", { height: 0.3 }),
};

/** Such as "blocked in read, woken by the disk". */
export function describeStep({ state, syscall, cause, device, disk, futex }: Step): string {
  const waker = cause && `, ${state === "blocked" ? "woken by " : ""}${CAUSES[cause] ?? cause.replace(/_/g, " ")}${(disk ?? device) ? ` (${disk ?? device})` : ""}`;
  const activity = STATE_LOOKS[state].name.replace(/^./, (first) => first.toLowerCase());
  return activity + (syscall ? ` in ${syscall}` : "") + (futex ? ` on ${futex}` : "") + (waker ?? "");
}

export function pathSource(explanation: Explanation): Source {
  const rows = new Map<string, HeldRow>();
  const arrows: Arrow[] = [];
  const placeName = placeNamer(explanation);

  function rowOf(place: Place): HeldRow {
    const key = JSON.stringify([place.trace_index, place.tid, place.name]);
    const metadata = { trace: [place.trace], place: [place.trace_index ?? 0], TID: place.tid === undefined ? [] : [place.tid] };
    const entry = { id: rows.size, parentId: -1, labels: [placeName(place)], hasData: true, metadata };
    const row = rows.get(key) ?? { entry, states: [] };
    rows.set(key, row);
    return row;
  }

  const subject = rowOf(explanation);
  let last = subject;
  for (const step of explanation.path) {
    const { start, end, calls } = step;
    const row = rowOf(step);
    const label = (calls.length ? `${shortName(calls.at(-1) ?? "")}: ` : "") + describeStep(step) + (step.inferred ? " (inferred)" : "");
    const details: Record<string, string> = { ...(step.link && { "Reached by": step.link }), ...(calls.length && { Stack: calls.map(shortName).join(" › ") }) };
    row.states.push({ start, end, label, details, style: { parentKey: step.inferred ? `inferred ${step.state}` : step.state, values: {} } });
    if (row !== last) arrows.push({ start, end: start, sourceId: last.entry.id, targetId: row.entry.id });
    if (row !== subject) {
      const wait = last === subject ? undefined : subject.states.at(-1);
      if (wait) wait.end = end;
      else subject.states.push({ start, end, details: {}, style: { parentKey: "waiting", values: {} } });
    }
    last = row;
  }
  return heldSource(PATH_VIEW, [...rows.values()], STYLES, { arrows });
}
