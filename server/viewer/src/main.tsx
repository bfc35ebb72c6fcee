import { render } from "preact";
import { droppedParcels } from "./lib/files";
import { App } from "./shell/App";
import { canWrite, followAccess } from "./state/access";
import { dialog, followAddress } from "./state/page";
import { openFiles } from "./state/uploads";
import "./styles/all.css";
import { isShortcut } from "./timeline/keys";

const DIALOG_KEYS: Record<string, typeof dialog.value> = { o: "open", "?": "help" };

const hasFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files");
const showDropping = (isOn: boolean) => document.body.classList.toggle("dropping", isOn);

addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  if (event.dataTransfer && !canWrite.value) event.dataTransfer.dropEffect = "none";
  showDropping(canWrite.value);
});
addEventListener("dragleave", (event) => event.relatedTarget ?? showDropping(false));
addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  showDropping(false);
  if (event.dataTransfer && canWrite.value) openFiles(droppedParcels(event.dataTransfer));
});
addEventListener("keydown", (event) => {
  if (!DIALOG_KEYS[event.key] || !isShortcut(event) || (event.key === "o" && !canWrite.value)) return;
  event.preventDefault();
  dialog.value = DIALOG_KEYS[event.key];
});
addEventListener("popstate", followAddress);

render(<App />, document.body);
followAccess();
followAddress();
