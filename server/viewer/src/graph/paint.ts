// Draws the rows in view.
import type { Annotation, Range, State } from "../api/types";
import type { Pen } from "../lib/Canvas";
import { bisect, clamp, length } from "../lib/range";
import type { Palette } from "../state/theme";
import { ticks } from "../timeline/ticks";
import type { Content } from "./content";
import type { Looks } from "./looks";
import { Raster } from "./raster";
import type { Row } from "./rows";
import { shapesOf, type Shape } from "./shapes";

const WIDEST_SLIVER = 12;
const LEAST_PARTED_WIDTH = 6;
const LABEL_PADDING = 4;
const LEAST_LABEL_WIDTH = 26;
const LEAST_LABEL_HEIGHT = 11;
const FEW_ARROWS = 40;
export const MARK_RADIUS = 4;

export interface Scene {
  range: Range;
  width: number;
  height: number;
  scrollTop: number;
  visible: Row[];
  rowsById: Map<number, Row>;
  content?: Content;
  looks: Looks;
  outlined: { id: number; state: State }[];
}

interface Brush extends Scene {
  pen: Pen;
  colors: Palette;
  pixelsPerNs: number;
  /** Not clipped. */
  x: (time: bigint) => number;
}

function span({ x, width }: Brush, { start, end }: Range): [left: number, width: number] {
  const left = clamp(x(start), -2, width + 2);
  return [left, clamp(x(end), -2, width + 2) - left];
}

function paintLabel({ pen }: Brush, label: string, left: number, room: number, y: number) {
  let text = label.slice(0, room / 3);
  const needed = pen.measureText(text).width;
  if (needed > room || text !== label) text = `${text.slice(0, Math.max(1, Math.floor((text.length * room) / needed) - 2))}…`;
  pen.fillText(text, left, y + 0.5, room);
}

function paintBox(brush: Brush, row: Row, { top, height, look, opacity, label }: Shape, left: number, width: number) {
  const { pen } = brush;
  pen.globalAlpha = opacity;
  pen.fillStyle = look.fill;
  pen.fillRect(left, row.top + top, width, height);
  if (label && width >= LEAST_LABEL_WIDTH && row.height > LEAST_LABEL_HEIGHT) {
    pen.fillStyle = height >= LEAST_LABEL_HEIGHT ? look.ink : brush.colors.text;
    paintLabel(brush, label, left + LABEL_PADDING, width - 2 * LABEL_PADDING, row.top + row.height / 2);
  }
}

function paintStates(brush: Brush, content: Content) {
  const { pen, width, pixelsPerNs } = brush;
  const raster = new Raster(width, brush.height + 1, Math.floor(brush.scrollTop));
  const origin = Number(brush.range.start - content.window.start);

  function paintAll(row: Row, shapes: Shape[], areHoles: boolean) {
    for (let i = bisect(shapes, (shape) => shape.end > origin); i < shapes.length; i++) {
      const shape = shapes[i] as Shape;
      const left = Math.floor(Math.max(0, (shape.start - origin) * pixelsPerNs));
      const right = Math.floor(Math.min(width + 1, (shape.end - origin) * pixelsPerNs));
      if (left > width) break;
      // The last pixel is left out, to part a state from its neighbour.
      const end = areHoles || right - left < LEAST_PARTED_WIDTH ? right : right - 1;
      if (areHoles || end - left <= WIDEST_SLIVER) raster.fill(left, end, row.top + shape.top, shape.height, shape.pixel);
      else paintBox(brush, row, shape, left, end - left);
    }
  }

  for (const row of brush.visible) {
    const shapes = shapesOf(row, content, brush.looks, brush.colors);
    paintAll(row, shapes?.holes ?? [], true);
    paintAll(row, shapes?.states ?? [], false);
  }
  pen.globalAlpha = 1;
  raster.drawOn(pen);
}

function paintBackground({ pen, colors, range, width, height, scrollTop, visible }: Brush) {
  for (const row of visible) {
    pen.fillStyle = colors.band;
    if (!row.entry.hasData && row.label) pen.fillRect(0, row.top, width, row.height);
    pen.fillStyle = colors.grid;
    if (row.label && !row.isSequel && row.top) pen.fillRect(0, row.top - 0.5, width, 1);
  }
  for (const { x } of ticks(range, width).marks) pen.fillRect(x, scrollTop, 1, height);
}

function paintAnnotation(brush: Brush, annotation: Annotation) {
  const { pen, colors } = brush;
  const row = brush.rowsById.get(annotation.entryId);
  const look = annotation.style && brush.looks(annotation.style);
  const [left, width] = span(brush, { start: annotation.time, end: annotation.time + annotation.duration });
  if (left + width < 0 || left > brush.width) return;
  pen.fillStyle = look?.fill ?? colors.muted;
  if (row) {
    const y = row.top + row.height / 2;
    pen.beginPath();
    pen.moveTo(left - MARK_RADIUS, y);
    pen.lineTo(left, y - MARK_RADIUS - 1);
    pen.lineTo(left + MARK_RADIUS, y);
    pen.lineTo(left, y + MARK_RADIUS + 1);
    pen.closePath();
    pen.fill();
    pen.strokeStyle = colors.text;
    pen.lineWidth = 0.75;
    pen.stroke();
  } else if (annotation.entryId < 0) {
    pen.globalAlpha = width < 2 ? 0.8 : Math.min(look?.opacity ?? 1, 0.3);
    pen.fillRect(left, brush.scrollTop, Math.max(width, 1.5), brush.height);
    pen.globalAlpha = 1;
    pen.fillStyle = colors.text;
    if (annotation.label && width >= LEAST_LABEL_WIDTH) paintLabel(brush, annotation.label, Math.max(left, 0) + 2, width - 4, brush.scrollTop + 8);
  }
}

function paintArrows({ pen, colors, rowsById, visible, x }: Brush, { arrows }: Content) {
  const areMany = arrows.length > FEW_ARROWS;
  pen.beginPath();
  for (const arrow of arrows) {
    const [from, to] = [rowsById.get(arrow.sourceId), rowsById.get(arrow.targetId)];
    if (!from || !to || from === to || (areMany && !(visible.includes(from) && visible.includes(to)))) continue;
    const [x0, y0, x1, y1] = [x(arrow.start), from.top + from.height / 2, x(arrow.end), to.top + to.height / 2];
    const angle = Math.atan2(y1 - y0, x1 - x0);
    pen.moveTo(x0, y0);
    pen.lineTo(x1, y1);
    for (const barb of [-0.45, 0.45]) {
      pen.moveTo(x1, y1);
      pen.lineTo(x1 - 6 * Math.cos(angle + barb), y1 - 6 * Math.sin(angle + barb));
    }
  }
  pen.globalAlpha = areMany ? 0.25 : 0.85;
  pen.strokeStyle = colors.text;
  pen.lineWidth = 1;
  pen.stroke();
  pen.globalAlpha = 1;
}

function paintOutlines(brush: Brush) {
  const { pen } = brush;
  pen.strokeStyle = brush.colors.text;
  pen.lineWidth = 1.5;
  for (const { id, state } of brush.outlined) {
    const row = brush.rowsById.get(id);
    const [left, width] = span(brush, state);
    if (row) pen.strokeRect(left, row.top + 1, Math.max(width, 1), row.height - 2);
  }
}

export function paintScene(pen: Pen, colors: Palette, scene: Scene): void {
  const { range, content } = scene;
  const pixelsPerNs = scene.width / Number(length(range));
  const brush = { ...scene, pen, colors, pixelsPerNs, x: (time: bigint) => Number(time - range.start) * pixelsPerNs };
  pen.translate(0, -scene.scrollTop);
  paintBackground(brush);
  if (!content) return;
  paintStates(brush, content);
  for (const annotation of content.annotations) paintAnnotation(brush, annotation);
  paintArrows(brush, content);
  paintOutlines(brush);
}
