// uPlot, drawing only: gestures and tooltips are the page's own.
import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import type { AxisDescription } from "../api/types";
import type { Size } from "../lib/size";
import { palette } from "../state/theme";
import { formatTick } from "./series";

const X_AXIS_HEIGHT = 24;
const Y_AXIS_WIDTH = 54;

const KINDS: Record<string, (color: string) => uPlot.Series> = {
  line: (color) => ({ stroke: color, fill: `${color}1c`, width: 1.25, spanGaps: true, points: { show: false } }),
  scatter: (color) => ({ stroke: color, paths: () => null, points: { show: true, size: 4, width: 0, fill: color } }),
  bar: (color) => ({ fill: color, width: 0, paths: uPlot.paths.bars?.({ size: [0.88, Infinity] }), points: { show: false } }),
};

interface Props extends Size {
  data: uPlot.AlignedData;
  series: { kind: string; color: string }[];
  xRange: [number, number];
  yAxis: AxisDescription | undefined;
  /** Without it, there is no x axis. */
  xLabel?: (x: number) => string;
  isLogarithmic?: boolean;
}

/** Lies behind the plot of its lane, whose size it is given. */
export function Chart(props: Props) {
  const { height, data, series, xRange, isLogarithmic } = props;
  const width = props.width + Y_AXIS_WIDTH;
  const holder = useRef<HTMLDivElement>(null);
  const chart = useRef<uPlot>();
  const latest = useRef(props);
  latest.current = props;
  const colors = palette.value;

  useLayoutEffect(() => {
    const axis = { font: colors.font, stroke: colors.muted, ticks: { show: false }, grid: { stroke: colors.grid, width: 1 } };
    const made = new uPlot({
      width, height, padding: [10, 0, 8, 0], legend: { show: false }, cursor: { show: false },
      scales: {
        x: { time: false, range: () => latest.current.xRange },
        y: isLogarithmic
          ? { distr: 3, range: (_, __, high) => [0.5, Math.max(10, high * 1.5)] }
          : { range: (_, low, high) => [Math.min(0, low), Math.max(0, high) * 1.1 || 1] },
      },
      series: [{}, ...series.map(({ kind, color }) => (KINDS[kind] ?? KINDS.line)?.(color) ?? {})],
      axes: [
        { ...axis, show: !!props.xLabel, size: X_AXIS_HEIGHT, space: 90, incrs: [1, 2, 5, 10, 20, 50], values: (_, xs) => xs.map((x) => latest.current.xLabel?.(x) ?? "") },
        {
          ...axis, size: Y_AXIS_WIDTH, gap: 4, space: 28,
          values: (_, ys: (number | null)[]) => ys.map((y) => (y === null ? "" : formatTick(y, latest.current.yAxis))),
          ...(isLogarithmic && { splits: () => Array.from({ length: 12 }, (_, power) => 10 ** power), filter: (_: uPlot, ys: number[]) => ys }),
        },
      ],
    }, data, holder.current ?? undefined);
    chart.current = made;
    return () => made.destroy();
  }, [colors, isLogarithmic, JSON.stringify(series)]);

  useLayoutEffect(() => chart.current?.setSize({ width, height }), [width, height]);
  useLayoutEffect(() => chart.current?.setData(data), [data, ...xRange]);
  return <div class="figure" ref={holder} />;
}
