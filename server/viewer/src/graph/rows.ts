// From a tree of entries to the rows on screen.
import type { Entry } from "../api/types";
import { bisect } from "../lib/range";
import { ancestorsOf, labelOf, metadataOf, walk, type Node } from "../lib/tree";

const ROW_HEIGHT = 18;
const STRIP_HEIGHT = 10;
const SPACER_HEIGHT = 3;

export interface Row {
  /** What the row names and folds. For the top of a stack, it is the parent of `entry`. */
  node: Node;
  entry: Entry;
  label: string;
  indent: number;
  canFold: boolean;
  /** It goes on with the stack above it. */
  isSequel: boolean;
  top: number;
  height: number;
}

const repeatsParent = (node: Node): boolean =>
  !!node.parent && !node.children.length && node.entry.hasData &&
  (labelOf(node.entry) === labelOf(node.parent.entry) || (metadataOf(node.parent.entry, "TID") !== undefined && /^\d+$/.test(labelOf(node.entry))));

/** A thread or a track whose children are its depths. It needs no row of its own. */
const isStack = (node: Node | undefined): boolean => !!node?.children[0] && !node.entry.hasData && repeatsParent(node.children[0]);

/** A row's name in full, for where it stands alone. */
export function nameOf(node: Node): string {
  const owner = node.parent && isStack(node.parent) ? node.parent : node;
  const tid = metadataOf(owner.entry, "TID");
  const label = labelOf(owner.entry);
  return !tid || tid === "0" || label === tid || label.endsWith(`(${tid})`) || label.endsWith(`-${tid}`) ? label : `${label} (${tid})`;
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

export function layOut(roots: Node[], isOpen: (node: Node) => boolean, isKept: (node: Node) => boolean): Row[] {
  const rows: Row[] = [];
  let top = 0;
  walk(roots.filter(isKept), (node, indent) => {
    const inStack = isStack(node.parent);
    const children = node.children.filter(isKept);
    const entry = (isStack(node) && children.shift()?.entry) || node.entry;
    const isStrip = inStack && labelOf(entry) === "Kernel statuses";
    const label = !inStack ? nameOf(node) : isStrip || repeatsParent(node) ? "" : labelOf(entry);
    const height = isStrip ? STRIP_HEIGHT : label || inStack || children.length ? ROW_HEIGHT : SPACER_HEIGHT;
    rows.push({ node, entry, label, indent, canFold: children.length > 0, isSequel: inStack, top, height });
    top += height;
    return isOpen(node) ? children : [];
  });
  return rows;
}

/** The entries that a row stands for. */
export const idsOf = (row: Row): number[] => [row.entry.id, row.node.entry.id];

export const isSpacer = (row: Row): boolean => row.height === SPACER_HEIGHT;
export const bottomOf = (row: Row | undefined): number => (row ? row.top + row.height : 0);
export const rowIndexAt = (rows: Row[], y: number): number => bisect(rows, (row) => bottomOf(row) > y);

/** The name of the trace that a node belongs to. */
export const traceOf = (node: Node): string => labelOf((ancestorsOf(node).at(-1) ?? node).entry);
