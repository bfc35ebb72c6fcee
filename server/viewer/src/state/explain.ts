// The answers that several parts of the page show: the explanation, and the selection's relatives.
import { effect, type Signal } from "@preact/signals";
import { hasStatus } from "../api/http";
import { messageOf } from "../lib/format";
import { retries, type Loaded } from "../lib/load";
import { rangeOf } from "../lib/range";
import { traceKeyOf, type Question } from "./places";
import type { Session } from "./session";

const MAX_STEPS = 20_000;

async function explain({ api, experiment }: Session, question: Question, signal: AbortSignal) {
  const { tid, span, trace_id } = question;
  const parameters = { tid: tid ? Number(tid) : undefined, span, trace_id, requested_timerange: rangeOf(question), max_steps: MAX_STEPS };
  const trace = traceKeyOf(question, experiment.traces);
  try {
    return await api.explain({ ...parameters, trace }, signal);
  } catch (error) {
    // The calls may be in one trace, and the scheduler's events in another.
    if (trace && hasStatus(error, 404)) return api.explain(parameters, signal);
    throw error;
  }
}

/** Loads again whenever a signal that `ask` reads changes, until the returned function is called. */
function keepAnswered<T>(answer: Signal<Loaded<T>>, ask: (signal: AbortSignal) => Promise<T> | undefined): () => void {
  return effect(() => {
    const control = new AbortController();
    const asked = ask(control.signal);
    void retries.value;
    answer.value = { busy: !!asked };
    void asked?.then((data) => ({ data }), (error) => ({ error: messageOf(error) }))
      .then((outcome) => control.signal.aborted || (answer.value = { ...outcome, busy: false }));
    return () => control.abort();
  });
}

export const answerQuestions = (session: Session) =>
  keepAnswered(session.explanation, (signal) => session.question.value && explain(session, session.question.value, signal));

export const findRelatives = (session: Session) => keepAnswered(session.relatives, (signal) => session.picked.value?.relatives?.(signal));
