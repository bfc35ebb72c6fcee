// An output of type DATA_TREE, such as statistics: a tree with columns, which sort it.
import { useCallback, useMemo, useState } from "preact/hooks";
import type { Output, Tree } from "../api/types";
import { formatTime, parseQuantity } from "../lib/format";
import { useFollow } from "../lib/load";
import { parseRange, rangeText } from "../lib/range";
import { buildTree, isOpenAtLevel, labelOf, useFolding, walk, withoutLoneRoot, type Node } from "../lib/tree";
import { Empty, Icon, Pending } from "../lib/widgets";
import { Scope, useScope } from "../panels/Scope";
import { useSession } from "../state/session";
import { Frame } from "../timeline/Frame";
import { Grid, type GridLine } from "./Grid";
import { LINE_HEIGHT, useLineScroll } from "./scroll";

interface Order {
  column: number;
  sign: 1 | -1;
}

function sorted(nodes: Node[], order: Order | undefined): Node[] {
  if (!order) return nodes;
  const keyed = nodes.map((node) => {
    const text = node.entry.labels[order.column] ?? "";
    const value = parseQuantity(text);
    return { node, text, value: Number.isNaN(value) ? -Number.MAX_VALUE : value };
  });
  return keyed.sort((a, b) => order.sign * (a.value - b.value || a.text.localeCompare(b.text, "en", { numeric: true }))).map(({ node }) => node);
}

/** The figures of a selection are a branch beside those of the whole trace, which they replace here. */
const isWholeTrace = (node: Node) => node.depth === 1 && labelOf(node.entry) === "Total";

function Table({ name, tree, isScoped }: { name: string; tree: Tree; isScoped: boolean }) {
  const session = useSession();
  const [order, setOrder] = useState<Order>();
  const [cursor, setCursor] = useState<number>();
  const folding = useFolding(useCallback((node) => isOpenAtLevel(node, tree.autoExpandLevel), [tree]));
  const lines = useMemo(() => {
    const found: { node: Node; indent: number }[] = [];
    const { roots } = buildTree(tree.entries);
    const shown = (nodes: Node[]) => sorted(nodes.filter((node) => !(isScoped && isWholeTrace(node))), order);
    const [root] = roots;
    walk(shown(roots.length === 1 && root?.children.some(isWholeTrace) ? root.children : withoutLoneRoot(roots)), (node, indent) => {
      found.push({ node, indent });
      return folding.isOpen(node) ? shown(node.children) : [];
    });
    return found;
  }, [tree, order, folding.isOpen]);
  const scroll = useLineScroll(lines.length, LINE_HEIGHT + 2);
  const toggle = (node: Node | undefined) => node && folding.setOpen([node], !folding.isOpen(node));

  function lineAt(index: number): GridLine | undefined {
    const { node, indent = 0 } = lines[index] ?? {};
    if (!node) return undefined;
    const ranges = node.entry.labels.map((label, i) => (tree.headers[i]?.dataType === "TIME_RANGE" ? parseRange(label) : undefined));
    const cells = ranges.map((range) => range && <button type="button" class="link" onClick={() => session.visit(range)}>{formatTime(range.start, 1000n)}</button>);
    cells[0] = (
      <span class="branch" style={{ paddingLeft: `${2 * indent}ch` }} onClick={() => toggle(node)}>
        {node.children.length ? <Icon name={folding.isOpen(node) ? "open" : "closed"} /> : <i class="icon" />}{labelOf(node.entry)}
      </span>
    );
    // The blanks make room for the indent and the icon.
    const texts = node.entry.labels.map((label, i) => (ranges[i] ? formatTime(ranges[i].start, 1000n) : i ? label : `${"  ".repeat(indent + 1)} ${label}`));
    return { texts, cells };
  }

  const columns = (tree.headers.length ? tree.headers : [{ name: "Name", tooltip: "" }]).map(({ name: title, tooltip }, column) => ({
    name: title, tooltip,
    header: (
      <button type="button" class="sort" onClick={() => setOrder({ column, sign: order?.column === column ? (-order.sign as 1 | -1) : column ? -1 : 1 })}>
        {title}{order?.column === column && <Icon name={order.sign > 0 ? "up" : "open"} />}
      </button>
    ),
  }));

  if (!lines.length) return <Empty>{isScoped ? "There is nothing in the selection." : "There are no figures for this trace."}</Empty>;
  return (
    <Grid
      label={name} columns={columns} size={lines.length} scroll={scroll} lineAt={lineAt} cursor={cursor}
      onCursor={setCursor} onActivate={(index) => toggle(lines[index]?.node)}
    />
  );
}

export function DataTree({ output }: { output: Output }) {
  const { api } = useSession();
  const scope = useScope();
  const { range } = scope;
  const loaded = useFollow(async (signal) => ({
    isScoped: !!range, tree: await api.output(output).tree(range ? { requested_timerange: range, isFiltered: true } : {}, signal),
  }), [range && rangeText(range)]);
  return (
    <Frame tools={<Scope scope={scope} />} height={0} busy={loaded.busy}>
      {loaded.data ? <Table name={output.name} {...loaded.data} /> : <Pending of={loaded} />}
    </Frame>
  );
}
