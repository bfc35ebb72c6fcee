import type { ComponentChildren } from "preact";
import { submitting } from "../lib/widgets";

interface Props {
  label: string;
  text: string;
  busy: boolean;
  onInput: (text: string) => void;
  onRun: () => void;
  /** Beside the button. */
  children?: ComponentChildren;
}

/** Source text, and the button that runs it. */
export function Editor({ label, text, busy, onInput, onRun, children }: Props) {
  return (
    <form class="editor" onSubmit={submitting(onRun)}>
      <textarea
        aria-label={label} value={text} spellcheck={false} wrap="off" onInput={(event) => onInput(event.currentTarget.value)}
        onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && submitting(onRun)(event)}
      />
      <div class="actions">
        <button type="submit" class="primary" title="Ctrl+Enter">{busy ? "Running…" : "Run"}</button>
        {children}
      </div>
    </form>
  );
}
