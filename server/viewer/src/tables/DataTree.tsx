// An output of type DATA_TREE, such as statistics: a tree with columns, which sort it.
import { useCallback, useMemo, useState } from "preact/hooks";
import type { Entry, Output, Range, Tree } from "../api/types";
import { formatExact, formatTime, parseQuantity } from "../lib/format";
import { useAction, useFollow } from "../lib/load";
import { shortName } from "../lib/names";
import { parseRange, rangeText } from "../lib/range";
import { buildTree, isOpenAtLevel, labelOf, metadataOf, walk, withoutLoneRoot, type Node } from "../lib/tree";
import { Check, Empty, Icon, Pending, Problem } from "../lib/widgets";
import { MergeNumbered } from "../panels/MergeNumbered";
import { Scope, useScope } from "../panels/Scope";
import { isKnown } from "../state/outputs";
import { callAt } from "../state/places";
import { useSession } from "../state/session";
import { useFlag, useFolding, useSetting } from "../state/view";
import { Frame } from "../timeline/Frame";
import { Export } from "./Export";
import { Grid, type GridLine } from "./Grid";
import { useOrder, type Order } from "./order";
import { placeOfSegment } from "./places";
import { LINE_HEIGHT, useLineScroll } from "./scroll";

/** The metadata that have a column's figure in nanoseconds. */
const EXACT_KEYS: Record<string, string> = { Minimum: "min_ns", Maximum: "max_ns", Average: "mean_ns", Total: "total_ns" };
const RANGE_COLUMNS: Record<string, string> = { Minimum: "Min Time Range", Maximum: "Max Time Range" };
const MAX_NAME = 48;

const exactOf = ({ headers }: Tree, entry: Entry, column: number) => metadataOf(entry, EXACT_KEYS[headers[column]?.name ?? ""] ?? "");

function sorted(tree: Tree, nodes: Node[], order: Order | undefined): Node[] {
  if (!order) return nodes;
  const keyed = nodes.map((node) => {
    const text = node.entry.labels[order.column] ?? "";
    const value = Number(exactOf(tree, node.entry, order.column) ?? parseRange(text)?.start ?? parseQuantity(text));
    // The time for which a call was open is no duration, and ranks nothing.
    const isLast = Number(order.column > 0 && labelOf(node.entry).endsWith(" (unfinished)"));
    return { node, text, isLast, value: Number.isNaN(value) ? -Number.MAX_VALUE : value };
  });
  return keyed.sort((a, b) => a.isLast - b.isLast || order.sign * (a.value - b.value || a.text.localeCompare(b.text, "en", { numeric: true }))).map(({ node }) => node);
}

/** The figures of a selection are a branch beside those of the whole trace, which they replace here. */
const isWholeTrace = (node: Node) => node.depth === 1 && labelOf(node.entry) === "Total";

function Table({ output, tree, isScoped, onVisit }: { output: Output; tree: Tree; isScoped: boolean; onVisit: (entry: Entry, range: Range) => void }) {
  const total = tree.headers.findIndex(({ name }) => name === "Total");
  const { order, key, headerOf } = useOrder(total < 0 ? undefined : { column: total, sign: -1 });
  const [filter] = useSetting("filter");
  const [isExact] = useFlag("exact");
  const [cursor, setCursor] = useState<number>();
  const folding = useFolding(useCallback((node) => isOpenAtLevel(node, tree.autoExpandLevel), [tree]));
  const lines = useMemo(() => {
    const found: { node: Node; indent: number }[] = [];
    const { roots } = buildTree(tree.entries);
    const passes = (node: Node) => node.children.length || labelOf(node.entry).toLowerCase().includes(filter.toLowerCase());
    const shown = (nodes: Node[]) => sorted(tree, nodes.filter((node) => passes(node) && !(isScoped && isWholeTrace(node))), order);
    const [root] = roots;
    walk(shown(roots.length === 1 && root?.children.some(isWholeTrace) ? root.children : withoutLoneRoot(roots)), (node, indent) => {
      found.push({ node, indent });
      return folding.isOpen(node) ? shown(node.children) : [];
    });
    return found;
  }, [tree, key, filter, folding.isOpen]);
  const scroll = useLineScroll(lines.length, LINE_HEIGHT + 2);
  const toggle = (node: Node | undefined) => node && folding.setOpen([node], !folding.isOpen(node));

  function lineAt(index: number): GridLine | undefined {
    const { node, indent = 0 } = lines[index] ?? {};
    if (!node) return undefined;
    const { entry } = node;
    const name = shortName(labelOf(entry));
    const ranges = entry.labels.map((label, i) => (tree.headers[i]?.dataType === "TIME_RANGE" ? parseRange(label) : undefined));
    const texts = entry.labels.map((label, i) => {
      const exact = isExact ? exactOf(tree, entry, i) : undefined;
      // The blanks make room for the indent and the icon.
      if (!i) return `${"  ".repeat(indent + 1)} ${tree.headers.length > 4 ? name.slice(0, MAX_NAME) : name}`;
      return ranges[i] ? formatTime(ranges[i].start, 1000n) : exact ? formatExact(BigInt(exact)) : label;
    });
    const cells = ranges.map((range) => range && <button type="button" class="link" onClick={() => onVisit(entry, range)}>{formatTime(range.start, 1000n)}</button>);
    // The times are far to the right, so the figures lead there too.
    tree.headers.forEach(({ name: title }, i) => {
      const range = ranges[tree.headers.findIndex((header) => header.name === RANGE_COLUMNS[title])];
      if (range) cells[i] = <button type="button" class="link" onClick={() => onVisit(entry, range)}>{texts[i]}</button>;
    });
    cells[0] = (
      <span class="branch" title={labelOf(entry)} style={{ paddingLeft: `${2 * indent}ch` }} onClick={() => toggle(node)}>
        {node.children.length ? <Icon name={folding.isOpen(node) ? "open" : "closed"} /> : <i class="icon" />}<span>{name}</span>
      </span>
    );
    return { texts, cells };
  }

  const headers = tree.headers.length ? tree.headers : [{ name: "Name", tooltip: "" }];
  if (!lines.length) return <Empty>{filter ? "No row has such a name." : isScoped ? "There is nothing in the selection." : "There are no figures for this trace."}</Empty>;
  return (
    <Grid
      label={output.name} columns={headers.map(({ name, tooltip }, column) => ({ name, tooltip, header: headerOf(name, column, !column) }))}
      size={lines.length} scroll={scroll} lineAt={lineAt} cursor={cursor} onCursor={setCursor} onActivate={(index) => toggle(lines[index]?.node)}
    />
  );
}

export function DataTree({ output }: { output: Output }) {
  const session = useSession();
  const api = session.api.output(output);
  const scope = useScope();
  const { range } = scope;
  const [filter, setFilter] = useSetting("filter");
  const [isExact, setExact] = useFlag("exact");
  const [merges, setMerges] = useFlag("merged");
  const action = useAction();
  const parameters = { ...(range && { requested_timerange: range, isFiltered: true }), ...(merges && { merge_numbered: true }) };
  const loaded = useFollow(async (signal) => ({ isScoped: !!range, tree: await api.tree(parameters, signal) }), [range && rangeText(range), merges]);

  const visit = (entry: Entry, times: Range) => action.run(async () => {
    const row = await placeOfSegment(session, output, times, entry.id % session.experiment.traces.length);
    scope.hold(times);
    session.visit(times, callAt(row, times, labelOf(entry)));
  });

  const hasDurations = loaded.data?.tree.entries.some((entry) => metadataOf(entry, "total_ns"));
  const tools = (
    <>
      <Scope scope={scope} />
      <input type="search" placeholder="Filter rows" aria-label="Filter rows" value={filter} onInput={(event) => setFilter(event.currentTarget.value)} />
      {hasDurations && <Check label="Nanoseconds" checked={isExact} onChange={setExact} />}
      {isKnown(output, "callStatistics") && !output.id.endsWith(":tracewell.spans") && <MergeNumbered checked={merges} onChange={setMerges} />}
      {range && hasDurations && <span class="muted">What touches it counts whole</span>}
      <Export name={output.name} fetchAs={(format) => api.export({ ...parameters, format })} />
    </>
  );
  return (
    <Frame tools={tools} height={0} busy={loaded.busy}>
      <Problem text={action.error} />
      {loaded.data ? <Table output={output} {...loaded.data} onVisit={visit} /> : <Pending of={loaded} />}
    </Frame>
  );
}
