// The protocol's flat list of entries, as a tree that can be folded.
import type { Entry } from "../api/types";

export interface Node {
  entry: Entry;
  depth: number;
  parent?: Node;
  children: Node[];
}

/** For the editors' sake, the server sends a no-break space in place of an empty label. */
export const labelOf = ({ labels: [label = ""] }: Entry): string => (label === "\u00a0" ? "" : label);
export const metadataOf = (entry: Entry, key: string): string | undefined => entry.metadata?.[key]?.[0]?.toString();

export function buildTree(entries: Entry[]): { roots: Node[]; nodes: Map<number, Node> } {
  const roots: Node[] = [];
  const nodes = new Map<number, Node>();
  for (const entry of entries) {
    const parent = nodes.get(entry.parentId);
    const node = { entry, parent, depth: parent ? parent.depth + 1 : 0, children: [] };
    (parent?.children ?? roots).push(node);
    nodes.set(entry.id, node);
  }
  return { roots, nodes };
}

/** A lone root only repeats the trace's name. */
export function withoutLoneRoot(roots: Node[]): Node[] {
  const [root] = roots;
  return roots.length === 1 && root && !root.entry.hasData ? root.children : roots;
}

/** Visits nodes from the top down; `visit` returns the children to go on with. Trees can be too deep to recurse. */
export function walk<T>(roots: T[], visit: (node: T, indent: number) => T[]): void {
  const stack = roots.map((node): [T, number] => [node, 0]).reverse();
  for (let next = stack.pop(); next; next = stack.pop()) {
    const children = visit(...next);
    for (let i = children.length - 1; i >= 0; i--) stack.push([children[i] as T, next[1] + 1]);
  }
}

export function ancestorsOf(node: Node): Node[] {
  const found = [];
  for (let each = node.parent; each; each = each.parent) found.push(each);
  return found;
}

export const isOpenAtLevel = (node: Node, level = -1): boolean => level < 0 || node.depth < level;

export interface Folding {
  isOpen: (node: Node) => boolean;
  setOpen: (nodes: Node[], open: boolean) => void;
  reset: () => void;
}
