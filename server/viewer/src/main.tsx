import { render } from "preact";
import { App } from "./shell/App";
import { dialog, followAddress, openFiles } from "./state/page";
import "./styles/all.css";
import { isShortcut } from "./timeline/keys";

const DIALOG_KEYS: Record<string, typeof dialog.value> = { o: "open", "?": "help" };

const hasFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files");
const showDropping = (isOn: boolean) => document.body.classList.toggle("dropping", isOn);

addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  showDropping(true);
});
addEventListener("dragleave", (event) => event.relatedTarget ?? showDropping(false));
addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  showDropping(false);
  openFiles([...(event.dataTransfer?.files ?? [])]);
});
addEventListener("keydown", (event) => {
  if (!DIALOG_KEYS[event.key] || !isShortcut(event)) return;
  event.preventDefault();
  dialog.value = DIALOG_KEYS[event.key];
});
addEventListener("hashchange", followAddress);

render(<App />, document.body);
followAddress();
