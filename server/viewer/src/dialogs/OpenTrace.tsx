// The ways to a trace: a file or folder of this computer, or a path on the server.
import { useRef, useState } from "preact/hooks";
import { addPath, listFiles } from "../api/traces";
import { chosenParcels } from "../lib/files";
import { formatBytes } from "../lib/format";
import { useAction, useLoad } from "../lib/load";
import { Icon, Pending, Problem, submitting } from "../lib/widgets";
import { openExperiment, openLibrary, page } from "../state/page";
import { openFiles } from "../state/uploads";

const MAX_LISTED = 500;

function Files({ onFolder, onFile }: { onFolder: (path: string) => void; onFile: (path: string) => void }) {
  /** The folders gone into. Above the first are the trace roots. */
  const [trail, setTrail] = useState<string[]>([]);
  const listing = useLoad((signal) => listFiles(trail.at(-1), signal), [trail]);
  const entries = listing.data?.entries ?? [];
  if (!trail.length && !entries.length) return null;

  function go(to: string[]) {
    setTrail(to);
    onFolder(to.at(-1) ?? "");
  }

  return (
    <div class="list" role="group" aria-label="Files on the server">
      {trail.length > 0 && <button type="button" onClick={() => go(trail.slice(0, -1))}><Icon name="up" /><span>Back</span></button>}
      {!listing.data && <Pending of={listing} />}
      {entries.slice(0, MAX_LISTED).map(({ name, path, type, size }) => (
        <button key={path} type="button" onClick={() => (type === "folder" ? go([...trail, path]) : onFile(path))}>
          <Icon name={type} /><span>{name}</span><small>{type === "file" && formatBytes(size ?? 0)}</small>
        </button>
      ))}
      {(listing.data?.truncated || entries.length > MAX_LISTED) && <p class="muted">There are more. Type the path of one that is not listed.</p>}
    </div>
  );
}

export function OpenTrace() {
  const [path, setPath] = useState("");
  const [files, folder] = [useRef<HTMLInputElement>(null), useRef<HTMLInputElement>(null)];
  const action = useAction();
  const open = (uri: string) => action.run(async () => openExperiment((await addPath(uri)).UUID));

  function onChosen({ currentTarget: input }: { currentTarget: HTMLInputElement }) {
    const parcels = chosenParcels(input.files);
    input.value = "";
    if (parcels.length) openFiles(parcels);
  }

  return (
    <div class="open-trace">
      <div class="drop">
        <b>Drop traces or folders here</b>
        <span class="muted">ftrace, trace.dat, Perfetto, Chrome JSON, PyTorch, perf, CTF, uftrace, profiles or spans. Several open together.</span>
        <p class="actions">
          <button type="button" class="primary" onClick={() => files.current?.click()}>Choose files</button>
          <button type="button" onClick={() => folder.current?.click()}>Choose a folder</button>
        </p>
      </div>
      <h2>A path on the server</h2>
      <form class="actions" onSubmit={submitting(() => open(path.trim()))}>
        <input type="text" required aria-label="Path on the server" placeholder="/path/to/trace" spellcheck={false} value={path} onInput={(event) => setPath(event.currentTarget.value)} />
        <button type="submit">Open</button>
      </form>
      <Problem text={action.error} />
      <Files onFolder={setPath} onFile={open} />
      {page.value.kind !== "library" && <p><button type="button" class="link" onClick={openLibrary}>Traces opened before are in the library</button></p>}
      <input ref={files} type="file" aria-label="Files" multiple hidden onChange={onChosen} />
      <input ref={folder} type="file" aria-label="Folder" hidden {...{ webkitdirectory: true }} onChange={onChosen} />
    </div>
  );
}
