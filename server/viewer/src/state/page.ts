// Which experiment the page shows, and the way there: the library, indexing, or an error.
import { effect, signal } from "@preact/signals";
import { experimentApi } from "../api/experiment";
import { hasStatus, pause } from "../api/http";
import { launchedExperiment } from "../api/library";
import type { Experiment } from "../api/types";
import { messageOf } from "../lib/format";
import { answerQuestions, findRelatives } from "./explain";
import { currentLink, readLink, writeLink } from "./link";
import { openOnActivity } from "./opening";
import { Session } from "./session";

export type Page =
  | { kind: "starting" }
  | { kind: "library"; error?: string }
  | { kind: "indexing"; experiment: Experiment }
  | { kind: "open"; session: Session };

export const page = signal<Page>({ kind: "starting" });
export const dialog = signal<"open" | "views" | "help" | "trace" | "bookmark" | undefined>(undefined);

/** Browsers limit how often the address may change. */
const LINK_DELAY_MS = 200;
/** Jumps closer than this, as from a held key, are one step back. */
const JUMP_MS = 400;
/** The state of the history's entries that this page wrote. */
const OWN = "tracewell";

let current = new AbortController();

/** Brings the address up to date at once. */
function saveLink() {
  const now = page.peek();
  if (now.kind === "open") history.replaceState(OWN, "", writeLink(now.session));
}

function keepLink(session: Session): () => void {
  let lastJump = -Infinity;
  session.leave = () => {
    if (performance.now() - lastJump > JUMP_MS) {
      saveLink();
      history.pushState(OWN, "", location.hash);
    }
    lastJump = performance.now();
  };
  return effect(() => {
    const link = writeLink(session);
    const { hash } = location;
    // Unless the user has gone elsewhere meanwhile.
    const timer = setTimeout(() => location.hash === hash && history.replaceState(OWN, "", link), LINK_DELAY_MS);
    return () => clearTimeout(timer);
  });
}

export const failuresOf = ({ traces }: Experiment) => traces.filter(({ properties }) => properties.error);

export async function indexed(uuid: string, signal: AbortSignal, report: (experiment: Experiment) => void): Promise<Experiment> {
  for (;;) {
    const experiment = await experimentApi(uuid).describe(signal).catch((error) => {
      throw hasStatus(error, 404) ? new Error("This server does not have the experiment that the link names. It was deleted, or the link is for another server.") : error;
    });
    if (experiment.indexingStatus !== "RUNNING") return experiment;
    report(experiment);
    await pause(signal);
  }
}

async function follow(link: URLSearchParams, signal: AbortSignal): Promise<void> {
  const uuid = link.get("experiment") ?? (link.has("library") ? undefined : await launchedExperiment(signal));
  if (!uuid) {
    document.title = "Tracewell";
    page.value = { kind: "library" };
    return;
  }
  const experiment = await indexed(uuid, signal, (each) => (page.value = { kind: "indexing", experiment: each }));
  const failures = failuresOf(experiment);
  if (failures.length) throw new Error(failures.map(({ name, properties }) => `${name}: ${properties.error}`).join("\n"));

  const api = experimentApi(uuid);
  const session = new Session(api, experiment, await api.outputs(signal));
  readLink(session, link, history.state === OWN);
  // Where this fails, the whole trace is as good a start.
  if (!["view", "range", "select", "why", "request"].some((name) => link.has(name))) await openOnActivity(session, signal).catch(() => undefined);
  signal.throwIfAborted();
  for (const stop of [answerQuestions(session), findRelatives(session), keepLink(session)]) signal.addEventListener("abort", stop);
  document.title = `${experiment.name} – Tracewell`;
  page.value = { kind: "open", session };
}

function followAfresh() {
  current.abort();
  const { signal } = (current = new AbortController());
  dialog.value = undefined;
  follow(currentLink(), signal).catch((error) => {
    if (!signal.aborted) page.value = { kind: "library", error: messageOf(error) };
  });
}

/** Shows what the address says. Within one experiment, results and loaded views stay. */
export function followAddress(): void {
  const now = page.peek();
  const link = currentLink();
  const isSame = now.kind === "open" && !current.signal.aborted && now.session.experiment.UUID === link.get("experiment");
  if (isSame && link.has("view")) readLink(now.session, link, history.state === OWN);
  else followAfresh();
}

/** After a change that moves the experiment's times. */
export function reopen(): void {
  saveLink();
  followAfresh();
}

function goTo(hash: string) {
  saveLink();
  history.pushState(null, "", hash);
  followAfresh();
}

export const openExperiment = (uuid: string): void => goTo(`#experiment=${uuid}`);
export const openLibrary = (): void => goTo("#library");
