import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { IconButton } from "../lib/widgets";

/** Modal. Without `onClose`, it cannot be dismissed. */
export function Dialog({ title, onClose, children }: { title: string; onClose?: () => void; children: ComponentChildren }) {
  const element = useRef<HTMLDialogElement>(null);
  // A stray click beside a form must not throw away what was typed in it.
  const isFilledIn = useRef(false);
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    dialog?.querySelector("input")?.focus();
    // Closing gives the focus back to where it was.
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={element} aria-label={title} onPointerDown={(event) => event.target === element.current && !isFilledIn.current && onClose?.()}
      onInput={({ target }) => (isFilledIn.current ||= !!(target as Element).closest(".fields"))}
      onCancel={(event) => event.preventDefault()}
      onKeyDown={(event) => {
        if (event.key !== "Escape") return;
        event.preventDefault();
        onClose?.();
      }}
    >
      <header><h1>{title}</h1>{onClose && <IconButton icon="close" label="Close" onClick={onClose} />}</header>
      <div class="body">{children}</div>
    </dialog>
  );
}
