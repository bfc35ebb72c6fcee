import type { Matches } from "../api/answers";
import type { Annotation, Arrow, State, StateRow, Style, Tree, Window } from "../api/types";

export type Styles = Record<string, Style>;

export interface Query {
  text: string;
  syntax: "text" | "regex" | "filter";
  isCaseSensitive: boolean;
}

/** Which matches to list: up to `most`, from a time or else from an end. */
export interface Page {
  from?: bigint;
  isBackward: boolean;
  most: number;
}

/** `share` is the part of a flame graph that lies in the matches. */
export type Found = Matches & { share?: number };

/** Where a time graph gets its rows: from an output, or from an answer that the page holds. */
export interface Source {
  id: string;
  /** Whether the room between two states is activity too short to show, rather than idle time. */
  leavesHoles: boolean;
  /** What its states are, where that tells how to find their callers and callees. */
  holds?: "calls" | "spans" | "paths";
  load(signal: AbortSignal): Promise<{ tree: Tree; styles: Styles }>;
  /** States that do not pass `filter` are tagged DIMMED. */
  states(window: Window, ids: number[], filter: string, signal?: AbortSignal): Promise<StateRow[]>;
  search(query: Query, ids: number[], page: Page, signal?: AbortSignal): Promise<Found>;
  arrows(window: Window, signal: AbortSignal): Promise<Arrow[]>;
  annotations(window: Window, ids: number[], signal?: AbortSignal): Promise<Annotation[]>;
  details(id: number, at: State | Annotation, signal: AbortSignal): Promise<Record<string, string>>;
}

/** Details as facts. They tend to begin with the state's label, which is the title already. */
export const factsOf = (details: Record<string, string> | undefined, title: string | undefined): [string, string][] =>
  Object.entries(details ?? {}).filter(([, value], i) => i > 0 || value !== title);

export const DIMMED = 1;

export type Matcher = (name: string) => boolean;

/** Throws if the regular expression is invalid. */
export function matcherOf({ text, syntax, isCaseSensitive }: Query): Matcher {
  const pattern = new RegExp(syntax === "regex" ? text : escapePattern(text), isCaseSensitive ? "s" : "si");
  return (name) => !!name && pattern.test(name);
}

export const escapePattern = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** As the server's search has it: the label, or else the style's key. A counter's value is no name. */
export const nameOfState = ({ label, style }: Pick<State, "label" | "style">): string =>
  style?.values.height !== undefined ? "" : label || (/^\d/.test(style?.parentKey ?? "") ? "" : (style?.parentKey ?? ""));

export const isDimmed = (state: State, matcher: Matcher | undefined): boolean =>
  !!((state.tags ?? 0) & DIMMED) || (!!matcher && !matcher(nameOfState(state)));
