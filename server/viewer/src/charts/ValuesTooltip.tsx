import { Tooltip } from "../lib/Tooltip";
import { Swatch } from "../lib/widgets";
import type { Series } from "../api/types";
import { formatValue, type SeriesChoice } from "./series";

const MAX_VALUES = 12;

interface Props {
  at: { clientX: number; clientY: number };
  title: string;
  /** `drawn` is the extreme that the chart shows there. */
  values: { series: Series; value: number; drawn?: number }[];
  choice: SeriesChoice;
}

export function ValuesTooltip({ at, title, values, choice }: Props) {
  return (
    <Tooltip x={at.clientX} y={at.clientY}>
      <p><b>{title}</b></p>
      {[...values].sort((a, b) => b.value - a.value).slice(0, MAX_VALUES).map(({ series, value, drawn = value }) => (
        <p key={series.seriesId}>
          <Swatch color={choice.colorOf(series.seriesId)} />{choice.nameOf(series)} <b>{formatValue(value, series.yValuesDescription)}</b>
          {drawn !== value && <span class="muted">, and {formatValue(drawn, series.yValuesDescription)} nearby</span>}
        </p>
      ))}
    </Tooltip>
  );
}
