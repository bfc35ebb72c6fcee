// The tree of a time graph: loaded, narrowed, folded and laid out.
import { useCallback, useMemo } from "preact/hooks";
import { useLoad } from "../lib/load";
import { buildTree, isOpenAtLevel, useFolding, withoutLoneRoot, type Node } from "../lib/tree";
import type { Subject } from "../state/places";
import { palette } from "../state/theme";
import { makeLooks } from "./looks";
import { idsOf, layOut, matching, nameOf, nodesOfThreads } from "./rows";
import type { Source } from "./source";

/** A graph that has none of `threads` is not narrowed to them. */
export function useModel(source: Source, nameFilter: string, threads: Subject[] | undefined) {
  const loaded = useLoad((signal) => source.load(signal), [source]);
  const { tree, styles } = loaded.data ?? {};
  const { roots, nodes } = useMemo(() => buildTree(tree?.entries ?? []), [tree]);

  const kept = useMemo(() => {
    const wanted = nameFilter.toLowerCase();
    if (wanted) return matching(nodes.values(), (node) => nameOf(node).toLowerCase().includes(wanted));
    const onPath = new Set(threads && nodesOfThreads(nodes.values(), threads));
    return onPath.size ? matching(nodes.values(), (node) => onPath.has(node)) : undefined;
  }, [nodes, nameFilter, threads]);

  const folding = useFolding(useCallback((node: Node) => !!kept || isOpenAtLevel(node, tree?.autoExpandLevel), [tree, kept]));
  const rows = useMemo(() => layOut(withoutLoneRoot(roots), folding.isOpen, (node) => !kept || kept.has(node)), [roots, folding.isOpen, kept]);
  const rowsById = useMemo(() => new Map(rows.flatMap((row) => idsOf(row).map((id) => [id, row] as const))), [rows]);
  const colors = palette.value;
  const looks = useMemo(() => makeLooks(styles ?? {}, colors), [styles, colors]);
  return { loaded, nodes, kept, folding, rows, rowsById, looks };
}

export type Model = ReturnType<typeof useModel>;
