// A chart whose x axis is not time, such as how many calls there are of each duration.
import { useMemo, useState } from "preact/hooks";
import type uPlot from "uplot";
import type { Output, Series } from "../api/types";
import { useFollow } from "../lib/load";
import { rangeText } from "../lib/range";
import { useSize } from "../lib/size";
import { Check, Empty, Pending } from "../lib/widgets";
import { Scope, useScope } from "../panels/Scope";
import { useSession } from "../state/session";
import { useFlag } from "../state/view";
import { NAMES_WIDTH } from "../state/viewport";
import { Frame } from "../timeline/Frame";
import { plotWidth } from "../timeline/layout";
import { Chart } from "./Chart";
import { formatValue, useSeriesChoice } from "./series";
import { SeriesList } from "./SeriesList";
import { ValuesTooltip } from "./ValuesTooltip";

const BARS = 50;

function xText(series: Series | undefined, index: number, isWhole: boolean): string {
  const format = (x: bigint) => formatValue(x, series?.xValuesDescription);
  const range = series?.xRanges?.[index];
  const value = series?.xValues?.[index];
  if (range) return isWhole ? `${format(range.start)} to ${format(range.end)}` : format(range.start);
  return value === undefined ? (series?.xCategories?.[index] ?? "") : format(value);
}

/** Bar `i` spans from `i` to `i + 1`. Series are stacked, and so come tallest first. */
function stack(series: Series[]): uPlot.AlignedData {
  const sums = series[0]?.yValues.map(() => 0) ?? [];
  const layers = series.map(({ yValues }) => sums.map((_, i) => (sums[i] = (sums[i] ?? 0) + (yValues[i] ?? 0)) || null));
  return [sums.map((_, i) => i + 0.5), ...layers.reverse()];
}

export function BarChart({ output }: { output: Output }) {
  const session = useSession();
  const api = session.api.output(output);
  const choice = useSeriesChoice(api, output.id);
  const scope = useScope();
  const range = scope.range ?? session.viewport.bounds;
  const [size, ref] = useSize();
  const [isLinear, setLinear] = useFlag("linear");
  const [pointer, setPointer] = useState<{ index: number; clientX: number; clientY: number }>();
  const width = plotWidth(size.width, NAMES_WIDTH);

  const loaded = useFollow(
    (signal) => api.series({ requested_timerange: { ...range, nbSamples: BARS }, requested_items: choice.ids }, signal),
    [rangeText(range), choice.ids]);
  const series = loaded.data?.series ?? [];
  const [first] = series;
  const data = useMemo(() => stack(series), [loaded.data]);
  const count = data[0].length;
  const hovered = series.flatMap((each) => ({ series: each, value: each.yValues[pointer?.index ?? -1] ?? 0 })).filter(({ value }) => value);

  const tools = (
    <>
      <Scope scope={scope} />
      <Check label="Logarithmic" checked={!isLinear} onChange={(isOn) => setLinear(!isOn)} />
      {first && <span class="muted">{first.yValuesDescription.label} by {first.xValuesDescription.label}</span>}
    </>
  );
  return (
    <Frame tools={tools} height={0} busy={choice.loaded.busy || loaded.busy}>
      {loaded.error && <Pending of={loaded} />}
      {!choice.loaded.data ? <Pending of={choice.loaded} /> : (
        <div class="lane chart" ref={ref}>
          <SeriesList choice={choice} />
          {count > 0 && width > 0 && (
            <Chart
              width={width} height={size.height} data={data} xRange={[0, count]} xLabel={(x) => (x ? xText(first, x, false) : "")}
              series={series.map((each) => ({ kind: "bar", color: choice.colorOf(each.seriesId) })).reverse()}
              yAxis={first?.yValuesDescription} isLogarithmic={!isLinear}
            />
          )}
          <div
            class="plot" style={{ width }} onPointerLeave={() => setPointer(undefined)}
            onPointerMove={({ offsetX, clientX, clientY }) => setPointer({ index: Math.floor((offsetX / width) * count), clientX, clientY })}
          >
            {!count && <Empty>{choice.ids.length ? "There is nothing in this range." : "Tick a series to see it."}</Empty>}
          </div>
        </div>
      )}
      {pointer && hovered.length > 0 && <ValuesTooltip at={pointer} title={xText(first, pointer.index, true)} values={hovered} choice={choice} />}
    </Frame>
  );
}
