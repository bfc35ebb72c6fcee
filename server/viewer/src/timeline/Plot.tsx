// The surface of a lane: it zooms, pans and selects, and shades the selection.
import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Range } from "../api/types";
import { between, clamp, fractionOf, timeAt } from "../lib/range";
import type { Viewport } from "../state/viewport";
import { pointAt } from "./keys";

const DRAG_PIXELS = 4;
const LINE_PIXELS = 16;
const ZOOM_PER_PIXEL = 1.002;

export interface Point {
  x: number;
  y: number;
  time: bigint;
  clientX: number;
  clientY: number;
}

interface Props {
  viewport: Viewport;
  width: number;
  children: ComponentChildren;
  /** The end of a click or a drag: an instant, or a range. `from` is where it began. */
  onSelect: (range: Range, from: Point, isClick: boolean) => void;
  onHover?: (point: Point | undefined) => void;
  onScroll?: (pixels: number) => void;
}

export function Shade({ of, within, kind }: { of: Range | undefined; within: Range; kind: string }) {
  if (!of || of.end < within.start || of.start > within.end) return null;
  const [left, right] = [of.start, of.end].map((time) => clamp(fractionOf(within, time), -0.01, 1.01)) as [number, number];
  return <div class={kind} style={{ left: `${100 * left}%`, width: `${100 * (right - left)}%` }} />;
}

export function Plot({ viewport, width, children, onSelect, onHover, onScroll }: Props) {
  const drag = useRef<{ from: Point; last: Point; pans: boolean; hasMoved: boolean }>();
  useEffect(() => () => pointAt(undefined), []);

  function locate(event: MouseEvent): Point {
    const box = (event.currentTarget as HTMLElement).getBoundingClientRect();
    const { clientX, clientY } = event;
    const x = clamp(clientX - box.left, 0, width);
    return { x, y: clientY - box.top, time: timeAt(viewport.range.value, x / width), clientX, clientY };
  }

  function onWheel(event: WheelEvent) {
    event.preventDefault();
    const unit = event.deltaMode ? LINE_PIXELS : 1;
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      viewport.pan(((event.deltaX || event.deltaY) * unit) / width);
    } else {
      // A pinch comes with the control key, in much smaller steps.
      const pixels = clamp(event.deltaY * unit * (event.ctrlKey ? 5 : 1), -240, 240);
      viewport.zoom(ZOOM_PER_PIXEL ** pixels, locate(event).x / width);
    }
    onHover?.(undefined);
  }

  function onPointerDown(event: PointerEvent) {
    if (event.button > 1) return;
    (event.currentTarget as HTMLElement).setPointerCapture(event.pointerId);
    const from = locate(event);
    drag.current = { from, last: from, hasMoved: false, pans: event.shiftKey || event.button === 1 || event.pointerType === "touch" };
  }

  function onPointerMove(event: PointerEvent) {
    const point = locate(event);
    const held = drag.current;
    pointAt({ viewport, fraction: point.x / width });
    onHover?.(held ? undefined : point);
    if (!held) return;
    held.hasMoved ||= Math.hypot(point.x - held.from.x, held.pans ? point.y - held.from.y : 0) >= DRAG_PIXELS;
    if (!held.hasMoved) return;
    if (held.pans) {
      viewport.pan((held.last.clientX - point.clientX) / width);
      onScroll?.(held.last.clientY - point.clientY);
    } else {
      viewport.selection.value = between(held.from.time, point.time);
    }
    held.last = point;
  }

  function onPointerUp() {
    const held = drag.current;
    drag.current = undefined;
    if (held && !(held.pans && held.hasMoved)) onSelect(between(held.from.time, held.last.time), held.from, !held.hasMoved);
  }

  return (
    <div
      class="plot" style={{ width }} onWheel={onWheel} onPointerDown={onPointerDown} onPointerMove={onPointerMove}
      onPointerUp={onPointerUp} onPointerCancel={() => (drag.current = undefined)}
      onPointerLeave={() => {
        pointAt(undefined);
        onHover?.(undefined);
      }}
      onDblClick={() => viewport.selection.value && viewport.frame(viewport.selection.value)}
    >
      {children}
      <Shade of={viewport.selection.value} within={viewport.range.value} kind="selection" />
    </div>
  );
}
