// The answer to "why did it take so long?"
import { ACTIVITIES, type Explanation, type Step } from "../api/types";
import { describeStep, placeNamer, STATE_LOOKS } from "../graph/pathSource";
import { formatDuration, formatPercent } from "../lib/format";
import { length } from "../lib/range";
import { Check, IconButton, Pending, Swatch } from "../lib/widgets";
import { subjectOf } from "../state/places";
import { useSession, type Session } from "../state/session";

const MAX_CAUSES = 5;

const kindOf = (step: Step) => JSON.stringify([step.trace, step.tid, step.name, step.link, step.state, step.cause, step.device, step.syscall, step.calls, step.inferred]);

/** Selects the longest step of this kind, and the call that its thread was in. */
function visit(session: Session, { path }: Explanation, kind: Step) {
  const steps = path.filter((step) => kindOf(step) === kindOf(kind));
  const longest = steps.reduce((best, step) => (best && length(best) >= length(step) ? best : step), steps[0]);
  if (!longest) return;
  const { tid, calls, start } = longest;
  // On a GPU's stream, the calls are an operator of the host and the one kernel.
  const depth = tid === undefined ? 0 : calls.length - 1;
  session.visit(longest, { ...subjectOf(longest), depth: calls.length ? depth : undefined, at: start });
}

function Answer({ explanation }: { explanation: Explanation }) {
  const session = useSession();
  const placeName = placeNamer(explanation);
  const whole = length(explanation);
  const share = (part: bigint) => Number(part) / Number(whole || 1n);
  // Without scheduler events, the thread's own time cannot be split.
  const activities = explanation.unknown === whole ? [] : ACTIVITIES.filter((activity) => explanation[activity] > 0n);
  const others = explanation.summary.slice(MAX_CAUSES).reduce((sum, step) => sum + step.total, 0n);
  return (
    <>
      <h3>{explanation.span && `${explanation.call} on `}{placeName(explanation)} spent {formatDuration(whole, 1)}</h3>
      {activities.length > 0 && (
        <span class="meter split">
          {activities.map((activity) => <i key={activity} style={{ width: `${100 * share(explanation[activity])}%`, background: `var(--${activity})` }} />)}
        </span>
      )}
      {activities.map((activity) => (
        <p key={activity} class="line">
          <span><Swatch color={`var(--${activity})`} />{STATE_LOOKS[activity].name}</span><span>{formatDuration(explanation[activity], 1)}</span>
        </p>
      ))}
      <h2>Its critical path</h2>
      {explanation.summary.slice(0, MAX_CAUSES).map((step, i) => (
        <button key={i} type="button" class={`item ${i ? "" : "chief"}`} onClick={() => visit(session, explanation, step)}>
          <span class="line">
            <b title={placeName(step)}><Swatch color={`var(--${STATE_LOOKS[step.state].color})`} />{(step.trace === explanation.trace && step.name) || placeName(step)}</b>
            <span>{formatDuration(step.total, 1)} <span class="muted">{formatPercent(share(step.total))}</span></span>
          </span>
          <span class={i ? "muted clipped" : ""}>{describeStep(step)}{i > 0 && step.calls.length > 0 && ` · ${step.calls.at(-1)}`}</span>
          {!i && step.calls.length > 0 && <code>{step.calls.slice(-6).join(" › ")}</code>}
        </button>
      ))}
      {others > 0n && <p class="line muted"><span>Other steps</span><span>{formatDuration(others, 1)}</span></p>}
      {explanation.truncated && <p class="muted">The path has too many steps, and its start is left out. Select a shorter range.</p>}
      {explanation.notes.map((note) => <p key={note} class="muted">{note}</p>)}
      <Check
        label={explanation.span ? "Show only this request's spans" : "Show only the threads on the path"}
        checked={session.showsOnlyPath.value} onChange={(isOn) => (session.showsOnlyPath.value = isOn)}
      />
    </>
  );
}

export function Why() {
  const session = useSession();
  const explanation = session.explanation.value;
  if (!session.question.value) return null;
  return (
    <section aria-label="Why it took so long">
      <h2>Why it took so long <IconButton icon="close" label="Close the explanation" onClick={() => (session.question.value = undefined)} /></h2>
      {explanation.data ? <Answer explanation={explanation.data} /> : <Pending of={explanation} />}
    </section>
  );
}
