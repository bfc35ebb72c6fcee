// Slivers: states a few pixels wide at most. A dense view has tens of thousands, and setting their
// pixels directly is many times faster than a canvas call for each.
import type { Pen } from "../lib/Canvas";

const MAX_COLORS = 5000;

const scratch = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
const stage = document.createElement("canvas");
const packed = new Map<string, number>();
let image = new ImageData(1, 1);

/** A CSS colour as one pixel of an ImageData. */
export function pixelOf(color: string, opacity: number): number {
  let pixel = packed.get(color);
  if (pixel === undefined && scratch) {
    scratch.fillStyle = color;
    scratch.fillRect(0, 0, 1, 1);
    pixel = new Uint32Array(scratch.getImageData(0, 0, 1, 1).data.buffer)[0] ?? 0;
    if (packed.size > MAX_COLORS) packed.clear();
    packed.set(color, pixel);
  }
  // Browsers run on little-endian machines, where the opacity is the high byte.
  return ((pixel ?? 0) & 0xffffff) | (Math.round(255 * opacity) << 24);
}

/** Covers the rows from `top` down. All rasters share their memory, so finish one before the next. */
export class Raster {
  private readonly pixels: Int32Array;
  private isEmpty = true;

  constructor(private readonly width: number, private readonly height: number, private readonly top: number) {
    if (image.width < width || image.height < height) {
      image = new ImageData(Math.max(image.width, width), Math.max(image.height, height));
      [stage.width, stage.height] = [image.width, image.height];
    }
    this.pixels = new Int32Array(image.data.buffer, 0, image.width * height).fill(0);
  }

  /** At least one pixel wide. */
  fill(left: number, right: number, top: number, height: number, pixel: number): void {
    const { pixels } = this;
    const stride = image.width;
    const first = Math.max(0, Math.floor(left));
    const end = Math.min(this.width, Math.max(Math.floor(left) + 1, Math.floor(right)));
    const bottom = Math.min(this.height, top + height - this.top) * stride;
    for (let line = Math.max(0, top - this.top) * stride; line < bottom; line += stride) {
      for (let x = first; x < end; x++) pixels[line + x] = pixel;
    }
    this.isEmpty = false;
  }

  drawOn(pen: Pen): void {
    const { width, height } = this;
    if (this.isEmpty || !width || !height) return;
    stage.getContext("2d")?.putImageData(image, 0, 0, 0, 0, width, height);
    pen.imageSmoothingEnabled = false;
    pen.drawImage(stage, 0, 0, width, height, 0, this.top, width, height);
  }
}
