// Which experiment the page shows, and the way there: uploading, indexing, or an error.
import { effect, signal } from "@preact/signals";
import { experimentApi } from "../api/experiment";
import { hasStatus, pause } from "../api/http";
import { addExperiment, listExperiments, upload } from "../api/traces";
import type { Experiment, Trace } from "../api/types";
import { messageOf } from "../lib/format";
import { recall, remember } from "../lib/memory";
import { answerQuestions } from "./explain";
import { currentLink, readLink, writeLink } from "./link";
import { Session } from "./session";

export type Page =
  | { kind: "starting" }
  | { kind: "welcome"; error?: string }
  | { kind: "uploading"; name: string; sent: number; size: number }
  | { kind: "indexing"; experiment: Experiment }
  | { kind: "open"; session: Session };

export const page = signal<Page>({ kind: "starting" });
export const dialog = signal<"open" | "views" | "help" | "trace" | undefined>(undefined);

/** Browsers limit how often the address may change. */
const LINK_DELAY_MS = 200;

let current = new AbortController();

/** Leaves what the page was doing for `task`. */
function begin(task: (signal: AbortSignal) => Promise<void>): void {
  current.abort();
  const { signal } = (current = new AbortController());
  dialog.value = undefined;
  task(signal).catch((error) => {
    if (!signal.aborted) page.value = { kind: "welcome", error: messageOf(error) };
  });
}

function keepLink(session: Session): () => void {
  return effect(() => {
    const link = writeLink(session);
    const { hash } = location;
    // Unless the user has gone elsewhere meanwhile.
    const timer = setTimeout(() => location.hash === hash && history.replaceState(null, "", link), LINK_DELAY_MS);
    return () => clearTimeout(timer);
  });
}

async function indexed(uuid: string, signal: AbortSignal): Promise<Experiment> {
  for (;;) {
    const experiment = await experimentApi(uuid).describe(signal).catch((error) => {
      throw hasStatus(error, 404) ? new Error("This server does not have the experiment that the link names. It was deleted, or the link is for another server.") : error;
    });
    if (experiment.indexingStatus !== "RUNNING") return experiment;
    page.value = { kind: "indexing", experiment };
    await pause(signal);
  }
}

async function defaultExperiment(signal: AbortSignal): Promise<string | undefined> {
  const all = await listExperiments(signal);
  // The traces on the daemon's command line are open before anyone asks for them.
  const open = all.filter((each) => each.indexingStatus !== "CLOSED");
  const candidates = open.length ? open : all;
  return (candidates.find((each) => each.UUID === recall("experiment")) ?? candidates.at(-1))?.UUID;
}

async function follow(link: URLSearchParams, signal: AbortSignal): Promise<void> {
  const uuid = link.get("experiment") ?? (await defaultExperiment(signal));
  if (!uuid) {
    page.value = { kind: "welcome" };
    return;
  }
  const experiment = await indexed(uuid, signal);
  const failures = experiment.traces.flatMap(({ name, properties }) => (properties.error ? [`${name}: ${properties.error}`] : []));
  if (failures.length) throw new Error(failures.join("\n"));

  const api = experimentApi(uuid);
  const session = new Session(api, experiment, await api.outputs(signal));
  signal.throwIfAborted();
  readLink(session, link);
  for (const stop of [answerQuestions(session), keepLink(session)]) signal.addEventListener("abort", stop);
  remember("experiment", uuid);
  document.title = `${experiment.name} – Tracewell`;
  page.value = { kind: "open", session };
}

/** Shows what the address says, from scratch. */
export function followAddress(): void {
  begin((signal) => follow(currentLink(), signal));
}

export function openExperiment(uuid: string): void {
  history.pushState(null, "", `#experiment=${uuid}`);
  followAddress();
}

/** The files become one experiment. */
export function openFiles(files: File[]): void {
  if (!files.length) return;
  begin(async (signal) => {
    const traces: Trace[] = [];
    for (const file of files) {
      const report = (sent: number) => (page.value = { kind: "uploading", name: file.name, sent, size: file.size });
      report(0);
      traces.push(await upload(file, report, signal));
    }
    const { UUID } = await addExperiment(traces);
    if (!signal.aborted) openExperiment(UUID);
  });
}
