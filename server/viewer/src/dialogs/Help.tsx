import { Facts } from "../lib/widgets";

const KEYS: [string, string][] = [
  ["Wheel, W, S", "Zoom. Over the names, the wheel scrolls."],
  ["Shift+drag, Shift+wheel, A, D", "Pan"],
  ["Click, drag", "Select a state, or sum up a range"],
  ["Double click, F", "Zoom to the selection"],
  ["0", "Show everything"],
  ["Y", "Ask why the selection took so long"],
  ["Esc", "Clear the selection, and then the explanation"],
  ["↑ ↓", "Go from row to row, in the view that has the focus"],
  ["← →", "Select the row's state before, or after"],
  ["Enter", "Fold or unfold the row"],
  ["P", "Pin the row to the top of its view"],
  ["B", "Bookmark the selection"],
  ["/", "Search by name; Enter goes to the next match, and Shift+Enter back"],
  ["The browser's Back", "Undo a jump"],
  ["V, O", "Add a view; open a trace"],
  ["Ctrl+Enter", "Run the query or the script"],
];

export function Help() {
  return (
    <>
      <Facts facts={KEYS} />
      <p class="muted">
        This page uses only the API in <a href="openapi.yaml" target="_blank">openapi.yaml</a>. It includes
        some <a href="licences.txt" target="_blank">libraries</a>.
      </p>
    </>
  );
}
