import { effect } from "@preact/signals";
import { hasStatus } from "../api/http";
import { messageOf } from "../lib/format";
import { retries } from "../lib/load";
import { rangeOf } from "../lib/range";
import type { Question } from "./places";
import type { Session } from "./session";

const MAX_STEPS = 20_000;

async function explain({ api }: Session, question: Question, signal: AbortSignal) {
  const { tid, span, trace_id } = question;
  const parameters = { tid: tid ? Number(tid) : undefined, span, trace_id, requested_timerange: rangeOf(question), max_steps: MAX_STEPS };
  try {
    return await api.explain({ ...parameters, trace: question.trace }, signal);
  } catch (error) {
    // The calls may be in one trace, and the scheduler's events in another.
    if (question.trace && hasStatus(error, 404)) return api.explain(parameters, signal);
    throw error;
  }
}

/** Keeps the session's explanation in step with its question, until the returned function is called. */
export function answerQuestions(session: Session): () => void {
  return effect(() => {
    const question = session.question.value;
    const control = new AbortController();
    void retries.value;
    session.explanation.value = { busy: !!question };
    if (question) {
      void explain(session, question, control.signal)
        .then((data) => ({ data }), (error) => ({ error: messageOf(error) }))
        .then((outcome) => control.signal.aborted || (session.explanation.value = { ...outcome, busy: false }));
    }
    return () => control.abort();
  });
}
