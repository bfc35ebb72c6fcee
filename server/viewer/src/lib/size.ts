import { useCallback, useRef, useState } from "preact/hooks";

export interface Size {
  width: number;
  height: number;
}

/** Follows the size of the element that gets the returned ref. Its scroll bars count. */
export function useSize(): [Size, (element: HTMLElement | null) => void] {
  const [size, setSize] = useState({ width: 0, height: 0 });
  const observer = useRef<ResizeObserver>();
  const ref = useCallback((element: HTMLElement | null) => {
    observer.current?.disconnect();
    if (!element) return;
    observer.current = new ResizeObserver(() => setSize({ width: element.offsetWidth, height: element.offsetHeight }));
    observer.current.observe(element);
  }, []);
  return [size, ref];
}
