// Finding, uploading, opening and removing traces.
import type { FileListing } from "./answers";
import { API, ApiError, hasStatus, refusal, request } from "./http";
import { decode } from "./json";
import { authorization } from "./token";
import type { Experiment, Trace } from "./types";

const MAX_NAME = 200;

/** Without a folder, the trace roots. */
export const listFiles = (folder: string | undefined, signal?: AbortSignal) =>
  request<FileListing>("GET", folder ? `/files?path=${encodeURIComponent(folder)}` : "/files", undefined, signal);

const postExperiment = (parameters: object) => request<Experiment>("POST", "/experiments", { parameters: { ...parameters, if_taken: "rename" } });

/** A trace, or a folder or archive of them. */
export const addPath = (path: string) => postExperiment({ paths: [path] });

export function addExperiment(given: Pick<Trace, "UUID" | "name">[]): Promise<Experiment> {
  const traces = new Map(given.map(({ UUID, name }) => [UUID, name]));
  return postExperiment({ name: [...traces.values()].join(" + ").slice(0, MAX_NAME), traces: [...traces.keys()] });
}

/** To purge is to remove the traces and uploads that only it uses, too. */
export const removeExperiment = (uuid: string, purges: boolean) => request<Experiment>("DELETE", `/experiments/${uuid}?purge=${purges}`);

export async function removeTrace({ UUID, path }: Pick<Trace, "UUID" | "path">): Promise<unknown> {
  const stored = (await request<{ name: string; path: string }[]>("GET", "/uploads")).find((each) => each.path === path);
  return request("DELETE", stored ? `/uploads/${encodeURIComponent(stored.name)}` : `/traces/${UUID}`).catch((error) => {
    throw hasStatus(error, 409) ? new Error("An experiment still has this trace. Remove that first.") : error;
  });
}

/** The answer is all the traces in it, or with `opens` an experiment of those. */
export function upload(name: string, body: Blob, opens: boolean, onProgress: (sentBytes: number) => void, signal: AbortSignal): Promise<Trace[] | Experiment> {
  // fetch() cannot tell how much it has sent.
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open("PUT", `${API}/uploads/${encodeURIComponent(name)}?if_taken=rename&${opens ? "open" : "all"}=true`);
    for (const [header, value] of Object.entries(authorization())) call.setRequestHeader(header, value);
    call.upload.onprogress = (event) => onProgress(event.loaded);
    // A server that refuses a large body hangs up, and browsers then hide its answer.
    call.onerror = () => reject(new ApiError(0, "The upload was cut off. The server is gone, or refused the file: for its size, its name, or the token's role."));
    call.onabort = () => reject(new ApiError(0, "The upload was cancelled"));
    call.onload = () => {
      if (call.status === 200) resolve(decode(call.responseText) as Trace[] | Experiment);
      else reject(refusal(call.status, call.responseText));
    };
    signal.addEventListener("abort", () => call.abort());
    call.send(body);
  });
}
