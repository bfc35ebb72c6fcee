// How far a time graph is scrolled. The setting says where it should be, as far as its rows reach.
import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useSize } from "../lib/size";
import { useSetting } from "../state/view";
import { bottomOf, type Row } from "./rows";

/** Each new `cursor` scrolls to its `row`, clear of the pinned ones. That stays in view as the layout changes, until something else scrolls. */
export function useScroller(rowsHeight: number, pinnedHeight: number, row: Row | undefined, cursor: unknown) {
  const [size, measure] = useSize();
  const [wanted, setWanted] = useSetting("top");
  const [scrollTop, setScrollTop] = useState(0);
  const element = useRef<HTMLElement | null>(null);
  const applied = useRef(0);
  const followed = useRef({ cursor: undefined as unknown, wanted });
  const ref = useCallback((mounted: HTMLElement | null) => measure((element.current = mounted)), []);

  useLayoutEffect(() => {
    const scroller = element.current;
    if (!scroller) return;
    if (Math.round(scroller.scrollTop) !== Number(wanted)) scroller.scrollTop = Number(wanted) || 0;
    setScrollTop((applied.current = scroller.scrollTop));
  }, [wanted, rowsHeight, size.height]);

  useLayoutEffect(() => {
    const scroller = element.current;
    const isLeft = followed.current.cursor === cursor && followed.current.wanted !== wanted;
    if (!row || row.isPinned || !scroller || isLeft) return;
    const isInView = row.top >= scroller.scrollTop + pinnedHeight && bottomOf(row) <= scroller.scrollTop + scroller.clientHeight;
    const top = Math.min(row.top - pinnedHeight - (scroller.clientHeight - pinnedHeight) / 3, rowsHeight - scroller.clientHeight);
    followed.current = { cursor, wanted: isInView ? wanted : String(Math.max(0, Math.round(top))) };
    setWanted(followed.current.wanted);
  }, [cursor, row?.top, size.height]);

  function onScroll() {
    const top = element.current?.scrollTop ?? 0;
    if (top !== applied.current) setWanted(String(Math.round(top)));
    setScrollTop((applied.current = top));
  }

  return { ...size, scrollTop, ref, element, onScroll, toTop: () => setWanted("") };
}
