// Finding, uploading and opening traces.
import { API, ApiError, hasStatus, refusal, request } from "./http";
import { decode } from "./json";
import { authorization } from "./token";
import type { Experiment, FileListing, Trace } from "./types";

const NAME_TRIES = 100;

export const listExperiments = (signal?: AbortSignal) => request<Experiment[]>("GET", "/experiments", undefined, signal);

/** Without a folder, the trace roots. */
export const listFiles = (folder: string | undefined, signal?: AbortSignal) =>
  request<FileListing>("GET", folder ? `/files?path=${encodeURIComponent(folder)}` : "/files", undefined, signal);

export const addTrace = (uri: string) => request<Trace>("POST", "/traces", { parameters: { uri } });

/** Tries `name`, and while that is taken by something else, `name(1)`, `name(2)`... */
async function underFreeName<T>(name: string, make: (name: string) => Promise<T>): Promise<T> {
  for (let tries = 0; ; tries++) {
    try {
      return await make(tries ? `${name}(${tries})` : name);
    } catch (error) {
      if (!hasStatus(error, 409) || tries === NAME_TRIES) throw error;
    }
  }
}

export function addExperiment(traces: Trace[], wanted = traces.map((trace) => trace.name).join(" + ")): Promise<Experiment> {
  return underFreeName(wanted.slice(0, 200), (name) =>
    request<Experiment>("POST", "/experiments", { parameters: { name, traces: traces.map((trace) => trace.UUID) } }));
}

export function upload(file: File, onProgress: (sentBytes: number) => void, signal: AbortSignal): Promise<Trace> {
  // fetch() cannot tell how much it has sent.
  return underFreeName(file.name, (name) => new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open("PUT", `${API}/uploads/${encodeURIComponent(name)}`);
    for (const [header, value] of Object.entries(authorization())) call.setRequestHeader(header, value);
    call.upload.onprogress = (event) => onProgress(event.loaded);
    // A server that refuses a large body hangs up, and browsers then hide its answer.
    call.onerror = () => reject(new ApiError(0, "The upload was cut off. The server is gone, or refused the file: for its size, its name, or the token's role."));
    call.onabort = () => reject(new ApiError(0, "The upload was cancelled"));
    call.onload = () => {
      if (call.status === 200) resolve(decode(call.responseText) as Trace);
      else reject(refusal(call.status, call.responseText));
    };
    signal.addEventListener("abort", () => call.abort());
    call.send(file);
  }));
}
