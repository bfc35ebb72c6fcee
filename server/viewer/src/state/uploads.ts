// Uploading files and folders. The page stays as it is until they can be opened.
import { signal } from "@preact/signals";
import { addExperiment, removeExperiment, upload } from "../api/traces";
import type { Experiment, Trace } from "../api/types";
import type { Parcel } from "../lib/files";
import { formatBytes, messageOf, plural } from "../lib/format";
import { dialog, failuresOf, indexed, openExperiment } from "./page";

export interface Uploads {
  /** Undefined once they are over, when only the failures are left to read. */
  progress?: { title: string; text: string; fraction: number };
  failures: string[];
  opened?: number;
  cancel: () => void;
}

export const uploads = signal<Uploads | undefined>(undefined);

export function indexingProgress({ name, traces, nbEvents }: Experiment): NonNullable<Uploads["progress"]> {
  const percent = traces.reduce((sum, { properties }) => sum + parseFloat(properties.progress ?? "100"), 0) / traces.length;
  return { title: `Indexing ${name}`, text: `${plural(nbEvents, "event")} so far`, fraction: percent / 100 };
}

type Report = (progress: Uploads["progress"]) => void;

/** An archive or a folder may hold several traces. */
async function send(parcels: Parcel[], failures: string[], report: Report, signal: AbortSignal): Promise<Experiment | undefined> {
  const sent: (Trace[] | Experiment)[] = [];
  for (const { name, body } of parcels) {
    const onProgress = (bytes: number) => report({ title: `Uploading ${name}`, text: `${formatBytes(bytes)} of ${formatBytes(body.size)}`, fraction: bytes / body.size });
    onProgress(0);
    await upload(name, body, parcels.length === 1, onProgress, signal)
      .then((made) => sent.push(made), (error) => failures.push(`${name}: ${messageOf(error)}`));
    signal.throwIfAborted();
  }
  const [first] = sent;
  return Array.isArray(first) ? addExperiment(sent.flat()) : first;
}

async function withoutFailures(made: Experiment, failures: string[], report: Report, signal: AbortSignal): Promise<Experiment | undefined> {
  const experiment = await indexed(made.UUID, signal, (each) => report(indexingProgress(each)));
  const failed = failuresOf(experiment);
  const good = experiment.traces.filter((trace) => !failed.includes(trace));
  failures.push(...failed.map(({ name, properties }) => `${name}: ${properties.error}`));
  if (!failed.length || !good.length) return good.length ? experiment : undefined;
  const rest = await addExperiment(good);
  await removeExperiment(experiment.UUID, false);
  return rest;
}

/** Those that can be read become one experiment. */
export function openFiles(found: Parcel[] | Promise<Parcel[]>): void {
  const control = new AbortController();
  const failures: string[] = [];
  const cancel = () => {
    control.abort();
    uploads.value = undefined;
  };
  const report: Report = (progress) => control.signal.aborted || (uploads.value = { progress, failures, cancel });

  async function open() {
    const made = await send(await found, failures, report, control.signal);
    const experiment = made && (await withoutFailures(made, failures, report, control.signal));
    control.signal.throwIfAborted();
    if (experiment) openExperiment(experiment.UUID);
    return experiment?.traces.length;
  }

  uploads.peek()?.cancel();
  dialog.value = undefined;
  void open().catch((error) => void failures.push(messageOf(error))).then((opened) => {
    if (!control.signal.aborted) uploads.value = failures.length ? { failures, opened, cancel } : undefined;
  });
}
