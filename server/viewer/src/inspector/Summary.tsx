// What is in a range: its events, the functions that its time went to, and who had the CPUs.
import { useState } from "preact/hooks";
import type { Range } from "../api/types";
import { formatDuration, formatPercent, formatWeight, plural } from "../lib/format";
import { rest, useLoad } from "../lib/load";
import { compare, length, rangeText } from "../lib/range";
import { labelOf, metadataOf } from "../lib/tree";
import { Check, Pending } from "../lib/widgets";
import { findKnown } from "../state/outputs";
import { useSession, type Session } from "../state/session";
import { Item, Some } from "./Item";

/** The roots of an inverted call graph are among its heaviest paths. */
const MAX_NODES = 3000;
const MAX_LISTED = 80;
const FIRST_SHOWN = 5;

/** By self time, in the flame graph's measure. A click finds the function in the flame graph. */
export function Heaviest({ range, tid, first }: { range?: Range; tid?: string; first: number }) {
  const session = useSession();
  const { measure, mergesNumbered } = session.flame.value;
  const loaded = useLoad(async (signal) => {
    if (range) await rest(signal);
    const tids = tid && [/^-?\d+$/.test(tid) ? BigInt(tid) : tid];
    return session.api.callGraph({ requested_timerange: range, tids, measure: measure || undefined, group_by: "all", inverted: true, merge_numbered: mergesNumbered, max_nodes: MAX_NODES }, signal);
  }, [range && rangeText(range), tid, measure, mergesNumbered]);
  if (!loaded.data) return <Pending of={loaded} />;

  const { nodes, unit } = loaded.data;
  const roots = nodes.filter(({ parentId }) => parentId < 0).map(({ name, total, unfinished }) => ({ name, weight: total - unfinished }));
  const heaviest = roots.filter(({ weight }) => weight > 0n).sort((a, b) => compare(b.weight, a.weight)).slice(0, MAX_LISTED);
  const weighed = { name: loaded.data.measure, unit };
  function find(name: string) {
    session.settings.set("flame", "syntax", "");
    session.settings.set("flame", "search", name);
    session.tab.value = "flame";
  }
  return heaviest.length ? (
    <div role="group" aria-label="Functions">
      <h2>{unit === "ns" ? "Self time" : weighed.name} by function</h2>
      <Some first={first}>
        {heaviest.map(({ name, weight }, i) => (
          <Item key={i} name={name} figure={formatWeight(weight, unit === "count" ? { name: "", unit } : weighed, 1)} share={Number(weight) / Number(heaviest[0]?.weight)} onClick={() => find(name)} />
        ))}
      </Some>
    </div>
  ) : null;
}

async function loadFigures({ api, outputs }: Session, range: Range, signal: AbortSignal) {
  await rest(signal);
  const [events, usage] = [findKnown(outputs.peek(), "events"), findKnown(outputs.peek(), "cpuUsage")];
  const rankAt = async (time: bigint) => (events ? (await api.output(events).lines({ requested_times: [time], requested_table_count: 0 }, signal)).lowIndex : 0);
  const [first, end, tree] = await Promise.all([rankAt(range.start), rankAt(range.end + 1n), usage && api.output(usage).tree({ requested_timerange: range }, signal)]);
  const threads = (tree?.entries ?? []).filter(({ parentId }) => parentId >= 0).map((entry) => ({ entry, ran: BigInt(metadataOf(entry, "time_ns") ?? 0) }));
  return { events: end - first, threads: threads.sort((a, b) => compare(b.ran, a.ran)).slice(0, MAX_LISTED) };
}

function Figures({ range }: { range: Range }) {
  const session = useSession();
  const picked = session.picked.value;
  const [isNarrowed, setNarrowed] = useState(false);
  const loaded = useLoad((signal) => loadFigures(session, range, signal), [rangeText(range)]);
  const tid = picked && metadataOf(picked.entry, "TID");
  const hasCalls = findKnown(session.outputs.value, "flameGraph");
  return (
    <section aria-label="In the range">
      {!loaded.data ? <Pending of={loaded} /> : (
        <p class="line"><span>{plural(loaded.data.events, "event")}</span><button type="button" class="link" onClick={() => (session.tab.value = "events")}>List them</button></p>
      )}
      {tid && hasCalls && <Check label={`Only the calls of ${picked.rowName}`} checked={isNarrowed} onChange={setNarrowed} />}
      {hasCalls && <Heaviest range={range} tid={isNarrowed ? tid : undefined} first={FIRST_SHOWN} />}
      {!!loaded.data?.threads.length && (
        <div role="group" aria-label="CPU time">
          <h2>CPU time by thread</h2>
          <Some first={FIRST_SHOWN}>
            {loaded.data.threads.map(({ entry, ran }) => (
              <Item
                key={entry.id} name={`${labelOf(entry)} (${metadataOf(entry, "TID")})`} share={Number(ran) / Number(length(range))}
                figure={`${formatDuration(ran, 1)} · ${formatPercent(Number(ran) / Number(length(range)))}`}
                onClick={() => session.reveal({ tid: metadataOf(entry, "TID"), place: entry.id % session.experiment.traces.length })}
              />
            ))}
          </Some>
        </div>
      )}
    </section>
  );
}

export function Summary() {
  const session = useSession();
  const range = session.viewport.selection.value;
  const picked = session.picked.value;
  return range && length(range) && !picked?.state && !picked?.instant ? <Figures range={range} /> : null;
}
