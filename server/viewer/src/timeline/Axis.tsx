import type { Measure, Range } from "../api/types";
import { formatNumber, formatTime, formatWeight } from "../lib/format";
import { clamp, fractionOf, length } from "../lib/range";
import { useSize } from "../lib/size";
import { IconButton } from "../lib/widgets";
import type { Viewport } from "../state/viewport";
import { plotWidth } from "./layout";
import { Plot } from "./Plot";
import { ticks } from "./ticks";

const LABEL_ROOM = 48;

/** There is no room for the name of what is counted. */
const formatTick = (weight: bigint, measure: Measure) => (measure.unit === "count" ? formatNumber(weight) : formatWeight(weight, measure, 6));

function SelectionLength({ viewport }: { viewport: Viewport }) {
  const { selection: { value: selection }, range: { value: range } } = viewport;
  if (!selection || !length(selection) || selection.end < range.start || selection.start > range.end) return null;
  const middle = (clamp(fractionOf(range, selection.start), 0, 1) + clamp(fractionOf(range, selection.end), 0, 1)) / 2;
  return <output style={{ left: `${clamp(100 * middle, 4, 96)}%` }}>{formatWeight(length(selection), viewport.measure)}</output>;
}

export function Axis({ viewport, onSelect }: { viewport: Viewport; onSelect: (range: Range) => void }) {
  const [size, ref] = useSize();
  const width = plotWidth(size.width);
  const range = viewport.range.value;
  const { step, marks } = ticks(range, width);
  return (
    <div class="lane axis" ref={ref}>
      <div class="names">
        <span class="span">{formatWeight(length(range), viewport.measure)} in view</span>
        <IconButton icon="fit" label="Show everything (0)" onClick={() => viewport.show(viewport.bounds)} />
      </div>
      <Plot viewport={viewport} width={width} onSelect={onSelect}>
        {marks.filter(({ x }) => x < width - LABEL_ROOM).map(({ time, x }, i) => (
          <span key={i} class="tick" style={{ left: x }}>{viewport.isTime ? formatTime(time, step) : formatTick(time, viewport.measure)}</span>
        ))}
        <SelectionLength viewport={viewport} />
      </Plot>
    </div>
  );
}
