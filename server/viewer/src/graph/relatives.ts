// What is one click away from a picked state: its caller, its callees, and the other ends of its links.
import type { Call, Link, LinkEnd } from "../api/answers";
import { hasStatus } from "../api/http";
import type { Arrow, Measure, Range, State } from "../api/types";
import { formatDuration, formatInFull, formatWeight, plural } from "../lib/format";
import { compare, contains, length } from "../lib/range";
import { buildTree, labelOf, metadataOf, type Node } from "../lib/tree";
import { findKnown } from "../state/outputs";
import { callAt, subjectOf } from "../state/places";
import type { Relative, Relatives, Session } from "../state/session";
import { nameOf } from "./rows";
import type { Source } from "./source";

const MAX_LINKS = 200;
const MAX_CALLEES = 50;
const ARROW_SAMPLES = 2000;

export interface Around {
  session: Session;
  source: Source;
  nodes: Map<number, Node>;
  node: Node;
  state: State;
  measure: Measure;
  pick: (id: number, state: State) => void;
}

const delayOf = (duration: bigint, isCause: boolean) => `${formatDuration(duration, 1)} ${isCause ? "earlier" : "later"}`;

async function ofCall({ session, source, nodes, node, state }: Around, signal: AbortSignal): Promise<Relatives | undefined> {
  const family = await session.api.call({ entry: node.entry.id, ts: state.start, max_callees: MAX_CALLEES }, signal).catch((error) => {
    // It is a counter's value or a thread's state.
    if (!hasStatus(error, 404)) throw error;
  });
  if (!family) return undefined;
  const { incoming, outgoing, truncated } = await session.api.links({ call_id: family.call.id, max_links: MAX_LINKS }, signal);

  const visit = (call: Call) =>
    session.approach(call, nodes.has(call.entry) ? { view: source.id, entry: call.entry, at: call.start } : callAt(subjectOf(call), call));
  const visitEnd = async (end: LinkEnd) => end.call
    ? visit((await session.api.call({ call_id: end.call, max_callees: 0 })).call)
    : session.approach({ start: end.ts, end: end.ts }, { tid: end.tid?.toString(), trace: end.trace, place: end.trace_index });
  const linked = (side: "from" | "to") => (link: Link): Relative => ({
    name: link[side].name ?? link.name ?? "Outside every call", figure: delayOf(link.to.ts - link.from.ts, side === "from"),
    note: link.kind + (link[side].trace_index === family.call.trace_index ? "" : ` · ${link[side].trace}`), visit: () => visitEnd(link[side]),
  });
  const { caller, callees, self } = family;
  return {
    facts: self === undefined || !callees.length ? [] : [["Self time", formatInFull(self)]],
    groups: [
      ["Caused by", incoming.map(linked("from"))],
      ["Leads to", outgoing.map(linked("to"))],
      ["Caller", caller ? [{ name: caller.name, figure: formatDuration(length(caller), 1), visit: () => visit(caller) }] : []],
      ["Callees", callees.map(({ count, total, longest }) => ({
        name: longest.name, figure: formatDuration(total, 1), visit: () => visit(longest),
        note: count > 1 ? `${plural(count, "call")}, the longest ${formatDuration(length(longest), 1)}` : undefined,
      }))],
    ],
    arrows: [...incoming, ...outgoing].map(({ from, to }) => ({ start: from.ts, end: to.ts, sourceId: from.entry ?? -1, targetId: to.entry ?? -1 })),
    isTruncated: truncated || family.truncated,
  };
}

async function ofSpan({ session, source, node, state }: Around, signal: AbortSignal): Promise<Relatives | undefined> {
  const waterfall = findKnown(session.outputs.peek(), "waterfall");
  const { "Span ID": span, "Trace ID": trace_id } = await source.details(node.entry.id, state, signal);
  if (!waterfall || !trace_id) return undefined;
  const { nodes } = buildTree((await session.api.output(waterfall).tree({ trace_id }, signal)).entries);
  const own = [...nodes.values()].find(({ entry }) => metadataOf(entry, "span_id") === span);
  const related = ({ entry }: Node): Relative => ({
    name: labelOf(entry), figure: formatDuration(length(entry as Range), 1),
    visit: () => session.approach(entry as Range, { span: metadataOf(entry, "span_id"), trace_id, at: entry.start }),
  });
  return own && { groups: [["Parent", own.parent?.entry.hasData ? [related(own.parent)] : []], ["Children", own.children.map(related)]] };
}

/** In a flame graph, a row's id is its depth. */
async function ofPath({ source, node: { entry: { id } }, state, measure, pick }: Around): Promise<Relatives> {
  const [above, below] = await source.states({ ...state, nbTimes: 1 }, [id - 1, id + 1], "");
  const related = (row: number) => (other: State): Relative =>
    ({ name: other.label ?? "", figure: formatWeight(other.weight ?? length(other), measure, 1), visit: () => pick(row, other) });
  return {
    groups: [
      ["Caller", (above?.states ?? []).filter((other) => contains(other, state)).map(related(id - 1))],
      ["Callees", (below?.states ?? []).filter((other) => contains(state, other)).map(related(id + 1))],
    ],
  };
}

async function ofArrows({ session, source, nodes, node, state }: Around, signal: AbortSignal): Promise<Relatives> {
  const all = (await source.arrows({ start: state.start, end: state.end, nbTimes: ARROW_SAMPLES }, signal)).sort((a, b) => compare(a.start, b.start));
  const isOwn = (id: number, time: bigint) => id === node.entry.id && contains(state, { start: time, end: time });
  const related = (isCause: boolean) => (arrow: Arrow): Relative[] => {
    const [entry, at] = isCause ? [arrow.sourceId, arrow.start] : [arrow.targetId, arrow.end];
    const other = nodes.get(entry);
    const visit = () => session.approach({ start: at, end: at }, { view: source.id, entry, at });
    return other && other !== node ? [{ name: nameOf(other), figure: length(arrow) ? delayOf(length(arrow), isCause) : undefined, visit }] : [];
  };
  const [incoming, outgoing] = [all.filter((arrow) => isOwn(arrow.targetId, arrow.end)), all.filter((arrow) => isOwn(arrow.sourceId, arrow.start))];
  return { groups: [["Arrows from", incoming.flatMap(related(true))], ["Arrows to", outgoing.flatMap(related(false))]], arrows: [...incoming, ...outgoing] };
}

export async function relativesOf(around: Around, signal: AbortSignal): Promise<Relatives> {
  const find = { calls: ofCall, spans: ofSpan, paths: ofPath, other: ofArrows }[around.source.holds ?? "other"];
  return (await find(around, signal)) ?? { groups: [] };
}
