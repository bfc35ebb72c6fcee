import { useRef } from "preact/hooks";

const KEY_STEPS: Record<string, number> = { ArrowUp: -24, ArrowDown: 24 };

/** A handle between two panes, one above the other. `onMove` gets the pixels that it went down. */
export function Splitter({ label, onMove }: { label: string; onMove: (pixels: number) => void }) {
  const lastY = useRef(0);
  return (
    <div
      class="splitter" role="separator" aria-label={label} tabIndex={0}
      onPointerDown={(event) => {
        event.currentTarget.setPointerCapture(event.pointerId);
        lastY.current = event.clientY;
      }}
      onPointerMove={(event) => {
        if (!event.currentTarget.hasPointerCapture(event.pointerId)) return;
        onMove(event.clientY - lastY.current);
        lastY.current = event.clientY;
      }}
      onKeyDown={(event) => {
        const step = KEY_STEPS[event.key];
        if (step) onMove(step);
      }}
    />
  );
}
