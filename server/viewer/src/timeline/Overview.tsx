// The whole trace's events over time, with the part that is in view.
import { useMemo, useRef } from "preact/hooks";
import type { Series } from "../api/types";
import { Canvas, type Pen } from "../lib/Canvas";
import { formatDuration, plural } from "../lib/format";
import { useLoad } from "../lib/load";
import { between, clamp, contains, length, timeAt } from "../lib/range";
import { useSize } from "../lib/size";
import { barsOf, loadHistogram } from "../state/opening";
import { useSession } from "../state/session";
import type { Palette } from "../state/theme";
import { plotWidth } from "./layout";
import { Shade } from "./Plot";

const HEIGHT = 28;

function paintBars(pen: Pen, colors: Palette, all: Series[], width: number) {
  for (const isLost of [false, true]) {
    const sums = barsOf(all, isLost);
    const highest = Math.max(1, ...sums);
    pen.beginPath();
    sums.forEach((sum, i) => sum && pen.rect((i * width) / sums.length, HEIGHT, width / sums.length, -1 - ((HEIGHT - 4) * sum) / highest));
    pen.fillStyle = isLost ? colors.danger : colors.dense;
    pen.fill();
  }
}

export function Overview() {
  const session = useSession();
  const { viewport, experiment } = session;
  const [size, ref] = useSize();
  const width = plotWidth(size.width, viewport.namesWidth.value);
  const histogram = useLoad((signal) => loadHistogram(session, signal), [session]);
  const drag = useRef<{ from: bigint; grip?: bigint }>();
  const isZoomed = length(viewport.range.value) < length(viewport.bounds);
  const bars = useMemo(() => <Canvas width={width} height={HEIGHT} paint={(pen, colors) => paintBars(pen, colors, histogram.data ?? [], width)} />, [histogram.data, width]);

  const timeOf = (event: PointerEvent) =>
    timeAt(viewport.bounds, clamp((event.clientX - (event.currentTarget as HTMLElement).getBoundingClientRect().left) / width, 0, 1));

  function onPointerDown(event: PointerEvent) {
    (event.currentTarget as HTMLElement).setPointerCapture(event.pointerId);
    const from = timeOf(event);
    const isInside = isZoomed && contains(viewport.range.value, between(from, from));
    drag.current = { from, grip: isInside ? from - viewport.range.value.start : undefined };
    if (!isInside) viewport.frame(between(from, from));
  }

  function onPointerMove(event: PointerEvent) {
    const time = timeOf(event);
    if (!drag.current || time === drag.current.from) return;
    const { from, grip } = drag.current;
    viewport.show(grip === undefined ? between(from, time) : { start: time - grip, end: time - grip + length(viewport.range.value) });
  }

  return (
    <div class="lane overview" ref={ref}>
      <div class="names">{plural(experiment.nbEvents, "event")} in {formatDuration(length(experiment), 2)}</div>
      <div
        class="plot" style={{ width }} title="Drag to choose what is in view" onPointerDown={onPointerDown}
        onPointerMove={onPointerMove} onLostPointerCapture={() => (drag.current = undefined)}
      >
        {bars}
        <Shade of={viewport.selection.value} within={viewport.bounds} kind="selection" />
        {isZoomed && <Shade of={viewport.range.value} within={viewport.bounds} kind="window" />}
      </div>
    </div>
  );
}
