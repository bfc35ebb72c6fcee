// A call graph as a flame graph: a row for each depth, with the heaviest callee first.
// Unfinished time takes no room.
import type { CallNode, Measure, Style } from "../api/types";
import { CALLS, formatNumber, formatPercent, formatWeight } from "../lib/format";
import { compare } from "../lib/range";
import { walk } from "../lib/tree";
import { heldSource, type HeldRow } from "./heldSource";
import type { Source, Styles } from "./source";

/** By the least ratio of a path's time to its time in the baseline. */
const CHANGES: [number, string, string][] = [
  [Infinity, "New", "#a855c7"],
  [1.5, "+50%", "#e5484d"],
  [1.1, "+10%", "#f29c9c"],
  [0.9, "Same", "#c3c8d0"],
  [0.5, "−10%", "#9cc0f2"],
  [0, "−50%", "#4a86e0"],
];

const STYLES: Styles = Object.fromEntries(CHANGES.map(([, name, color]) =>
  [name, { values: { "style-name": name, "style-group": "Change", "exact-color": color } }]));

const weightOf = (node: CallNode): bigint => node.total - node.unfinished;
const baselineOf = ({ baselineTotal, baselineUnfinished = 0n }: CallNode) => (baselineTotal === undefined ? undefined : baselineTotal - baselineUnfinished);
const sumOf = (nodes: CallNode[]): bigint => nodes.reduce((sum, node) => sum + weightOf(node), 0n);

function styleOf(node: CallNode): Style {
  const before = baselineOf(node);
  const change = before === undefined ? undefined : CHANGES.find(([least]) => Number(weightOf(node)) / Number(before) >= least);
  return { parentKey: change?.[1], values: {} };
}

function detailsOf(node: CallNode, whole: bigint, measure: Measure): Record<string, string> {
  const format = (weight: bigint) => formatWeight(weight, measure);
  const [self, counted] = measure.name === CALLS.name ? ["Self time", "Calls"] : ["Self", "Samples"];
  const details: Record<string, string> = {
    Share: formatPercent(Number(weightOf(node)) / Number(whole)),
    [self]: format(node.self - node.unfinishedSelf),
    [counted]: formatNumber(node.calls),
  };
  if (node.unfinishedCalls) details.Unfinished = `${formatNumber(node.unfinishedCalls)}, with ${format(node.unfinished)} left out`;
  const before = baselineOf(node);
  if (before === undefined) return details;
  return {
    ...details,
    Baseline: format(before),
    Change: (weightOf(node) > before ? "+" : "") + format(weightOf(node) - before),
    [`Baseline ${counted.toLowerCase()}`]: formatNumber(node.baselineCalls ?? 0),
  };
}

interface Box {
  node: CallNode;
  start: bigint;
  end: bigint;
}

/** Callees that overlap each other can outweigh their caller, and then shrink to fit. */
function place(nodes: CallNode[], from: bigint, room: bigint): Box[] {
  const all = sumOf(nodes);
  let end = from;
  return nodes.map((node) => ({ node, start: end, end: (end += all > room ? (weightOf(node) * room) / all : weightOf(node)) }));
}

export function flameSource(nodes: CallNode[], measure: Measure): { source: Source; whole: bigint } {
  const callees = new Map<number, CallNode[]>();
  for (const node of nodes.filter((each) => weightOf(each) > 0n).sort((a, b) => compare(weightOf(b), weightOf(a)))) {
    const siblings = callees.get(node.parentId) ?? [];
    siblings.push(node);
    callees.set(node.parentId, siblings);
  }
  const roots = callees.get(-1) ?? [];
  const whole = sumOf(roots);
  const rows: HeldRow[] = [];

  walk(place(roots, 0n, whole), ({ node, start, end }, depth) => {
    const row = (rows[depth] ??= { entry: { id: depth, parentId: -1, labels: [`Depth ${depth}`], hasData: true }, states: [] });
    row.states.push({ start, end, weight: weightOf(node), label: node.name, style: styleOf(node), details: detailsOf(node, whole, measure) });
    return place(callees.get(node.id) ?? [], start, end - start);
  });
  return { source: heldSource("flame", rows, STYLES, { whole }), whole };
}
