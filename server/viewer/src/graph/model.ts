// The tree of a time graph: loaded, narrowed, folded, pinned and laid out.
import { useCallback, useMemo } from "preact/hooks";
import { useLoad } from "../lib/load";
import { buildTree, isOpenAtLevel, withoutLoneRoot, type Node } from "../lib/tree";
import type { Subject } from "../state/places";
import { parseIds } from "../state/settings";
import { palette } from "../state/theme";
import { useFlag, useFolding, useSetting } from "../state/view";
import { makeLooks } from "./looks";
import { idsOf, layOut, matching, nameOf, nodesOfThreads, startsFolded } from "./rows";
import type { Source } from "./source";

/** A graph that has none of `threads` is not narrowed to them. */
export function useModel(source: Source, threads: Subject[] | undefined) {
  const loaded = useLoad((signal) => source.load(signal), [source]);
  const [filter, setFilter] = useSetting("filter");
  const [pins, setPins] = useSetting("pin");
  const [isCompact, setCompact] = useFlag("compact");
  const { tree, styles } = loaded.data ?? {};
  const { roots, nodes } = useMemo(() => buildTree(tree?.entries ?? []), [tree]);

  const named = useMemo(() => {
    const wanted = filter.toLowerCase();
    return wanted ? matching(nodes.values(), (node) => nameOf(node).toLowerCase().includes(wanted)) : undefined;
  }, [nodes, filter]);
  const onPath = useMemo(() => {
    const own = new Set(threads && nodesOfThreads(nodes.values(), threads));
    return own.size ? matching(nodes.values(), (node) => own.has(node)) : undefined;
  }, [nodes, threads]);
  const kept = named ?? onPath;
  const pinned = useMemo(() => parseIds(pins).flatMap((id) => nodes.get(id) ?? []), [nodes, pins]);

  const folding = useFolding(useCallback((node: Node) =>
    !isCompact && (!!kept || (isOpenAtLevel(node, tree?.autoExpandLevel) && !startsFolded(node))), [tree, kept, isCompact]));
  const rows = useMemo(() => layOut(withoutLoneRoot(roots), pinned, folding.isOpen, (node) => !kept || kept.has(node)), [roots, pinned, folding.isOpen, kept]);
  const rowsById = useMemo(() => new Map(rows.flatMap((row) => idsOf(row).map((id) => [id, row] as const))), [rows]);
  const pinnedRows = useMemo(() => rows.filter((row) => row.isPinned), [rows]);
  const colors = palette.value;
  const looks = useMemo(() => makeLooks(styles ?? {}, colors), [styles, colors]);

  const togglePin = useCallback((node: Node) =>
    setPins((pinned.includes(node) ? pinned.filter((each) => each !== node) : [...pinned, node]).map(({ entry }) => entry.id).join()), [pinned, setPins]);

  function foldAll(wanted: boolean) {
    folding.reset();
    setCompact(wanted);
  }

  return { loaded, nodes, filter, setFilter, named, onPath, folding, isCompact, foldAll, rows, rowsById, pinnedRows, togglePin, looks };
}

export type Model = ReturnType<typeof useModel>;
