// The library's table, and what can be done to a line of it.
import { useState } from "preact/hooks";
import { describeEntry, type LibraryEntry, type Shelf } from "../api/library";
import { addExperiment, removeExperiment, removeTrace } from "../api/traces";
import { Dialog } from "../dialogs/Dialog";
import { formatBytes, formatDuration, formatNumber, plural } from "../lib/format";
import { useAction } from "../lib/load";
import { Icon, IconButton, Problem, submitting } from "../lib/widgets";
import { canWrite } from "../state/access";
import { openExperiment } from "../state/page";
import type { Wanted } from "./Library";

const COLUMNS = [["name", "Name"], ["added", "Added"], ["size", "Size"], ["duration", "Duration"], ["events", "Events"]] as const;

const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function Describe({ shelf, entry, onClose }: { shelf: Shelf; entry: LibraryEntry; onClose: () => void }) {
  const [text, setText] = useState(entry.tags.join(", "));
  const [note, setNote] = useState(entry.note);
  const action = useAction();
  const tags = text.split(",").map((tag) => tag.trim()).filter(Boolean);
  // An experiment shows the tags of all its traces, so only the changes are passed on.
  const changes = { add_tags: tags.filter((tag) => !entry.tags.includes(tag)), remove_tags: entry.tags.filter((tag) => !tags.includes(tag)), note };
  return (
    <Dialog title={entry.name} onClose={onClose}>
      <form class="fields" onSubmit={submitting(() => action.run(() => describeEntry(shelf, entry.UUID, changes).then(onClose)))}>
        <label>Tags, with commas between<input type="text" value={text} onInput={(event) => setText(event.currentTarget.value)} /></label>
        <label>Note<textarea rows={4} value={note} onInput={(event) => setNote(event.currentTarget.value)} /></label>
        <Problem text={action.error} />
        <p class="actions"><button type="submit" class="primary">Save</button></p>
      </form>
    </Dialog>
  );
}

interface Props {
  shelf: Shelf;
  entries: LibraryEntry[];
  wanted: Wanted;
  onWanted: (changed: Partial<Wanted>) => void;
  onTag: (tag: string) => void;
  onChanged: () => void;
}

export function Entries({ shelf, entries, wanted, onWanted, onTag, onChanged }: Props) {
  const [edited, setEdited] = useState<LibraryEntry>();
  const [ticked, setTicked] = useState<LibraryEntry[]>([]);
  const action = useAction();
  const [sort, isRising] = [wanted.sort || "added", wanted.order === "asc"];
  const picksTraces = shelf === "traces" && canWrite.value;
  const openTraces = (traces: LibraryEntry[]) => action.run(async () => openExperiment((await addExperiment(traces)).UUID));

  const remove = (entry: LibraryEntry) => action.run(async () => {
    const loss = shelf === "traces" ? "Its index goes, and its file if that was uploaded." : "Its bookmarks and scripts go, and the uploads that only it uses.";
    if (!confirm(`Remove "${entry.name}" for everyone? ${loss} Other files on the server stay.`)) return;
    await (shelf === "traces" ? removeTrace({ UUID: entry.UUID, path: entry.path ?? "" }) : removeExperiment(entry.UUID, true));
    setTicked([]);
    onChanged();
  });

  function nameOf(entry: LibraryEntry) {
    if (shelf === "experiments") return <a href={`#experiment=${entry.UUID}`}>{entry.name}</a>;
    if (!picksTraces) return <b>{entry.name}</b>;
    const others = ticked.filter(({ UUID }) => UUID !== entry.UUID);
    return (
      <>
        <input type="checkbox" aria-label={`Choose ${entry.name}`} checked={others.length < ticked.length} onChange={(event) => setTicked(event.currentTarget.checked ? [...others, entry] : others)} />
        <button type="button" class="link" onClick={() => openTraces([entry])}>{entry.name}</button>
      </>
    );
  }

  return (
    <>
      <Problem text={action.error} />
      {ticked.length > 0 && <p><button type="button" class="primary" onClick={() => openTraces(ticked)}>Open {plural(ticked.length, "trace")} together</button></p>}
      <table>
        <thead>
          <tr>
            {COLUMNS.map(([key, title]) => (
              <th key={key} aria-sort={key === sort ? (isRising ? "ascending" : "descending") : undefined}>
                <button type="button" class="sort" onClick={() => onWanted({ sort: key, order: (key === sort ? !isRising : key === "name") ? "asc" : "desc" })}>
                  {title}{key === sort && <Icon name={isRising ? "up" : "open"} />}
                </button>
              </th>
            ))}
            {canWrite.value && <th />}
          </tr>
        </thead>
        <tbody>
          {entries.map((entry) => (
            <tr key={entry.UUID}>
              <td>
                <p class="actions">
                  {nameOf(entry)}
                  {entry.state === "failed" && <span class="badge failed">failed</span>}
                  {(entry.traces ?? 1) > 1 && <span class="muted">{plural(entry.traces ?? 0, "trace")}</span>}
                  {entry.tags.map((tag) => <button key={tag} type="button" class="tag" onClick={() => onTag(tag)}>{tag}</button>)}
                </p>
                {[entry.error, entry.note || entry.path].map((text, i) => text && <p key={i} class={i ? "muted clipped" : "fault clipped"} title={text}>{text}</p>)}
              </td>
              <td><span class="muted">{entry.owner}</span> {entry.added && dates.format(new Date(entry.added))}</td>
              <td>{entry.size !== null && formatBytes(entry.size)}</td>
              <td>{!!entry.duration && formatDuration(entry.duration, 1)}</td>
              <td>{entry.events !== null && formatNumber(entry.events)}</td>
              {canWrite.value && (
                <td>
                  <IconButton icon="edit" label={`Tags and note of ${entry.name}`} onClick={() => setEdited(entry)} />
                  <IconButton icon="trash" label={`Remove ${entry.name}`} onClick={() => remove(entry)} />
                </td>
              )}
            </tr>
          ))}
        </tbody>
      </table>
      {edited && <Describe shelf={shelf} entry={edited} onClose={() => [setEdited(undefined), onChanged()]} />}
    </>
  );
}
