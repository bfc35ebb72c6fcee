// The page while an experiment is open.
import { signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import type { Experiment } from "../api/types";
import { Dialog } from "../dialogs/Dialog";
import { Views } from "../dialogs/Views";
import { BookmarkDialog } from "../inspector/Bookmarks";
import { Inspector } from "../inspector/Inspector";
import { useLoad } from "../lib/load";
import { Facts } from "../lib/widgets";
import { Dock } from "../panels/Dock";
import { canWrite } from "../state/access";
import { dialog } from "../state/page";
import { SessionContext, type Session } from "../state/session";
import { isShortcut, listenForMotion } from "../timeline/keys";
import { Timeline } from "../timeline/Timeline";

/** A narrower window starts without the side panel. */
const ROOMY_WIDTH = 900;

export const showsInspector = signal(innerWidth >= ROOMY_WIDTH);

function onKey(session: Session, event: KeyboardEvent) {
  if (!isShortcut(event)) return;
  if (event.key === "Escape") {
    if (session.viewport.selection.value ?? session.picked.value) session.select(undefined);
    else session.question.value = undefined;
  } else if (event.key === "v" || (event.key === "b" && canWrite.value && session.hasTimes)) {
    event.preventDefault();
    dialog.value = event.key === "v" ? "views" : "bookmark";
  } else if (event.key === "/") {
    event.preventDefault();
    const searches = [".page:not([inert])", ".timeline"].flatMap((place) => [...document.querySelectorAll<HTMLElement>(`${place} [role=search] input`)]);
    (document.activeElement?.closest(".view")?.querySelector<HTMLElement>("[role=search] input") ?? searches.at(-1))?.focus();
  }
}

function About({ experiment }: { experiment: Experiment }) {
  return (
    <Dialog title={experiment.name} onClose={() => (dialog.value = undefined)}>
      {experiment.traces.map(({ UUID, name, path, properties }) => (
        <section key={UUID}><h2>{name}</h2><Facts facts={[["path", path], ...Object.entries(properties)]} /></section>
      ))}
    </Dialog>
  );
}

export function Workspace({ session }: { session: Session }) {
  useEffect(() => {
    const control = new AbortController();
    listenForMotion(session.viewport, control.signal);
    addEventListener("keydown", (event) => onKey(session, event), { signal: control.signal });
    return () => control.abort();
  }, [session]);
  useLoad(() => session.refreshBookmarks(), [session]);
  return (
    <SessionContext.Provider value={session}>
      <div class="workspace">
        <main>{session.showsTimeline && <Timeline />}<Dock /></main>
        {showsInspector.value && <Inspector />}
      </div>
      {dialog.value === "views" && <Views />}
      {dialog.value === "bookmark" && <BookmarkDialog onClose={() => (dialog.value = undefined)} />}
      {dialog.value === "trace" && <About experiment={session.experiment} />}
    </SessionContext.Provider>
  );
}
