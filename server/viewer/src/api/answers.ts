// The schemas of the routes that Tracewell adds to the protocol, as far as the viewer reads them.
import type { Origin, Place, Range } from "./types";

export interface Finding extends Omit<Place, "name">, Range {
  title: string;
  call?: string;
  rank?: number;
  cost: number | bigint;
  count: number;
  inferred: boolean;
}

export interface LinkEnd extends Origin {
  tid?: number | string | null;
  ts: bigint;
  entry?: number;
  call?: number | bigint | null;
  name?: string | null;
}

export interface Link {
  kind: string;
  name?: string | null;
  from: LinkEnd;
  to: LinkEnd;
}

export interface Links {
  incoming: Link[];
  outgoing: Link[];
  truncated: boolean;
}

export type SqlValue = string | number | bigint | null;

export interface SqlResult {
  columns: string[];
  rows: SqlValue[][];
  truncated: boolean;
}

export interface FileListing {
  path?: string;
  truncated?: boolean;
  entries: { name: string; path: string; type: "file" | "folder"; size?: number }[];
}

export interface SlowCall extends Place, Range {
  count: number;
  usual?: bigint;
  thread?: string;
}

export interface Call extends Place, Range {
  id: number | bigint;
  entry: number;
}

export interface Family {
  call: Call;
  self?: bigint;
  caller?: Call;
  callees: { count: number; total: bigint; longest: Call }[];
  truncated: boolean;
}

export interface Match extends Range {
  entryId: number;
  name: string;
  elementType: "STATE" | "ANNOTATION";
}

export interface Matches {
  count: number;
  lowIndex: number;
  matches: Match[];
}

export interface MatchingLines {
  count: number;
  indexes: number[];
  nextIndex?: number;
}

export interface SqlTable {
  name: string;
  description: string;
  columns: { name: string; type: string; unit?: string; description: string }[];
}

export interface Script {
  source?: string;
  /** JSON. */
  arguments?: string;
  timeout_ms?: number;
  trace?: string;
  status: "unstarted" | "running" | "done" | "failed";
  error?: string;
}
