// The routes under /library. None of them opens a trace.
import { request } from "./http";

export type Shelf = "experiments" | "traces";

export interface LibraryEntry {
  UUID: string;
  name: string;
  added: string | null;
  owner: string | null;
  size: number | null;
  duration: bigint | null;
  events: number | null;
  state: "new" | "indexed" | "failed";
  error: string | null;
  tags: string[];
  note: string;
  /** Of an experiment. */
  traces?: number;
  /** Of a trace. */
  path?: string;
}

type Listing = { total: bigint; launched?: string | null } & Partial<Record<Shelf, LibraryEntry[]>>;

export async function searchLibrary(shelf: Shelf, wanted: Record<string, string>, signal: AbortSignal) {
  const query = new URLSearchParams(Object.entries(wanted).filter(([, value]) => value)).toString().replaceAll("+", "%20");
  const listing = await request<Listing>("GET", `/library/${shelf}?${query}`, undefined, signal);
  return { total: Number(listing.total), entries: listing[shelf] ?? [], launched: listing.launched };
}

/** The experiment on the daemon's command line, if it has one. */
export const launchedExperiment = async (signal: AbortSignal) => (await searchLibrary("experiments", { limit: "1" }, signal)).launched;

export const listExperiments = async (signal: AbortSignal) => (await searchLibrary("experiments", { limit: "1000" }, signal)).entries;

export const listTags = (signal: AbortSignal) => request<{ name: string; traces: number }[]>("GET", "/library/tags", undefined, signal);

export const describeEntry = (shelf: Shelf, uuid: string, parameters: { add_tags: string[]; remove_tags: string[]; note: string }) =>
  request<LibraryEntry>("PATCH", `/library/${shelf}/${uuid}`, { parameters });
