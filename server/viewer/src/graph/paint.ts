// Draws the rows in view.
import type { Match } from "../api/answers";
import type { Annotation, Arrow, Range, State } from "../api/types";
import type { Pen } from "../lib/Canvas";
import { lastName } from "../lib/names";
import { bisect, clamp, length } from "../lib/range";
import type { Palette } from "../state/theme";
import { ticks } from "../timeline/ticks";
import { paintArrows } from "./arrows";
import type { Content } from "./content";
import type { Looks } from "./looks";
import { Raster } from "./raster";
import { bottomOf, type Row } from "./rows";
import { shapesOf, type Shape } from "./shapes";
import type { Matcher } from "./source";

const WIDEST_SLIVER = 12;
const LEAST_PARTED_WIDTH = 6;
const LABEL_PADDING = 4;
const LEAST_LABEL_WIDTH = 30;
const LEAST_LABEL_HEIGHT = 11;
/** About what a character of a label takes. */
const CHARACTER_WIDTH = 5.5;
const CAPTION_WIDTH = 64;
const HATCH_SPACING = 7;
/** Marks across all rows, such as lost events, are solid only in a strip at the top. */
const STRIP_HEIGHT = 3;
export const MARK_RADIUS = 4;
export const MARK_HEIGHT = 7;

export interface Scene {
  range: Range;
  isTime: boolean;
  width: number;
  height: number;
  scrollTop: number;
  visible: Row[];
  /** The visible rows by their ids. `rowOf` also knows the others, and gives a folded entry's ancestor. */
  shown: Map<number, Row>;
  rowOf: (id: number) => Row | undefined;
  content?: Content;
  looks: Looks;
  matcher?: Matcher;
  matches: Match[];
  arrows: Arrow[];
  /** Those of the picked state. */
  ownArrows: Arrow[];
  outlined: { id: number; state: State }[];
  pickedInstant?: Annotation;
}

export interface Brush extends Scene {
  pen: Pen;
  colors: Palette;
  pixelsPerNs: number;
  /** Not clipped. */
  x: (time: bigint) => number;
  /** They are written last, above the arrows. */
  labels: [text: string, ink: string, left: number, room: number, y: number][];
}

function span({ x, width }: Brush, { start, end }: Range): [left: number, width: number] {
  const left = clamp(x(start), -2, width + 2);
  return [left, clamp(x(end), -2, width + 2) - left];
}

function paintLabels({ pen, labels }: Brush) {
  for (const [whole, ink, left, room, y] of labels) {
    const label = whole.length * CHARACTER_WIDTH > room ? lastName(whole) : whole;
    let text = label.slice(0, room / 3);
    const needed = pen.measureText(text).width;
    if (needed > room || text !== label) text = `${text.slice(0, Math.max(1, Math.floor((text.length * room) / needed) - 2))}…`;
    pen.fillStyle = ink;
    pen.fillText(text, left, y + 0.5, room);
  }
}

function paintHatch({ pen, colors }: Brush, left: number, top: number, width: number, height: number) {
  pen.beginPath();
  for (let x = left; x + height / 2 <= left + width; x += HATCH_SPACING) {
    pen.moveTo(x, top + height);
    pen.lineTo(x + height / 2, top);
  }
  pen.strokeStyle = colors.page;
  pen.lineWidth = 1.5;
  pen.globalAlpha *= 0.35;
  pen.stroke();
}

function paintBox(brush: Brush, row: Row, { top, height, look, opacity, label }: Shape, left: number, width: number) {
  const { pen, colors } = brush;
  pen.globalAlpha = opacity;
  pen.fillStyle = look.fill;
  pen.fillRect(left, row.top + top, width, height);
  if (look.isHatched) paintHatch(brush, left, row.top + top, width, height);
  if (label && width >= LEAST_LABEL_WIDTH && row.height > LEAST_LABEL_HEIGHT) {
    const ink = opacity < 0.5 ? colors.dense : height >= LEAST_LABEL_HEIGHT ? look.ink : colors.text;
    brush.labels.push([label, ink, left + LABEL_PADDING, width - 2 * LABEL_PADDING, row.top + row.height / 2]);
  }
}

/** In its bar if it fits, and otherwise on the side that has room. */
function addCaption({ labels, colors, width }: Brush, row: Row, { caption = "", look }: Shape, left: number, right: number) {
  const fits = right - left >= CAPTION_WIDTH + 2 * LABEL_PADDING;
  const x = fits ? left + LABEL_PADDING : right + CAPTION_WIDTH < width ? right + LABEL_PADDING : left - LABEL_PADDING - 6.5 * caption.length;
  labels.push([caption, fits ? look.ink : colors.muted, x, CAPTION_WIDTH, row.top + row.height / 2]);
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
      if (areHoles || end - left <= WIDEST_SLIVER) raster.fill(left, shape.caption ? Math.max(end, left + 2) : end, row.top + shape.top, shape.height, shape.pixel);
      else paintBox(brush, row, shape, left, end - left);
      if (shape.caption) addCaption(brush, row, shape, left, end);
    }
  }

  for (const row of brush.visible) {
    const shapes = shapesOf(row, content, brush.looks, brush.colors, brush.matcher);
    paintAll(row, shapes?.holes ?? [], true);
    paintAll(row, shapes?.states ?? [], false);
  }
  pen.globalAlpha = 1;
  raster.drawOn(pen);
}

function paintBackground({ pen, colors, range, isTime, width, height, scrollTop, visible }: Brush) {
  for (const row of isTime ? visible : []) {
    pen.fillStyle = colors.band;
    if (!row.entry.hasData && row.label && row.node.children.length) pen.fillRect(0, row.top, width, row.height);
    pen.fillStyle = colors.grid;
    if (row.label && !row.isSequel && row.top) pen.fillRect(0, row.top - 0.5, width, 1);
  }
  pen.fillStyle = colors.grid;
  for (const { x } of ticks(range, width, isTime).marks) pen.fillRect(x, scrollTop, 1, height);
  const pinned = visible.findLast((row) => row.isPinned);
  pen.fillStyle = colors.accent;
  if (pinned) pen.fillRect(0, bottomOf(pinned) - 1, width, 1);
}

/** An instant hangs from the top of its row, and so leaves the calls there in sight. */
function traceInstant({ pen }: Brush, row: Row, x: number, radius: number) {
  pen.moveTo(x - radius, row.top);
  pen.lineTo(x + radius, row.top);
  pen.lineTo(x, row.top + (MARK_HEIGHT * radius) / MARK_RADIUS);
}

function paintAnnotations(brush: Brush, annotations: Annotation[]) {
  const { pen, colors, matcher, scrollTop } = brush;
  let last: [id: number, x: number] = [-1, -Infinity];
  for (const annotation of annotations) {
    const row = brush.shown.get(annotation.entryId);
    const look = annotation.style && brush.looks(annotation.style);
    const [left, width] = span(brush, { start: annotation.time, end: annotation.time + annotation.duration });
    const isDimmed = matcher && !matcher(annotation.label ?? "");
    if (left + width < 0 || left > brush.width || (row && last[0] === annotation.entryId && Math.abs(left - last[1]) < 2)) continue;
    if (row) {
      if (!isDimmed) last = [annotation.entryId, left];
      pen.globalAlpha = isDimmed ? 0.1 : 0.8;
      pen.fillStyle = annotation.style?.parentKey === "marker" ? colors.muted : (look?.fill ?? colors.muted);
      pen.beginPath();
      traceInstant(brush, row, left, MARK_RADIUS - 0.5);
      pen.fill();
    } else if (annotation.entryId < 0) {
      pen.fillStyle = look?.fill ?? colors.muted;
      pen.globalAlpha = 1;
      pen.fillRect(left, scrollTop, Math.max(width, 1), STRIP_HEIGHT);
      pen.globalAlpha = width < 2 ? 0.1 : Math.min(look?.opacity ?? 1, 0.16);
      pen.fillRect(left, scrollTop, Math.max(width, 1), brush.height);
      if (annotation.label && width >= LEAST_LABEL_WIDTH) brush.labels.push([annotation.label, colors.text, Math.max(left, 0) + 2, width - 4, scrollTop + 10]);
    }
  }
  pen.globalAlpha = 1;
}

function paintOutlines(brush: Brush) {
  const { pen, colors, shown, pickedInstant } = brush;
  pen.fillStyle = colors.accent;
  // Matches that are too short to be drawn.
  for (const match of brush.matches) {
    const row = shown.get(match.entryId);
    const [left, width] = row && match.elementType === "STATE" ? span(brush, match) : [0, Infinity];
    if (row && width < 2) pen.fillRect(left, row.top + 1, 2, row.height - 2);
  }
  const instantRow = pickedInstant && shown.get(pickedInstant.entryId);
  pen.beginPath();
  if (instantRow) traceInstant(brush, instantRow, brush.x(pickedInstant.time), 1.6 * MARK_RADIUS);
  pen.fill();
  pen.strokeStyle = colors.text;
  pen.lineWidth = 1.5;
  for (const { id, state } of brush.outlined) {
    const row = shown.get(id);
    const [left, width] = span(brush, state);
    if (row) pen.strokeRect(left, row.top + 1, Math.max(width, 1), row.height - 2);
  }
}

export function paintScene(pen: Pen, colors: Palette, scene: Scene): void {
  const { range, content } = scene;
  const pixelsPerNs = scene.width / Number(length(range));
  const brush: Brush = { ...scene, pen, colors, pixelsPerNs, labels: [], x: (time) => Number(time - range.start) * pixelsPerNs };
  pen.translate(0, -scene.scrollTop);
  paintBackground(brush);
  if (!content) return;
  paintStates(brush, content);
  paintAnnotations(brush, content.annotations);
  paintArrows(brush, scene.arrows, false);
  paintOutlines(brush);
  paintArrows(brush, scene.ownArrows, true);
  paintLabels(brush);
}
