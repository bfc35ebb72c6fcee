// All that the page holds about the open experiment.
import { batch, computed, signal } from "@preact/signals";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { ExperimentApi } from "../api/experiment";
import type { Annotation, Arrow, Bookmark, Entry, Experiment, Explanation, Measure, Output, Range, State } from "../api/types";
import type { Loaded } from "../lib/load";
import { rangeOf } from "../lib/range";
import { Draft } from "./draft";
import { isOnTimeline } from "./outputs";
import { questionFor, threadsOn, type Question, type Subject, type Target } from "./places";
import { Settings } from "./settings";
import { Viewport } from "./viewport";

/** Something that is one click away from the selection. */
export interface Relative {
  name: string;
  figure?: string;
  note?: string;
  visit: () => unknown;
}

export interface Relatives {
  groups: [title: string, members: Relative[]][];
  facts?: [string, string][];
  arrows?: Arrow[];
  isTruncated?: boolean;
}

/** A state or an instant that was clicked, or the row on which a range was dragged. */
export interface Picked {
  view: string;
  isTime: boolean;
  measure: Measure;
  entry: Entry;
  rowName: string;
  trace?: string;
  place?: number;
  state?: State;
  instant?: Annotation;
  step?: bigint;
  title?: string;
  details?: (signal: AbortSignal) => Promise<Record<string, string>>;
  relatives?: (signal: AbortSignal) => Promise<Relatives>;
}

export interface ScriptDraft {
  name: string;
  source: string;
  arguments: string;
  /** The id of the script that it was loaded from or last ran as, and so may replace. */
  script?: string;
}

export class Session {
  readonly viewport: Viewport;
  readonly outputs;
  /** The ids of the open outputs, in order. */
  readonly views = signal<string[]>([]);
  /** The view that was last asked for. Each new object brings it into sight. */
  readonly wanted = signal<{ id: string } | undefined>(undefined);
  /** A built-in panel or an output's id; undefined while the panels are folded away. */
  readonly tab = signal<string | undefined>(undefined);
  readonly settings = new Settings();
  readonly picked = signal<Picked | undefined>(undefined);
  readonly relatives = signal<Loaded<Relatives>>({ busy: false });
  readonly target = signal<Target | undefined>(undefined);
  /** How often a link has been read into it. */
  readonly restorations = signal(0);
  readonly markerSet = signal("");
  readonly bookmarks = signal<Bookmark[]>([]);
  /** The `trace_id` that the waterfall is narrowed to, or "". */
  readonly request = signal("");

  readonly question = signal<Question | undefined>(undefined);
  readonly explanation = signal<Loaded<Explanation>>({ busy: false });
  readonly showsOnlyPath = signal(true);
  /** The threads that time graphs are narrowed to, if they are. */
  readonly pathThreads = computed(() => {
    const { data } = this.explanation.value;
    return data && this.showsOnlyPath.value ? threadsOn(data) : undefined;
  });

  readonly flame = signal({ baseline: "", groupBy: "all", inverted: false, measure: "", mergesNumbered: false });
  readonly sql: Draft<string>;
  readonly script: Draft<ScriptDraft>;

  /** Called before a jump, so that the browser's Back can undo it. */
  leave = (): void => undefined;

  constructor(readonly api: ExperimentApi, readonly experiment: Experiment, outputs: Output[]) {
    this.viewport = new Viewport(experiment, true);
    this.outputs = signal(outputs);
    this.sql = new Draft(`sql.${experiment.UUID}`);
    this.script = new Draft(`script.${experiment.UUID}`);
  }

  /** A profile may have all its samples at one instant. */
  get hasTimes(): boolean {
    return this.experiment.traces.some(({ start, end }) => end > start);
  }

  get showsTimeline(): boolean {
    return this.hasTimes || !this.tab.value || this.openOutputs.some(isOnTimeline);
  }

  /** Whether the timeline has only its ruler and folded views, and so leaves its room to the open tab. */
  get isTimelineBare(): boolean {
    return !this.question.value && this.openOutputs.filter(isOnTimeline).every(({ id }) => this.settings.get(id, "folded"));
  }

  get openOutputs(): Output[] {
    return this.views.value.flatMap((id) => this.outputs.value.find((output) => output.id === id) ?? []);
  }

  open(output: Output): void {
    if (output.type === "NONE") return;
    const open = this.views.value;
    batch(() => {
      if (!open.includes(output.id)) this.views.value = isOnTimeline(output) ? [output.id, ...open] : [...open, output.id];
      if (!isOnTimeline(output)) this.tab.value = output.id;
      this.settings.set(output.id, "folded", "");
      this.wanted.value = { id: output.id };
    });
  }

  close(id: string): void {
    this.views.value = this.views.value.filter((each) => each !== id);
    if (this.tab.value === id) this.tab.value = undefined;
    if (this.picked.value?.view === id) this.picked.value = undefined;
  }

  async refreshOutputs(): Promise<void> {
    this.outputs.value = await this.api.outputs();
  }

  async refreshBookmarks(): Promise<void> {
    this.bookmarks.value = await this.api.bookmarks.list();
  }

  select(range: Range | undefined, picked?: Picked): void {
    batch(() => {
      this.viewport.selection.value = range && rangeOf(range);
      this.picked.value = picked;
      this.target.value = undefined;
    });
  }

  /** Selects a range, zooms to it, and scrolls to its row. */
  visit(range: Range, target?: Target): void {
    this.leave();
    batch(() => {
      this.select(range);
      this.viewport.frame(range);
      this.reveal(target);
    });
  }

  /** The same, but it keeps the zoom if the range can be seen at it. */
  approach(range: Range, target: Target): void {
    this.leave();
    batch(() => {
      this.select(range);
      this.viewport.approach(range);
      this.reveal(target);
    });
  }

  reveal(target: Target | undefined): void {
    if (target?.trace_id) this.request.value = target.trace_id;
    this.target.value = target;
  }

  ask(question: Question): void {
    this.leave();
    batch(() => {
      this.question.value = question;
      this.showsOnlyPath.value = true;
      if (question.trace_id) this.request.value = question.trace_id;
      this.viewport.frame(question);
    });
  }

  /** Visits a subject, and asks why it took so long if that can be asked. */
  investigate(subject: Subject, range: Range, name?: string): void {
    batch(() => {
      this.visit(range, { ...subject, at: range.start, until: range.end, name });
      this.question.value = questionFor(subject, range);
      this.showsOnlyPath.value = true;
    });
  }
}

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error("No experiment is open");
  return session;
}
