// From a tree of entries to the rows on screen.
import type { Entry, Trace } from "../api/types";
import { bisect } from "../lib/range";
import { ancestorsOf, labelOf, metadataOf, walk, type Node } from "../lib/tree";
import type { Subject } from "../state/places";

const ROW_HEIGHT = 18;
const STRIP_HEIGHT = 10;
const SPACER_HEIGHT = 3;
const MAX_OPEN_LANES = 4;

export interface Row {
  /** What the row names and folds. For the top of a stack, it is the parent of `entry`. */
  node: Node;
  entry: Entry;
  label: string;
  indent: number;
  canFold: boolean;
  /** It goes on with the stack above it. */
  isSequel: boolean;
  isPinned: boolean;
  top: number;
  height: number;
}

const repeatsParent = (node: Node): boolean =>
  !!node.parent && !node.children.length && node.entry.hasData &&
  (labelOf(node.entry) === labelOf(node.parent.entry) || (metadataOf(node.parent.entry, "TID") !== undefined && /^\d+$/.test(labelOf(node.entry))));

/** A thread or a track whose children are its depths. It needs no row of its own. */
const isStack = (node: Node | undefined): boolean => !!node?.children[0] && !node.entry.hasData && repeatsParent(node.children[0]);

/** Counters, or a track of async spans, with so many rows that they would push the threads out of view. */
export function startsFolded(node: Node): boolean {
  const { FOLDED, PID, TID } = node.entry.metadata ?? {};
  return !!FOLDED || (node.children.length > MAX_OPEN_LANES && isStack(node) && !!PID && !TID);
}

const sampleDepthOf = (entry: Entry) => metadataOf(entry, "SAMPLE_DEPTH");

/** Of the rows that are inferred from a thread's samples, only the first says so. */
const isLowerFrame = (entry: Entry): boolean => Number(sampleDepthOf(entry)) > 0 || !!entry.metadata?.SEQUEL;

/** A row's name in full, for where it stands alone. */
export function nameOf(node: Node): string {
  const owner = node.parent && isStack(node.parent) ? node.parent : node;
  const tid = metadataOf(owner.entry, "TID");
  const label = labelOf(owner.entry).replace(/ {2,}/g, " ").replace(/^(thread (\d+) .*) \(\2\)$/, "$1");
  if (tid && !label.trim()) return `Thread ${tid}`;
  return !tid || tid === "0" || label === tid || label.includes(`(${tid})`) || label.toLowerCase().startsWith(`thread ${tid}`) || label.endsWith(`-${tid}`) ? label : `${label} (${tid})`;
}

/** The nodes that pass the test, with their ancestors, and all under those that are mere headings. */
export function matching(nodes: Iterable<Node>, test: (node: Node) => boolean): Set<Node> {
  const matches = new Set<Node>();
  const kept = new Set<Node>();
  for (const node of nodes) {
    const { parent } = node;
    if (!test(node) && !(parent?.parent && matches.has(parent) && !parent.entry.hasData)) continue;
    matches.add(node);
    for (let each: Node | undefined = node; each && !kept.has(each); each = each.parent) kept.add(each);
  }
  return kept;
}

/** Pinned nodes come first, whatever the filter says, and are left out of their own place. */
export function layOut(roots: Node[], pinned: Node[], isOpen: (node: Node) => boolean, isKept: (node: Node) => boolean): Row[] {
  const rows: Row[] = [];
  let top = 0;
  const visit = (isPinned: boolean) => (node: Node, indent: number) => {
    const inStack = isStack(node.parent);
    const children = node.children.filter((child) => (isPinned || isKept(child)) && !pinned.includes(child));
    const entry = (isStack(node) && children.shift()?.entry) || node.entry;
    const isStrip = inStack && labelOf(entry) === "Kernel statuses";
    const isSequel = inStack || isLowerFrame(entry);
    const label = isStrip || isLowerFrame(entry) || (inStack && repeatsParent(node)) ? "" : inStack || sampleDepthOf(entry) ? labelOf(entry) : nameOf(node);
    const height = isStrip ? STRIP_HEIGHT : label || isSequel || children.length ? ROW_HEIGHT : SPACER_HEIGHT;
    rows.push({ node, entry, label, indent, canFold: children.length > 0, isSequel, isPinned, top, height });
    top += height;
    return isOpen(node) ? children : [];
  };
  walk(pinned, visit(true));
  walk(roots.filter((root) => isKept(root) && !pinned.includes(root)), visit(false));
  return rows;
}

/** The entries that a row stands for. */
export const idsOf = (row: Row): number[] => [row.entry.id, row.node.entry.id];

export const isSpacer = (row: Row): boolean => row.height === SPACER_HEIGHT;
export const bottomOf = (row: Row | undefined): number => (row ? row.top + row.height : 0);
export const rowIndexAt = (rows: Row[], y: number): number => bisect(rows, (row) => bottomOf(row) > y);

/** Whether a node belongs to a subject's trace, whose root may be labelled "rank 3 (NAME)". */
export function isInTrace(node: Node, { trace, place }: Subject): boolean {
  const { entry } = ancestorsOf(node).at(-1) ?? node;
  if (place !== undefined && metadataOf(entry, "place") !== undefined) return metadataOf(entry, "place") === String(place);
  const label = metadataOf(entry, "trace") ?? labelOf(entry);
  return label === trace || label.endsWith(` (${trace})`);
}

/** A node's trace, if there are several. */
export const traceOf = (node: Node, traces: Trace[]): Subject | undefined =>
  traces.length > 1 ? traces.map(({ name }, place) => ({ trace: name, place })).find((subject) => isInTrace(node, subject)) : undefined;

/** The nodes of these threads. A thread that its own trace lacks may be in another, as with LTTng's two. */
export function nodesOfThreads(nodes: Iterable<Node>, threads: Subject[]): Node[] {
  const byTid = new Map(threads.map(({ tid }): [string | undefined, Node[]] => [tid, []]));
  for (const node of nodes) byTid.get(metadataOf(node.entry, "TID") ?? "")?.push(node);
  return threads.flatMap((thread) => {
    const all = byTid.get(thread.tid) ?? [];
    const own = all.filter((node) => isInTrace(node, thread));
    return own.length ? own : all;
  });
}
