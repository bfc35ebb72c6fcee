// W, A, S, D and their like. They act on the plot under the pointer, or else on the timeline.
import type { Viewport } from "../state/viewport";

const ZOOM_PER_SECOND = 12;
const WIDTHS_PER_SECOND = 1.2;
/** What a tap is worth, however short. */
const TAP_SECONDS = 0.08;

type Motion = (viewport: Viewport, seconds: number) => void;

/** By position, so that they lie together on any keyboard. */
const MOTIONS: Record<string, Motion> = {
  KeyW: (viewport, seconds) => viewport.zoom(ZOOM_PER_SECOND ** -seconds, pointer?.fraction ?? 0.5),
  KeyS: (viewport, seconds) => viewport.zoom(ZOOM_PER_SECOND ** seconds, pointer?.fraction ?? 0.5),
  KeyA: (viewport, seconds) => viewport.pan(-WIDTHS_PER_SECOND * seconds),
  KeyD: (viewport, seconds) => viewport.pan(WIDTHS_PER_SECOND * seconds),
};

let pointer: { viewport: Viewport; fraction: number } | undefined;

export function pointAt(place: typeof pointer): void {
  pointer = place;
}

/** Whether the key is the page's to act on, and not a text field's, a dialog's or the browser's. */
export function isShortcut(event: KeyboardEvent): boolean {
  const isTaken = event.target instanceof Element && event.target.closest("input:not([type=checkbox]), textarea, select, dialog, .code");
  return !isTaken && !event.ctrlKey && !event.metaKey && !event.altKey;
}

export function listenForMotion(timeline: Viewport, signal: AbortSignal): void {
  const held = new Set<Motion>();
  const viewport = () => pointer?.viewport ?? timeline;
  let frame = 0;

  function glide(since: number) {
    frame = requestAnimationFrame((now) => {
      if (now > since) held.forEach((move) => move(viewport(), Math.min(0.1, (now - since) / 1000)));
      if (held.size && !signal.aborted) glide(Math.max(now, since));
    });
  }

  addEventListener("keydown", (event) => {
    if (!isShortcut(event)) return;
    const move = MOTIONS[event.code];
    if (event.key === "0") viewport().show(viewport().bounds);
    if (event.key === "f") viewport().frame(viewport().selection.value ?? viewport().bounds);
    if (!move || held.has(move)) return;
    held.add(move);
    move(viewport(), TAP_SECONDS);
    cancelAnimationFrame(frame);
    glide(performance.now() + TAP_SECONDS * 1000);
  }, { signal });
  addEventListener("keyup", (event) => held.delete(MOTIONS[event.code] as Motion), { signal });
  addEventListener("blur", () => held.clear(), { signal });
}
