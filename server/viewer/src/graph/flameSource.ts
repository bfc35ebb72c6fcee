// A call graph as a flame graph: a row for each depth, with the heaviest callee first.
import type { CallNode, Style } from "../api/types";
import { formatDuration, formatNumber, formatPercent } from "../lib/format";
import { compare, max } from "../lib/range";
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

function styleOf({ total, baselineTotal }: CallNode): Style {
  const change = baselineTotal === undefined ? undefined : CHANGES.find(([least]) => Number(total) / Number(baselineTotal) >= least);
  return { parentKey: change?.[1], values: {} };
}

const formatChange = (change: bigint): string => (change > 0n ? "+" : "") + formatDuration(change);

function detailsOf(node: CallNode, whole: bigint): Record<string, string> {
  const details: Record<string, string> = {
    Share: formatPercent(Number(node.total) / Number(whole)),
    "Self time": formatDuration(node.self),
    Calls: formatNumber(node.calls),
  };
  if (node.baselineTotal === undefined) return details;
  return {
    ...details,
    Baseline: formatDuration(node.baselineTotal),
    Change: formatChange(node.total - node.baselineTotal),
    "Baseline calls": formatNumber(node.baselineCalls ?? 0),
  };
}

export function flameSource(nodes: CallNode[]): { source: Source; whole: bigint } {
  const callees = new Map<number, CallNode[]>();
  for (const node of nodes.filter((each) => each.total > 0n).sort((a, b) => compare(b.total, a.total))) {
    const siblings = callees.get(node.parentId) ?? [];
    siblings.push(node);
    callees.set(node.parentId, siblings);
  }
  const roots = callees.get(-1) ?? [];
  const whole = roots.reduce((sum, root) => sum + root.total, 0n);
  const rows: HeldRow[] = [];
  /** Where the next box of each depth begins. */
  const edges = [0n];

  walk(roots, (node, depth) => {
    const row = (rows[depth] ??= { entry: { id: depth, parentId: -1, labels: [`Depth ${depth}`], hasData: true }, states: [] });
    // Calls that overlap can add up to more than their caller.
    const start = max(edges[depth] ?? 0n, row.states.at(-1)?.end ?? 0n);
    row.states.push({ start, end: start + node.total, label: node.name, style: styleOf(node), details: detailsOf(node, whole) });
    edges[depth] = start + node.total;
    edges[depth + 1] = start;
    return callees.get(node.id) ?? [];
  });
  return { source: heldSource("flame", rows, STYLES), whole };
}
