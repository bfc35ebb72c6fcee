// Which arrows a time graph draws, and how.
import type { Arrow, Range } from "../api/types";
import { clamp } from "../lib/range";
import type { Brush } from "./paint";
import type { Row } from "./rows";

/** More than this hide what is under them, and are drawn only on request. */
const FEW_ARROWS = 24;
/** Where a window has more, the server sends only a sample. */
export const MAX_ARROWS = 250;
const BARB = 6;
/** How far an arrow goes towards a row that is filtered out. */
const STUB = 30;
/** A canvas misplaces a line whose end is too far outside it. */
const FARTHEST = 20_000;

/** An arrow that only passes through the view says nothing about it, and neither does one to a row that is filtered out. */
export function arrowsToDraw(all: Arrow[], range: Range, { shown, rowOf }: Pick<Brush, "shown" | "rowOf">, choice: string): { count: number; drawn: Arrow[] } {
  const isInView = (id: number, time: bigint) => shown.has(id) && range.start <= time && time <= range.end;
  const near = all.filter(({ start, end, sourceId, targetId }) => (isInView(sourceId, start) && rowOf(targetId)) || (isInView(targetId, end) && rowOf(sourceId)));
  return { count: near.length, drawn: choice === "all" || (!choice && near.length <= FEW_ARROWS && all.length < MAX_ARROWS / 2) ? near : [] };
}

function trace({ pen, rowOf, x }: Brush, arrow: Arrow) {
  const [from, to] = [rowOf(arrow.sourceId), rowOf(arrow.targetId)];
  const known = from ?? to;
  if (!known || (from === to && arrow.start === arrow.end)) return;
  const middle = (row: Row | undefined, side: number) => (row ? row.top + row.height / 2 : known.top + side * STUB);
  const [x0, x1] = [arrow.start, arrow.end].map((time) => clamp(x(time), -FARTHEST, FARTHEST)) as [number, number];
  const [y0, y1] = [middle(from, -1), middle(to, 1)];
  const angle = Math.atan2(y1 - y0, x1 - x0);
  pen.moveTo(x0, y0);
  pen.lineTo(x1, y1);
  for (const barb of [-0.45, 0.45]) {
    pen.moveTo(x1, y1);
    pen.lineTo(x1 - BARB * Math.cos(angle + barb), y1 - BARB * Math.sin(angle + barb));
  }
}

export function paintArrows(brush: Brush, arrows: Arrow[], areOwn: boolean): void {
  const { pen, colors } = brush;
  if (!arrows.length) return;
  pen.beginPath();
  for (const arrow of arrows) trace(brush, arrow);
  pen.globalAlpha = arrows.length > FEW_ARROWS ? (areOwn ? 0.6 : 0.25) : areOwn ? 1 : 0.55;
  pen.strokeStyle = areOwn ? colors.accent : colors.text;
  pen.lineWidth = areOwn ? 2 : 1;
  pen.stroke();
  pen.globalAlpha = 1;
}
