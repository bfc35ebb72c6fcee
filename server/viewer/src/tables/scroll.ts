// Scrolling through more lines than a browser can make an element tall for.
import { useCallback, useRef, useState } from "preact/hooks";
import { clamp } from "../lib/range";
import { useSize } from "../lib/size";

export const LINE_HEIGHT = 22;
const MAX_PIXELS = 4_000_000;
const WHEEL_LINE_PIXELS = 16;
/** Under the lines, for a horizontal scroll bar. */
const BAR_HEIGHT = 12;

/** The first line in view is what counts; the scroll bar only shows and sets it. */
export function useLineScroll(size: number, headerHeight: number) {
  const [box, measure] = useSize();
  const [position, setPosition] = useState(0);
  const element = useRef<HTMLElement | null>(null);
  const expectedTop = useRef(0);
  const ref = useCallback((mounted: HTMLElement | null) => measure((element.current = mounted)), []);

  const count = Math.max(1, Math.floor((box.height - headerHeight - BAR_HEIGHT) / LINE_HEIGHT));
  const lastFirst = Math.max(0, size - count);
  const travel = Math.min(lastFirst * LINE_HEIGHT, MAX_PIXELS);
  const first = clamp(Math.round(position), 0, lastFirst);

  function scrollTo(line: number) {
    const wanted = clamp(line, 0, lastFirst);
    setPosition(wanted);
    if (!element.current) return;
    element.current.scrollTop = lastFirst && (wanted / lastFirst) * travel;
    expectedTop.current = element.current.scrollTop;
  }

  return {
    first, count, travel, ref,

    show(line: number) {
      if (line === first - 1) scrollTo(line);
      else if (line === first + count) scrollTo(first + 1);
      else if (line < first || line > first + count) scrollTo(line - Math.floor(count / 3));
    },

    onScroll: () => {
      const top = element.current?.scrollTop ?? 0;
      if (top !== expectedTop.current) setPosition(travel && (top / travel) * lastFirst);
      expectedTop.current = top;
    },

    onWheel: (event: WheelEvent) => {
      if (event.shiftKey || event.ctrlKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) return;
      event.preventDefault();
      scrollTo(position + (event.deltaY * (event.deltaMode ? WHEEL_LINE_PIXELS : 1)) / LINE_HEIGHT);
    },
  };
}

export type LineScroll = ReturnType<typeof useLineScroll>;
