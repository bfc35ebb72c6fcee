import type { ComponentChildren } from "preact";
import type { Measure, Range } from "../api/types";
import { formatNumber, formatWeight } from "../lib/format";
import { clamp, fractionOf, length } from "../lib/range";
import { useSize } from "../lib/size";
import { IconButton } from "../lib/widgets";
import type { Viewport } from "../state/viewport";
import { plotWidth } from "./layout";
import { Plot } from "./Plot";
import { formatTick, ticks } from "./ticks";

const LABEL_ROOM = 48;

/** There is no room for the name of what is counted. */
const formatWeightTick = (weight: bigint, measure: Measure) => (measure.unit === "count" ? formatNumber(weight) : formatWeight(weight, measure, 6));

function SelectionLength({ viewport }: { viewport: Viewport }) {
  const { selection: { value: selection }, range: { value: range } } = viewport;
  if (!selection || !length(selection) || selection.end < range.start || selection.start > range.end) return null;
  const middle = (clamp(fractionOf(range, selection.start), 0, 1) + clamp(fractionOf(range, selection.end), 0, 1)) / 2;
  return <output style={{ left: `${clamp(100 * middle, 4, 96)}%` }}>{formatWeight(length(selection), viewport.measure)}</output>;
}

function InView({ viewport }: { viewport: Viewport }) {
  return (
    <>
      <span class="span">{formatWeight(length(viewport.range.value), viewport.measure)} in view</span>
      <IconButton icon="fit" label="Show everything (0)" onClick={() => viewport.show(viewport.bounds)} />
    </>
  );
}

/** An axis with no room for names says what is in view at its right end. */
export function Axis({ viewport, onSelect, children }: { viewport: Viewport; onSelect: (range: Range) => void; children?: ComponentChildren }) {
  const [size, ref] = useSize();
  const width = plotWidth(size.width, viewport.namesWidth.value);
  const [corner, cornerRef] = useSize();
  const hasNames = viewport.namesWidth.value > 0;
  const labelsEnd = width - LABEL_ROOM - (hasNames ? 0 : corner.width + LABEL_ROOM / 2);
  const range = viewport.range.value;
  const { step, marks } = ticks(range, width, viewport.isTime);
  return (
    <div class="lane axis" ref={ref}>
      <div class={hasNames ? "names" : "corner"} ref={cornerRef}><InView viewport={viewport} /></div>
      <Plot viewport={viewport} width={width} onSelect={onSelect}>
        {marks.filter(({ x }) => x < labelsEnd).map(({ time, x }, i) => (
          <span key={i} class="tick" style={{ left: x }}>{viewport.isTime ? formatTick(time, step, range) : formatWeightTick(time, viewport.measure)}</span>
        ))}
        {children}
        <SelectionLength viewport={viewport} />
      </Plot>
    </div>
  );
}
