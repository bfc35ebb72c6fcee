// Named times with notes. The server keeps them, for everyone who opens the experiment.
import { useState } from "preact/hooks";
import type { Bookmark } from "../api/types";
import { Dialog } from "../dialogs/Dialog";
import { formatDuration, formatTime } from "../lib/format";
import { useAction } from "../lib/load";
import { shortName } from "../lib/names";
import { compare, length } from "../lib/range";
import { IconButton, Problem, submitting } from "../lib/widgets";
import { canWrite } from "../state/access";
import { useSession } from "../state/session";

const MAX_NAME = 100;

/** Without a bookmark, it makes one of the selection. */
export function BookmarkDialog({ bookmark, onClose }: { bookmark?: Bookmark; onClose: () => void }) {
  const session = useSession();
  const { viewport, picked, api } = session;
  const [draft, setDraft] = useState((): Bookmark => bookmark ?? {
    ...(viewport.selection.peek() ?? viewport.range.peek()), uuid: "", name: shortName(picked.peek()?.title ?? "").slice(0, MAX_NAME), note: "",
  });
  const action = useAction();
  const finish = (change: (bookmark: Bookmark) => Promise<unknown>) => action.run(() => change(draft).then(() => session.refreshBookmarks()).then(onClose));
  return (
    <Dialog title={bookmark ? "Bookmark" : "New bookmark"} onClose={onClose}>
      <form class="fields" onSubmit={submitting(() => finish(api.bookmarks.save))}>
        <label>Name<input type="text" required maxLength={MAX_NAME} value={draft.name} onInput={(event) => setDraft({ ...draft, name: event.currentTarget.value })} /></label>
        <label>Note<textarea rows={5} value={draft.note} onInput={(event) => setDraft({ ...draft, note: event.currentTarget.value })} /></label>
        <Problem text={action.error} />
        <p class="actions">
          <button type="submit" class="primary">Save</button>
          {bookmark && <button type="button" onClick={() => finish(api.bookmarks.remove)}>Delete</button>}
        </p>
      </form>
    </Dialog>
  );
}

export function Bookmarks() {
  const session = useSession();
  const [edited, setEdited] = useState<Bookmark>();
  const bookmarks = [...session.bookmarks.value].sort((a, b) => compare(a.start, b.start));
  if (!bookmarks.length) return null;
  return (
    <section aria-label="Bookmarks">
      <h2>Bookmarks</h2>
      {bookmarks.map((bookmark) => (
        <div key={bookmark.uuid} class="bookmark">
          <button type="button" class="item" onClick={() => session.visit(bookmark)}>
            <span class="line"><b>{bookmark.name}</b><span class="muted">{length(bookmark) ? formatDuration(length(bookmark), 1) : formatTime(bookmark.start, 1_000_000n)}</span></span>
            {bookmark.note && <span class="note">{bookmark.note}</span>}
          </button>
          {canWrite.value && <IconButton icon="edit" label={`Edit ${bookmark.name}`} onClick={() => setEdited(bookmark)} />}
        </div>
      ))}
      {edited && <BookmarkDialog bookmark={edited} onClose={() => setEdited(undefined)} />}
    </section>
  );
}
