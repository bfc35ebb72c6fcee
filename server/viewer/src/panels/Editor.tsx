// Source text in CodeMirror, and the button that runs it.
import { acceptCompletion, autocompletion, closeBrackets } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching, HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { Compartment, type Extension } from "@codemirror/state";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { ComponentChildren, RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { submitting } from "../lib/widgets";

const LOOKS = [
  EditorView.theme({
    "&": { height: "100%", color: "var(--text)" },
    "&.cm-focused": { outline: "none" },
    ".cm-scroller": { font: "12px/1.5 var(--mono)", scrollbarWidth: "thin" },
    "&.cm-editor .cm-content": { caretColor: "var(--text)" },
    "&.cm-editor .cm-gutters": { border: "none", background: "var(--raised)", color: "var(--muted)" },
    "&.cm-editor .cm-tooltip": { border: "1px solid var(--line)", background: "var(--page)", boxShadow: "var(--shadow)" },
    "&.cm-editor .cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--accent)", color: "var(--on-accent)" },
  }),
  syntaxHighlighting(HighlightStyle.define([
    { tag: tags.keyword, color: "var(--accent)" },
    { tag: [tags.string, tags.number, tags.bool, tags.null], color: "var(--literal)" },
    { tag: tags.comment, color: "var(--muted)" },
  ])),
];

/** Chromium types over coloured text by wrapping it in an inline style, which the page's policy refuses. */
const TYPING_OVER = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    if (inputType !== "insertText" || !data || view.state.selection.main.empty) return false;
    view.dispatch(view.state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    return true;
  },
});

interface Props {
  label: string;
  text: string;
  language: Extension;
  busy: boolean;
  onInput: (text: string) => void;
  onRun: () => void;
  onStop: () => void;
  /** Gets a function that types at the cursor. */
  typist?: RefObject<(text: string) => void>;
  /** Beside the button. */
  children?: ComponentChildren;
}

export function Editor(props: Props) {
  const { label, text, language, busy, onRun, onStop, typist, children } = props;
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<EditorView>();
  const slot = useRef(new Compartment()).current;
  const latest = useRef(props);
  latest.current = props;

  useLayoutEffect(() => {
    const run = () => {
      host.current?.closest("form")?.requestSubmit();
      return true;
    };
    const view = new EditorView({
      // In a shadow root, CodeMirror adopts its style sheet. The page's policy forbids the inline one that it would otherwise add.
      parent: host.current?.attachShadow({ mode: "open" }),
      doc: text,
      extensions: [
        LOOKS, TYPING_OVER, lineNumbers(), history(), bracketMatching(), closeBrackets(), autocompletion({ icons: false }), slot.of([]),
        keymap.of([{ key: "Mod-Enter", run }, { key: "Tab", run: acceptCompletion }, ...defaultKeymap, ...historyKeymap]),
        EditorView.contentAttributes.of({ "aria-label": label }),
        EditorView.updateListener.of(({ docChanged, state }) => {
          if (docChanged && state.doc.toString() !== latest.current.text) latest.current.onInput(state.doc.toString());
        }),
      ],
    });
    editor.current = view;
    if (typist) {
      typist.current = (typed) => {
        view.dispatch(view.state.replaceSelection(typed));
        view.focus();
      };
    }
    return () => view.destroy();
  }, []);
  useLayoutEffect(() => editor.current?.dispatch({ effects: slot.reconfigure(language) }), [language]);
  useLayoutEffect(() => {
    const doc = editor.current?.state.doc;
    if (doc && doc.toString() !== text) editor.current?.dispatch({ changes: { from: 0, to: doc.length, insert: text } });
  }, [text]);

  return (
    <form class="editor" onSubmit={submitting(onRun)}>
      <div class="code" ref={host} />
      <div class="actions">
        {busy ? <button key="stop" type="button" onClick={onStop}>Stop</button> : <button type="submit" class="primary" title="Ctrl+Enter">Run</button>}
        {children}
      </div>
    </form>
  );
}
