// All that the page holds about the open experiment.
import { batch, computed, signal } from "@preact/signals";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { ExperimentApi } from "../api/experiment";
import type { Entry, Experiment, Explanation, Measure, Output, Range, State } from "../api/types";
import type { Loaded } from "../lib/load";
import { rangeOf } from "../lib/range";
import { defaultTab, defaultViews, isOnTimeline } from "./outputs";
import { questionFor, threadsOn, type Question, type Subject, type Target } from "./places";
import { Viewport } from "./viewport";

/** A state that was clicked, or the row on which a range was dragged. */
export interface Picked {
  view: string;
  isTime: boolean;
  measure: Measure;
  entry: Entry;
  rowName: string;
  trace?: string;
  state?: State;
  title?: string;
  details?: (signal: AbortSignal) => Promise<Record<string, string>>;
}

export class Session {
  readonly viewport: Viewport;
  readonly outputs;
  /** The ids of the open outputs, in order. */
  readonly views;
  /** A built-in panel or an output's id; undefined while the panels are folded away. */
  readonly tab;
  readonly picked = signal<Picked | undefined>(undefined);
  readonly target = signal<Target | undefined>(undefined);
  readonly markerSet = signal("");

  readonly question = signal<Question | undefined>(undefined);
  readonly explanation = signal<Loaded<Explanation>>({ busy: false });
  readonly showsOnlyPath = signal(true);
  /** The threads that time graphs are narrowed to, if they are. */
  readonly pathThreads = computed(() => {
    const { data } = this.explanation.value;
    return data && this.showsOnlyPath.value ? threadsOn(data) : undefined;
  });
  /** The request that the waterfall is narrowed to, if it is. */
  readonly pathRequest = computed(() => (this.showsOnlyPath.value ? this.question.value?.trace_id : undefined));

  readonly flame = signal({ baseline: "", groupBy: "all", inverted: false, measure: "" });
  readonly sql = signal<string | undefined>(undefined);
  readonly script = signal<string | undefined>(undefined);

  constructor(readonly api: ExperimentApi, readonly experiment: Experiment, outputs: Output[]) {
    this.viewport = new Viewport(experiment, true);
    this.outputs = signal(outputs);
    this.views = signal(this.hasTimes ? defaultViews(outputs) : []);
    this.tab = signal(defaultTab(outputs) ?? (this.hasTimes ? undefined : "events"));
  }

  /** A profile may have all its samples at one instant. */
  get hasTimes(): boolean {
    return this.experiment.traces.some(({ start, end }) => end > start);
  }

  get showsTimeline(): boolean {
    return this.hasTimes || !this.tab.value || this.openOutputs.some(isOnTimeline);
  }

  get openOutputs(): Output[] {
    return this.views.value.flatMap((id) => this.outputs.value.find((output) => output.id === id) ?? []);
  }

  open(output: Output): void {
    if (output.type === "NONE") return;
    const open = this.views.value;
    // On the timeline, only the top is sure to be in view.
    if (!open.includes(output.id)) this.views.value = isOnTimeline(output) ? [output.id, ...open] : [...open, output.id];
    if (!isOnTimeline(output)) this.tab.value = output.id;
  }

  close(id: string): void {
    this.views.value = this.views.value.filter((each) => each !== id);
    if (this.tab.value === id) this.tab.value = undefined;
    if (this.picked.value?.view === id) this.picked.value = undefined;
  }

  async refreshOutputs(): Promise<void> {
    this.outputs.value = await this.api.outputs();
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
    batch(() => {
      this.select(range);
      this.viewport.frame(range);
      this.reveal(target);
    });
  }

  reveal(target: Target | undefined): void {
    const [threads, request] = [this.pathThreads.value, this.pathRequest.value];
    const isOffPath = target?.tid ? threads?.every(({ tid }) => tid !== target.tid) : request && target?.trace_id && target.trace_id !== request;
    if (isOffPath) this.showsOnlyPath.value = false;
    this.target.value = target;
  }

  ask(question: Question): void {
    batch(() => {
      this.question.value = question;
      this.showsOnlyPath.value = true;
      this.viewport.frame(question);
    });
  }

  /** Visits a subject, and asks why it took so long if that can be asked. */
  investigate(subject: Subject, range: Range, depth?: number): void {
    batch(() => {
      this.question.value = questionFor(subject, range);
      this.visit(range, { ...subject, depth, at: range.start });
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
