import { useLayoutEffect, useRef } from "preact/hooks";
import { palette, type Palette } from "../state/theme";
import type { Size } from "./size";

export type Pen = CanvasRenderingContext2D;

/** Painted afresh on every render, in CSS pixels, at the screen's own resolution. */
export function Canvas({ width, height, paint }: Size & { paint: (pen: Pen, colors: Palette) => void }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const colors = palette.value;
  const ratio = devicePixelRatio;
  useLayoutEffect(() => {
    const pen = canvas.current?.getContext("2d");
    if (!pen || width <= 0) return;
    pen.setTransform(ratio, 0, 0, ratio, 0, 0);
    pen.clearRect(0, 0, width, height);
    pen.font = colors.font;
    pen.textBaseline = "middle";
    paint(pen, colors);
  });
  return <canvas ref={canvas} width={Math.round(width * ratio)} height={Math.round(height * ratio)} style={{ width, height }} />;
}
