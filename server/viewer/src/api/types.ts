// The schemas of openapi.yaml, as far as the viewer reads them. Times are nanoseconds.

export interface Range {
  start: bigint;
  end: bigint;
}

export interface Window extends Range {
  nbTimes: number;
}

export interface Trace extends Range {
  UUID: string;
  name: string;
  path: string;
  properties: Record<string, string>;
}

export interface Experiment extends Range {
  UUID: string;
  name: string;
  nbEvents: number;
  indexingStatus: "RUNNING" | "COMPLETED" | "CLOSED";
  traces: Trace[];
}

export interface Bookmark extends Range {
  uuid: string;
  name: string;
  note?: string;
}

export interface Output {
  id: string;
  name: string;
  description: string;
  type: "TIME_GRAPH" | "GANTT_CHART" | "TREE_TIME_XY" | "TREE_GENERIC_XY" | "DATA_TREE" | "TABLE" | "NONE";
  parentId?: string;
  configuration?: { sourceTypeId: string; parameters: Record<string, unknown> };
  capabilities?: { canCreate: boolean; canDelete: boolean };
}

export interface Schema {
  type?: string | string[];
  description?: string;
  enum?: string[];
  items?: Schema;
  anyOf?: Schema[];
  required?: string[];
  properties?: Record<string, Schema>;
}

export interface ConfigurationType {
  id: string;
  name: string;
  description: string;
  schema: Schema;
}

export interface Entry extends Partial<Range> {
  id: number;
  parentId: number;
  labels: string[];
  hasData: boolean;
  isDefault?: boolean;
  metadata?: Record<string, (string | number | bigint)[]>;
}

export interface Tree {
  headers: { name: string; tooltip: string; dataType?: string }[];
  entries: Entry[];
  autoExpandLevel?: number;
}

export interface Style {
  parentKey?: string;
  values: Record<string, string | number>;
}

export interface State extends Range {
  label?: string;
  style?: Style;
  tags?: number;
  /** Set by the page, on a box that may be drawn narrower than it weighs. */
  weight?: bigint;
  /** Set by the page: its hue in degrees, and what is written on or beside it, in place of those of its label. */
  hue?: number;
  caption?: string;
}

export interface StateRow {
  entryId: number;
  states: State[];
}

export interface Arrow extends Range {
  sourceId: number;
  targetId: number;
}

export interface Annotation {
  time: bigint;
  duration: bigint;
  entryId: number;
  label?: string;
  style?: Style;
}

export interface AxisDescription {
  label: string;
  unit: string;
  dataType: string;
}

export interface Series {
  seriesId: number;
  seriesName: string;
  xValues?: bigint[];
  xRanges?: Range[];
  xCategories?: string[];
  yValues: number[];
  style: Style;
  xValuesDescription: AxisDescription;
  yValuesDescription: AxisDescription;
}

export interface Column {
  id: number;
  name: string;
  description: string;
  type: string;
}

export interface Line {
  index: number;
  tags?: number;
  cells: { content: string }[];
}

export interface Lines {
  size: number;
  lowIndex: number;
  lines: Line[];
}

export interface CallNode {
  id: number;
  parentId: number;
  name: string;
  calls: number;
  total: bigint;
  self: bigint;
  /** These three are parts of the three above. */
  unfinishedCalls: number;
  unfinished: bigint;
  unfinishedSelf: bigint;
  baselineCalls?: number;
  baselineTotal?: bigint;
  baselineUnfinished?: bigint;
}

export interface Measure {
  name: string;
  unit: "ns" | "bytes" | "count";
}

export interface CallGraph {
  measure: string;
  unit: Measure["unit"];
  measures: Measure[];
  nodes: CallNode[];
  warnings?: string[];
}

export const ACTIVITIES = ["running", "runnable", "blocked", "unknown"] as const;
export type Activity = (typeof ACTIVITIES)[number];

export type StepState = Activity | "active" | "idle" | "queued" | "transfer";

/** A distributed span, and its request. */
export interface SpanIds {
  span?: string;
  trace_id?: string;
}

/** Where a path is: on a thread, or with no tid on something else, such as a GPU stream. */
/** `trace_index` is the trace's place in an experiment of several. */
export interface Origin {
  trace: string;
  trace_index?: number;
}

export interface Place extends SpanIds, Origin {
  tid?: number | string;
  name: string;
}

export interface Step extends Place {
  state: StepState;
  link?: string;
  cause?: string;
  device?: string;
  syscall?: string;
  disk?: string;
  futex?: string;
  inferred: boolean;
  calls: string[];
}

export interface Explanation extends Place, Range, Record<Activity, bigint> {
  call?: string;
  notes: string[];
  truncated: boolean;
  path: (Step & Range)[];
  summary: (Step & { total: bigint })[];
}
