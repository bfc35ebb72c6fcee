import { Tooltip } from "../lib/Tooltip";
import { Swatch } from "../lib/widgets";
import type { Series } from "../api/types";
import { formatValue, type SeriesChoice } from "./series";

const MAX_VALUES = 12;

interface Props {
  at: { clientX: number; clientY: number };
  title: string;
  values: { series: Series; value: number }[];
  choice: SeriesChoice;
}

export function ValuesTooltip({ at, title, values, choice }: Props) {
  return (
    <Tooltip x={at.clientX} y={at.clientY}>
      <p><b>{title}</b></p>
      {[...values].sort((a, b) => b.value - a.value).slice(0, MAX_VALUES).map(({ series, value }) => (
        <p key={series.seriesId}>
          <Swatch color={choice.colorOf(series.seriesId)} />{choice.nameOf(series)} <b>{formatValue(value, series.yValuesDescription)}</b>
        </p>
      ))}
    </Tooltip>
  );
}
