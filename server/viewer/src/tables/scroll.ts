// Scrolling through more lines than a browser can make an element tall for.
import { useCallback, useLayoutEffect, useRef } from "preact/hooks";
import { clamp } from "../lib/range";
import { useSize } from "../lib/size";
import { useSetting } from "../state/view";

export const LINE_HEIGHT = 22;
const MAX_PIXELS = 4_000_000;
const WHEEL_LINE_PIXELS = 16;
/** Under the lines, for a horizontal scroll bar. */
const BAR_HEIGHT = 12;

/** The first line in view is what counts; the scroll bar only shows and sets it. */
export function useLineScroll(size: number, headerHeight: number) {
  const [box, measure] = useSize();
  const [line, setLine] = useSetting("line");
  /** With the fraction of a line that the wheel has turned. */
  const position = useRef(0);
  if (Math.round(position.current) !== Number(line)) position.current = Number(line) || 0;
  const element = useRef<HTMLElement | null>(null);
  const expectedTop = useRef(0);
  const ref = useCallback((mounted: HTMLElement | null) => measure((element.current = mounted)), []);

  const count = Math.max(1, Math.floor((box.height - headerHeight - BAR_HEIGHT) / LINE_HEIGHT));
  const lastFirst = Math.max(0, size - count);
  const travel = Math.min(lastFirst * LINE_HEIGHT, MAX_PIXELS);
  const first = clamp(Math.round(position.current), 0, lastFirst);

  function scrollTo(wanted: number) {
    position.current = clamp(wanted, 0, lastFirst);
    setLine(String(Math.round(position.current) || ""));
  }

  useLayoutEffect(() => {
    const bar = element.current;
    if (!bar || (travel && Math.round((bar.scrollTop / travel) * lastFirst) === first)) return;
    bar.scrollTop = lastFirst && (first / lastFirst) * travel;
    expectedTop.current = bar.scrollTop;
  }, [first, travel, box.height]);

  return {
    first, count, travel, ref, scrollTo, isAtDefault: !line, isMeasured: box.height > 0,

    show(wanted: number) {
      if (wanted === first - 1) scrollTo(wanted);
      else if (wanted === first + count) scrollTo(first + 1);
      else if (wanted < first || wanted > first + count) scrollTo(wanted - Math.floor(count / 3));
    },

    onScroll: () => {
      const top = element.current?.scrollTop ?? 0;
      if (top !== expectedTop.current) scrollTo(travel && (top / travel) * lastFirst);
      expectedTop.current = top;
    },

    onWheel: (event: WheelEvent) => {
      if (event.shiftKey || event.ctrlKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) return;
      event.preventDefault();
      scrollTo(Math.min(position.current, lastFirst) + (event.deltaY * (event.deltaMode ? WHEEL_LINE_PIXELS : 1)) / LINE_HEIGHT);
    },
  };
}

export type LineScroll = ReturnType<typeof useLineScroll>;
