import type { ComponentChildren } from "preact";

const OFFSET = 14;

/** Beside a point of the window, on the side that has more room. */
export function Tooltip({ x, y, children }: { x: number; y: number; children: ComponentChildren }) {
  const style = {
    ...(x < innerWidth * 0.6 ? { left: x + OFFSET } : { right: innerWidth - x + OFFSET }),
    ...(y < innerHeight * 0.6 ? { top: y + OFFSET } : { bottom: innerHeight - y + OFFSET }),
  };
  return <div class="tooltip" role="tooltip" style={style}>{children}</div>;
}
