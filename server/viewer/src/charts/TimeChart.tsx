// Lines or points over time.
import { useMemo, useState } from "preact/hooks";
import uPlot from "uplot";
import type { Output, Range, Series } from "../api/types";
import { windowFor, windowKey } from "../graph/window";
import { formatTime } from "../lib/format";
import { rest, useFollow, useLoad } from "../lib/load";
import { bisect, length, scale } from "../lib/range";
import { useSize } from "../lib/size";
import { Empty, Pending } from "../lib/widgets";
import { isKnown } from "../state/outputs";
import { useSession } from "../state/session";
import { Frame, type Heading } from "../timeline/Frame";
import { plotWidth } from "../timeline/layout";
import { Plot, type Point } from "../timeline/Plot";
import { Chart } from "./Chart";
import { axisTitle, useSeriesChoice } from "./series";
import { SeriesList } from "./SeriesList";
import { ValuesTooltip } from "./ValuesTooltip";

const HEIGHT = 150;
const PIXELS_PER_SAMPLE = 4;
const REACH_PIXELS = 4;

const kindOf = (series: Series) => String(series.style.values["series-type"] ?? "line");

/** Of a line, the point that covers the time. Of scattered points, the highest within reach. */
function pointAt(series: Series, time: bigint, reach: bigint) {
  const isLine = kindOf(series) !== "scatter";
  const xs = series.xValues ?? [];
  const first = bisect(xs, (x) => x >= (isLine ? time : time - reach));
  const end = isLine ? first + 1 : bisect(xs, (x) => x > time + reach);
  const points = xs.slice(first, end).map((x, i) => ({ series, time: x, since: isLine ? xs[first - 1] : undefined, value: series.yValues[first + i] ?? 0 }));
  return points.sort((a, b) => b.value - a.value).slice(0, 1);
}

export function TimeChart({ output, heading }: { output: Output; heading: Heading }) {
  const session = useSession();
  const { viewport } = session;
  const selection = viewport.selection.value;
  const api = session.api.output(output);
  const choice = useSeriesChoice(api, output.id, selection && length(selection) ? selection : undefined);
  const [size, ref] = useSize();
  const [pointer, setPointer] = useState<Point>();
  const width = plotWidth(size.width, viewport.namesWidth.value);
  const range = viewport.range.value;
  const window = windowFor(range, viewport.bounds, width / PIXELS_PER_SAMPLE);

  const loaded = useFollow(width ? async (signal) => {
    const { series } = await api.series({ requested_timerange: window, requested_items: choice.ids }, signal);
    return { origin: window.start, series: series.filter((each) => choice.ids.includes(each.seriesId)) };
  } : undefined, [windowKey(window), choice.ids]);
  const { origin = 0n, series = [] } = loaded.data ?? {};
  // Times from the window's start are small enough to be numbers.
  const data = useMemo((): uPlot.AlignedData => (
    series.length ? uPlot.join(series.map((each) => [(each.xValues ?? []).map((x) => Number(x - origin)), each.yValues])) : [[]]
  ), [loaded.data]);
  const yAxis = series.every((each) => each.yValuesDescription.unit === series[0]?.yValuesDescription.unit) ? series[0]?.yValuesDescription : undefined;

  const pointsAt = (time: bigint) => series.flatMap((each) => pointAt(each, time, scale(length(range), REACH_PIXELS / width)));
  const hovered = pointer ? pointsAt(pointer.time) : [];
  // The points of a level, such as a counter, are its extremes, which need not hold under the pointer.
  const hasLevels = (isKnown(output, "levels") || !!output.parentId) && series.every((each) => kindOf(each) === "line");
  const held = useLoad(pointer && hasLevels ? async (signal) => {
    await rest(signal);
    const answer = await api.series({ requested_times: [pointer.time], requested_items: choice.ids }, signal);
    return answer.series.map((each) => ({ series: each, value: each.yValues[0] ?? 0, drawn: hovered.find((point) => point.series.seriesId === each.seriesId)?.value }));
  } : undefined, [pointer?.time, hasLevels]).data;
  const [point] = hovered;
  const title = point?.since === undefined ? point && formatTime(point.time) : `${formatTime(point.since)} to ${formatTime(point.time)}`;

  function onSelect(dragged: Range, from: Point, isClick: boolean) {
    const [top] = isClick ? pointsAt(from.time).sort((a, b) => b.value - a.value) : [];
    const isSpan = top && kindOf(top.series) === "scatter" && top.series.yValuesDescription.dataType === "DURATION";
    session.select(isSpan ? { start: top.time, end: top.time + BigInt(Math.round(top.value)) } : dragged);
  }

  return (
    <Frame heading={heading} height={HEIGHT} busy={choice.loaded.busy || loaded.busy} tools={<span class="muted">{choice.figuresAreOf ? `Shares of one CPU, in ${choice.figuresAreOf}` : axisTitle(yAxis)}</span>}>
      {loaded.error && <Pending of={loaded} />}
      {!choice.loaded.data ? <Pending of={choice.loaded} /> : !choice.listed.length ? <Empty>This chart has no series.</Empty> : (
        <div class="lane chart" ref={ref}>
          <SeriesList choice={choice} />
          {series.length > 0 && width > 0 && (
            <Chart
              width={width} height={size.height} data={data} xRange={[Number(range.start - origin), Number(range.end - origin)]}
              series={series.map((each) => ({ kind: kindOf(each), color: choice.colorOf(each.seriesId) }))} yAxis={yAxis}
            />
          )}
          <Plot viewport={viewport} width={width} onSelect={onSelect} onHover={setPointer}>
            {!choice.ids.length && <Empty>Tick a series to see it.</Empty>}
          </Plot>
        </div>
      )}
      {pointer && held && <ValuesTooltip at={pointer} title={formatTime(pointer.time)} values={held} choice={choice} />}
      {pointer && title && !hasLevels && <ValuesTooltip at={pointer} title={title} values={hovered} choice={choice} />}
    </Frame>
  );
}
