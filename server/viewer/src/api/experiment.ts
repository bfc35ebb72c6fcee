// The routes under /experiments/{uuid}.
import type { Family, Finding, Links, Matches, MatchingLines, Script, SlowCall, SqlResult, SqlTable } from "./answers";
import { query, request, send } from "./http";
import type {
  Annotation, Arrow, Bookmark, CallGraph, Column, ConfigurationType, Experiment, Explanation, Lines, Output, Series, StateRow, Style, Tree,
} from "./types";

const ROUTES: Record<Output["type"], string> = {
  TIME_GRAPH: "timeGraph",
  GANTT_CHART: "timeGraph",
  TREE_TIME_XY: "XY",
  TREE_GENERIC_XY: "genericXY",
  DATA_TREE: "data",
  TABLE: "table",
  NONE: "data",
};

type Query<T> = (parameters: object, signal?: AbortSignal) => Promise<T>;

const route = <T>(path: string): Query<T> => (parameters, signal) => query<T>(path, parameters, signal);

function outputApi(experiment: string, output: Output) {
  const own = `${experiment}/outputs/${encodeURIComponent(output.id)}`;
  const data = `${experiment}/outputs/${ROUTES[output.type]}/${encodeURIComponent(output.id)}`;
  return {
    tree: route<Tree>(`${data}/tree`),
    states: route<{ rows: StateRow[] }>(`${data}/states`),
    arrows: route<Arrow[]>(`${data}/arrows`),
    tooltip: route<Record<string, string>>(`${data}/tooltip`),
    search: route<Matches>(`${data}/search`),
    series: route<{ series: Series[] }>(`${data}/xy`),
    columns: route<Column[]>(`${data}/columns`),
    lines: route<Lines>(`${data}/lines`),
    matches: route<MatchingLines>(`${data}/matches`),
    export: (parameters: object) => send("POST", `${data}/export`, { parameters }),
    styles: route<{ styles: Record<string, Style> }>(`${own}/style`),
    annotations: route<{ annotations: Record<string, Annotation[]> }>(`${own}/annotations`),
    configTypes: (signal: AbortSignal) => request<ConfigurationType[]>("GET", `${own}/configTypes`, undefined, signal),
    derive: (name: string, sourceTypeId: string, parameters: object) =>
      request<Output>("POST", own, { name, sourceTypeId, parameters }),
    script: (signal?: AbortSignal) => request<Script>("GET", `${own}/script`, undefined, signal),
    promote: (replaces: string) => request<unknown>("POST", `${own}/promote`, { parameters: { replaces } }),
    stop: () => request<unknown>("POST", `${own}/stop`, {}),
    remove: () =>
      request<Output>("DELETE", `${experiment}/outputs/${encodeURIComponent(output.parentId ?? "")}/${encodeURIComponent(output.id)}`),
  };
}

export function experimentApi(uuid: string) {
  const path = `/experiments/${encodeURIComponent(uuid)}`;
  return {
    describe: (signal?: AbortSignal) => request<Experiment>("GET", path, undefined, signal),
    outputs: (signal?: AbortSignal) => request<Output[]>("GET", `${path}/outputs`, undefined, signal),
    markerSets: (signal?: AbortSignal) =>
      request<{ model: { id: string; name: string }[] }>("GET", `${path}/outputs/markerSets`, undefined, signal),
    output: (output: Output) => outputApi(path, output),
    callGraph: route<CallGraph>(`${path}/callgraph`),
    explain: route<Explanation>(`${path}/explain`),
    findings: route<{ findings: Finding[]; truncated: boolean }>(`${path}/findings`),
    slowCalls: route<{ calls: SlowCall[] }>(`${path}/slow_calls`),
    call: route<Family>(`${path}/call`),
    links: route<Links>(`${path}/links`),
    sql: route<SqlResult>(`${path}/sql`),
    tables: (signal: AbortSignal) => request<SqlTable[]>("GET", `${path}/tables`, undefined, signal),
    export: (parameters: object) => send("POST", `${path}/export`, { parameters }),
    bookmarks: {
      list: () => request<Bookmark[]>("GET", `${path}/bookmarks`),
      save: ({ uuid, ...parameters }: Bookmark) => request<Bookmark>(uuid ? "PUT" : "POST", `${path}/bookmarks${uuid && `/${uuid}`}`, { parameters }),
      remove: ({ uuid }: Bookmark) => request<Bookmark>("DELETE", `${path}/bookmarks/${uuid}`),
    },
  };
}

export type ExperimentApi = ReturnType<typeof experimentApi>;
export type OutputApi = ReturnType<typeof outputApi>;
