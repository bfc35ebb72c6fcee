// The ways to a trace: a file of this computer, a path on the server, or an experiment that it has.
import { useRef, useState } from "preact/hooks";
import { listExperiments, listFiles } from "../api/traces";
import { formatBytes } from "../lib/format";
import { useAction, useLoad } from "../lib/load";
import { Icon, Pending, Problem, submitting } from "../lib/widgets";
import { openExperiment, openFiles } from "../state/page";
import { addPath } from "./openPath";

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
  const chooser = useRef<HTMLInputElement>(null);
  const experiments = useLoad(listExperiments, []).data ?? [];
  const action = useAction();
  const open = (uri: string) => action.run(async () => {
    const experiment = await addPath(uri);
    if (experiment) openExperiment(experiment.UUID);
  });

  return (
    <div class="open-trace">
      <button type="button" class="drop" onClick={() => chooser.current?.click()}>
        <b>Drop traces here, or choose files</b>
        <span class="muted">ftrace, trace.dat, Perfetto, Chrome JSON, PyTorch, perf, profiles, spans, or an archive of a CTF or uftrace folder</span>
      </button>
      <h2>A path on the server</h2>
      <form class="actions" onSubmit={submitting(() => open(path.trim()))}>
        <input type="text" required aria-label="Path on the server" placeholder="/path/to/trace" spellcheck={false} value={path} onInput={(event) => setPath(event.currentTarget.value)} />
        <button type="submit" class="primary">Open</button>
      </form>
      <Problem text={action.error} />
      <Files onFolder={setPath} onFile={open} />
      {experiments.length > 0 && (
        <>
          <h2>Opened before</h2>
          <div class="list">
            {[...experiments].reverse().map(({ UUID, name, traces }) => (
              <button key={UUID} type="button" onClick={() => openExperiment(UUID)}>
                <Icon name="file" /><span>{name}</span><small>{traces.map((trace) => trace.path).join(", ")}</small>
              </button>
            ))}
          </div>
        </>
      )}
      <input ref={chooser} type="file" multiple hidden onChange={(event) => openFiles([...(event.currentTarget.files ?? [])])} />
    </div>
  );
}
