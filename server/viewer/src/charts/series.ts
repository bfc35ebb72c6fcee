// The series of a chart: which there are, which are ticked, and their colours.
import { useMemo } from "preact/hooks";
import type { OutputApi } from "../api/experiment";
import type { AxisDescription, Entry, Range, Series } from "../api/types";
import { formatBytes, formatDuration, formatNumber } from "../lib/format";
import { rest, useLoad } from "../lib/load";
import { compare, rangeText } from "../lib/range";
import { buildTree, labelOf, metadataOf, walk, withoutLoneRoot, type Node } from "../lib/tree";
import { parseIds } from "../state/settings";
import { useSetting } from "../state/view";

const COLORS = ["#3b82f6", "#f08c2e", "#22a884", "#e5567a", "#9a6fe0", "#c9a50e", "#22aec9", "#a3714f", "#d96fd0", "#7f8da3"];
const DEFAULT_COUNT = 4;

/** Those that the server suggests, or else the first few; of CPU Usage, the busiest. */
function defaults(entries: Entry[]): number[] {
  const weight = (entry: Entry) => BigInt(metadataOf(entry, "time_ns") ?? 0);
  const suggested = entries.filter((entry) => entry.isDefault);
  const first = entries.filter((entry) => entry.hasData).sort((a, b) => compare(weight(b), weight(a))).slice(0, DEFAULT_COUNT);
  return (suggested.length ? suggested : first).map((entry) => entry.id);
}

/** Alone, `write` or `anon` would not tell whose it is, nor a thread's name which thread. */
function nameOf(node: Node | undefined): string {
  if (!node) return "";
  const tid = metadataOf(node.entry, "TID");
  const own = labelOf(node.entry);
  if (node.parent?.parent) return `${labelOf(node.parent.entry)}: ${own}`;
  return tid && !own.includes(tid) ? `${own} (${tid})` : own;
}

const NONE = "none";

/** Where the tree has figures, as CPU Usage's has, they are those of `selection`. */
export function useSeriesChoice(api: OutputApi, outputId: string, selection?: Range) {
  const loaded = useLoad((signal) => api.tree({}, signal), [outputId]);
  const [text, setText] = useSetting("series");
  const chosen = useMemo(() => (text ? parseIds(text) : undefined), [text]);
  const setChosen = (ids: number[]) => setText(ids.join() || NONE);
  const column = loaded.data?.headers.findIndex(({ name }) => name === "%") ?? -1;
  const range = column >= 0 ? selection : undefined;
  const selected = useLoad(range && (async (signal) => {
    await rest(signal);
    return api.tree({ requested_timerange: range }, signal);
  }), [range && rangeText(range)]);
  const figured = range ? selected.data : loaded.data;
  const figures = useMemo(() => new Map(figured?.entries.map((entry) => [entry.id, entry])), [figured]);
  const { listed, suggested, nodes } = useMemo(() => {
    const entries = loaded.data?.entries ?? [];
    const { roots, nodes } = buildTree(entries);
    const listed: { entry: Entry; indent: number }[] = [];
    const suggested = defaults(entries);
    const isSuggested = (node: Node) => Number(suggested.includes(node.entry.id));
    const suggestedFirst = (siblings: Node[]) => siblings.sort((a, b) => isSuggested(b) - isSuggested(a));
    walk(suggestedFirst(withoutLoneRoot(roots)), ({ entry, children }, indent) => {
      listed.push({ entry, indent });
      return suggestedFirst(children);
    });
    return { listed, nodes, suggested };
  }, [loaded.data]);
  const ids = chosen ?? suggested;
  // A series keeps its colour when another is unticked.
  const order = useMemo((): number[] => [], [suggested]);
  order.push(...ids.filter((id) => !order.includes(id)));

  return {
    loaded, listed, ids,
    figuresAreOf: column < 0 ? undefined : range ? "the selection" : "the whole trace",
    figureOf: (id: number) => (column < 0 || !figured ? undefined : `${formatNumber(parseFloat(figures.get(id)?.labels[column] ?? "0"), 1)}%`),
    colorOf: (id: number) => COLORS[order.indexOf(id) % COLORS.length] ?? "#888888",
    nameOf: (series: Series) => nameOf(nodes.get(series.seriesId)) || series.seriesName,
    tick: (id: number, isOn: boolean) => setChosen(isOn ? [...ids, id] : ids.filter((each) => each !== id)),
    setChosen,
  };
}

export type SeriesChoice = ReturnType<typeof useSeriesChoice>;

const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const isDuration = (axis: AxisDescription | undefined) => axis?.dataType === "DURATION" || axis?.unit === "ns";

export const formatTick = (value: number, axis: AxisDescription | undefined): string =>
  isDuration(axis) ? formatDuration(value, 1) : compact.format(value) + (axis?.unit === "%" ? " %" : "");

/** Durations and shares have their unit on each tick. */
export function axisTitle(axis: AxisDescription | undefined): string | undefined {
  return axis?.unit && axis.unit !== "%" && !isDuration(axis) ? `${axis.label} (${axis.unit})` : axis?.label;
}

export function formatValue(value: number | bigint, axis: AxisDescription | undefined): string {
  if (isDuration(axis)) return formatDuration(value, 2);
  if (axis?.unit === "bytes") return `${formatBytes(Number(value), 2)} (${formatNumber(value)})`;
  if (axis?.unit === "B/s") return `${formatBytes(Math.round(Number(value)), 2)}/s`;
  return `${formatNumber(value, 2)}${axis?.unit ? ` ${axis.unit}` : ""}`;
}
