import type { Annotation, Arrow, State, StateRow, Style, Tree, Window } from "../api/types";

export type Styles = Record<string, Style>;

/** Where a time graph gets its rows: from an output, or from an answer that the page holds. */
export interface Source {
  id: string;
  /** Whether the room between two states is activity too short to show, rather than idle time. */
  leavesHoles: boolean;
  load(signal: AbortSignal): Promise<{ tree: Tree; styles: Styles }>;
  /** States that do not match `search` are tagged DIMMED. A thorough search also looks into holes. */
  states(window: Window, ids: number[], search: string, isThorough: boolean, signal?: AbortSignal): Promise<StateRow[]>;
  arrows(window: Window, signal: AbortSignal): Promise<Arrow[]>;
  annotations(window: Window, ids: number[], signal: AbortSignal): Promise<Annotation[]>;
  details(id: number, at: State | Annotation, signal: AbortSignal): Promise<Record<string, string>>;
}

/** Details as facts. They tend to begin with the state's label, which is the title already. */
export const factsOf = (details: Record<string, string> | undefined, title: string | undefined): [string, string][] =>
  Object.entries(details ?? {}).filter(([, value], i) => i > 0 || value !== title);

export const DIMMED = 1;

export const isDimmed = (state: State): boolean => !!((state.tags ?? 0) & DIMMED);
