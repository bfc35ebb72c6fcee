// Copying and downloading a whole table. The server writes it, so it has the rows that were never in view.
import { useState } from "preact/hooks";
import { save } from "../lib/files";
import { formatBytes } from "../lib/format";
import { useAction } from "../lib/load";

const MAX_COPIED_BYTES = 50e6;
const CONFIRMATION_MS = 1500;

/** Spreadsheets split what is pasted at tabs. */
const withTabs = (csv: string) => csv.replace(/"[^"]*"|,/g, (token) => (token === "," ? "\t" : token));

export function Export({ name, fetchAs }: { name: string; fetchAs: (format: "csv" | "parquet") => Promise<Response> }) {
  const action = useAction();
  const [isCopied, setCopied] = useState(false);
  const download = (format: "csv" | "parquet") => action.run(async () => save(`${name}.${format}`, await (await fetchAs(format)).blob()));

  async function copy() {
    const text = fetchAs("csv").then((answer) => answer.blob()).then(async (csv) => {
      if (csv.size > MAX_COPIED_BYTES) throw new Error(`${formatBytes(csv.size)} is too much to copy: download it`);
      return new Blob([withTabs(await csv.text())], { type: "text/plain" });
    });
    // The write must begin during the click, though the text comes later.
    await Promise.all([text, navigator.clipboard.write([new ClipboardItem({ "text/plain": text })])]);
    setCopied(true);
    setTimeout(() => setCopied(false), CONFIRMATION_MS);
  }

  return (
    <span class="export" role="group" aria-label="Export">
      {action.error ? <span class="fault" role="alert" title={action.error}>{action.error}</span> : action.busy && <span class="muted">Exporting…</span>}
      {/* Over plain HTTP, only localhost has a clipboard. */}
      {isSecureContext && <button type="button" class="quiet" title="Copy all rows" onClick={() => action.run(copy)}>{isCopied ? "Copied" : "Copy"}</button>}
      <button type="button" class="quiet" title="Download all rows" onClick={() => download("csv")}>CSV</button>
      <button type="button" class="quiet" title="Download all rows" onClick={() => download("parquet")}>Parquet</button>
    </span>
  );
}
