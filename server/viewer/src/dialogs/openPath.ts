// Opening a path on the server: a trace, or a folder of separate traces, such as a job's ranks.
import { hasStatus } from "../api/http";
import { addExperiment, addTrace, listFiles } from "../api/traces";
import type { Experiment, Trace } from "../api/types";
import { messageOf, plural } from "../lib/format";

const NO_KNOWN_TRACE = 501;

/** `refusal` is why the folder is no trace itself, which says best why a path is of no use. */
async function addFolder(folder: string, refusal: unknown): Promise<Experiment | undefined> {
  const listing = await listFiles(folder).catch((error) => {
    const isFolder = messageOf(refusal).includes("is a folder");
    throw isFolder && hasStatus(error, 403) ? new Error(`${messageOf(refusal)}. Drop its files here together, or start the server with a --trace-root above it.`) : refusal;
  });
  if (listing.truncated) throw new Error("This folder has too many files to open them all.");
  const traces: Trace[] = [];
  const failures: string[] = [];
  const entries = listing.entries.filter(({ name }) => !name.startsWith(".")).sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  for (const { path } of entries) await addTrace(path).then((trace) => traces.push(trace), (error) => failures.push(messageOf(error)));
  if (!traces.length) throw refusal;
  if (failures.length && !confirm(`Open ${plural(traces.length, "trace")}, and leave out ${plural(failures.length, "file")}?\n\n${failures[0]}`)) return undefined;
  return addExperiment(traces, folder.split("/").findLast(Boolean));
}

/** Undefined if the user would rather not leave files out. */
export const addPath = (path: string): Promise<Experiment | undefined> =>
  addTrace(path).then((trace) => addExperiment([trace]), (error) => {
    if (!hasStatus(error, NO_KNOWN_TRACE)) throw error;
    return addFolder(path, error);
  });
