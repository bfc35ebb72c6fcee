import { useRef } from "preact/hooks";

const KEY_STEPS: Record<string, number> = { ArrowUp: -24, ArrowDown: 24, ArrowLeft: -24, ArrowRight: 24 };

/** A handle between two panes. `onMove` gets the pixels that it went down, or if it is upright to the right. */
export function Splitter({ label, isUpright, onMove }: { label: string; isUpright?: boolean; onMove: (pixels: number) => void }) {
  const last = useRef(0);
  const placeOf = (event: PointerEvent) => (isUpright ? event.clientX : event.clientY);
  return (
    <div
      class="splitter" role="separator" aria-label={label} aria-orientation={isUpright ? "vertical" : "horizontal"} tabIndex={0}
      onPointerDown={(event) => {
        event.currentTarget.setPointerCapture(event.pointerId);
        last.current = placeOf(event);
      }}
      onPointerMove={(event) => {
        if (!event.currentTarget.hasPointerCapture(event.pointerId)) return;
        onMove(placeOf(event) - last.current);
        last.current = placeOf(event);
      }}
      onKeyDown={(event) => {
        const step = KEY_STEPS[event.key];
        if (step) onMove(step);
      }}
    />
  );
}
