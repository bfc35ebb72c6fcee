// Trees that are rearranged so that the rows that matter come first.
import type { Entry, Tree } from "../api/types";
import { ancestorsOf, buildTree, labelOf, metadataOf, walk, type Node } from "../lib/tree";

/** Up to so many processes keep the trace's own order. */
const FEW_PROCESSES = 8;
const FEW_COUNTERS = 4;

/**
 * Resources Status with one row for each CPU, the threads that it ran. Its other rows are folded
 * under that one, and the interrupts under a heading.
 */
export function regroupByCpu(tree: Tree): Tree {
  const entries: Entry[] = [];
  const groups = new Map<string, number>();
  const roots = new Set(tree.entries.filter(({ parentId }) => parentId < 0).map(({ id }) => id));

  for (const entry of tree.entries.filter((each) => labelOf(each))) {
    if (!roots.has(entry.parentId)) {
      entries.push(entry);
      continue;
    }
    const cpu = labelOf(entry).startsWith("CPU ") ? metadataOf(entry, "CPU") : undefined;
    const key = `${entry.parentId}/${cpu}`;
    if (!groups.has(key) && cpu !== undefined) {
      groups.set(key, entry.id);
      entries.push({ ...entry, labels: [labelOf(entry).replace(/ Threads$/, "")] });
      continue;
    }
    if (!groups.has(key)) {
      // The server's ids are never negative, and -1 means none.
      const id = -2 - entry.parentId;
      groups.set(key, id);
      entries.push({ id, parentId: entry.parentId, labels: ["Interrupts"], hasData: false });
    }
    entries.push({ ...entry, parentId: groups.get(key) ?? entry.parentId });
  }
  return { ...tree, entries, autoExpandLevel: 1 };
}

/** Thread Status with the CPUs' idle threads last, since they are the busiest and tell the least. */
export function idleThreadsLast(tree: Tree): Tree {
  const parents = new Set(tree.entries.map(({ parentId }) => parentId));
  const isIdle = (entry: Entry) => Number(metadataOf(entry, "TID") === "0" && !parents.has(entry.id));
  return { ...tree, entries: [...tree.entries].sort((a, b) => isIdle(a) - isIdle(b)) };
}

/** GPU Activity with no headings, so that the ranks of a job can be compared at a glance. */
export function oneRowPerGpu(tree: Tree): Tree {
  const entries = [...buildTree(tree.entries).nodes.values()].filter(({ entry }) => entry.hasData).map((node) => {
    const [trace = "", ...names] = [node, ...ancestorsOf(node)].map(({ entry }) => labelOf(entry)).reverse();
    return { ...node.entry, parentId: -1, labels: [names.join(" ")], metadata: { ...ancestorsOf(node).at(-1)?.entry.metadata, ...node.entry.metadata, trace: [trace] } };
  });
  return { ...tree, entries };
}

/** Frames with each layer's actual frames on its own rows, and the expected ones folded under the first. */
export function oneRowPerLayer(tree: Tree): Tree {
  const entries = [...buildTree(tree.entries).nodes.values()].flatMap(({ entry, children }): Entry[] => {
    const [first, ...more] = children.map((child) => child.entry).filter((lane) => labelOf(lane) === "Actual");
    if (!first) return children.length ? [{ ...entry, hasData: false }] : [];
    const layer = labelOf(entry).replace(/^TX - /, "");
    return [
      { ...first, parentId: entry.parentId, labels: [layer] },
      ...children.filter((child) => labelOf(child.entry) !== "Actual").map((child) => ({ ...child.entry, parentId: first.id })),
      ...more.map((lane) => ({ ...lane, parentId: entry.parentId, labels: [layer], metadata: { SEQUEL: [1] } })),
    ];
  });
  return { ...tree, entries, autoExpandLevel: 2 };
}

const isCounter = ({ entry, children }: Node) => entry.hasData && !children.length;

/**
 * A flame chart with the processes that make calls first, and of many those with the most rows of calls.
 * A process's many counters are folded under a heading.
 */
export function callsFirst(tree: Tree): Tree {
  const entries: Entry[] = [];
  const callRows = ({ children }: Node) => children.flatMap((thread) => thread.children).filter(({ entry }) => entry.metadata?.DEPTH && entry.metadata.TID).length;
  walk(buildTree(tree.entries).roots, (node) => {
    const { entry, children, depth } = node;
    entries.push(entry);
    if (!depth) {
      const ranks = new Map(children.map((process) => [process, children.length > FEW_PROCESSES ? callRows(process) : Math.sign(callRows(process))]));
      return [...children].sort((a, b) => (ranks.get(b) ?? 0) - (ranks.get(a) ?? 0));
    }
    const counters = depth === 1 ? children.filter(isCounter) : [];
    if (counters.length <= FEW_COUNTERS || counters.length === children.length) return children;
    // The server's ids are never negative, and -1 means none.
    const heading = { id: -2 - entry.id, parentId: entry.id, labels: [`${counters.length} counters`], hasData: false, metadata: { FOLDED: [1] } };
    const moved = counters.map((counter) => ({ ...counter, entry: { ...counter.entry, parentId: heading.id } }));
    return [...children.filter((child) => !isCounter(child)), { entry: heading, depth: depth + 1, children: moved }];
  });
  return { ...tree, entries };
}
