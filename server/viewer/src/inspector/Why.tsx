// The answer to "why did it take so long?"
import { ACTIVITIES, type Explanation, type Step } from "../api/types";
import { describeStep, placeNamer, STATE_LOOKS } from "../graph/pathSource";
import { formatDuration, formatExact, formatPercent } from "../lib/format";
import { lastName, shortName } from "../lib/names";
import { length } from "../lib/range";
import { Check, IconButton, Pending, Swatch } from "../lib/widgets";
import { subjectOf } from "../state/places";
import { useSession, type Session } from "../state/session";
import { Some } from "./Item";

const FIRST_SHOWN = 4;
const MAX_LISTED = 64;
const CALLS_SHOWN = 3;

const kindOf = (step: Step) => JSON.stringify([step.trace_index, step.tid, step.name, step.link, step.state, step.cause, step.device, step.syscall, step.disk, step.futex, step.calls, step.inferred]);

/** Goes to the longest step of this kind, and selects the call that its thread was in. */
function visit(session: Session, { path }: Explanation, kind: Step) {
  const wanted = kindOf(kind);
  const steps = path.filter((step) => kindOf(step) === wanted);
  const longest = steps.reduce((best, step) => (best && length(best) >= length(step) ? best : step), steps[0]);
  if (!longest) return;
  const { tid, calls, start } = longest;
  // On a GPU's stream, the calls are an operator of the host and the one kernel.
  const depth = tid === undefined ? 0 : calls.length - 1;
  session.visit(longest, { ...subjectOf(longest), depth: calls.length ? depth : undefined, at: start, step: length(longest) });
}

/** A step is named after its place; on the subject's own thread, after its call. */
function Cause({ explanation, step, place, isChief }: { explanation: Explanation; step: Explanation["summary"][number]; place: string; isChief: boolean }) {
  const session = useSession();
  const call = lastName(step.calls.at(-1) ?? "");
  const isHere = step.trace_index === explanation.trace_index;
  const isNamedByCall = call && isHere && step.tid !== undefined && step.tid === explanation.tid;
  return (
    <button type="button" class={isChief ? "item chief" : "item"} title={[place, ...step.calls].join("\n")} onClick={() => visit(session, explanation, step)}>
      <span class="line">
        <b><Swatch color={`var(--${STATE_LOOKS[step.state].color})`} isHatched={step.inferred} />{isNamedByCall ? call : (isHere && step.name) || place}</b>
        <span title={formatExact(step.total)}>
          {formatDuration(step.total, 1)} <span class="muted">{formatPercent(Number(step.total) / Number(length(explanation) || 1n))}</span>
        </span>
      </span>
      <span class={isChief ? "" : "muted clipped"}>
        {step.inferred && <><span class="badge">inferred</span> </>}{describeStep(step)}{!isChief && !isNamedByCall && call && ` · ${call}`}
      </span>
      {isChief && call && <code>{step.calls.slice(-CALLS_SHOWN).map(shortName).join(" › ")}</code>}
    </button>
  );
}

function Answer({ explanation }: { explanation: Explanation }) {
  const session = useSession();
  const placeName = placeNamer(explanation);
  const whole = length(explanation);
  const share = (part: bigint) => Number(part) / Number(whole || 1n);
  // Without scheduler events, the thread's own time cannot be split.
  const activities = explanation.unknown === whole ? [] : ACTIVITIES.filter((activity) => explanation[activity] > 0n);
  const others = explanation.summary.slice(MAX_LISTED).reduce((sum, step) => sum + step.total, 0n);
  return (
    <>
      <h3 title={formatExact(whole)}>{explanation.span && `${shortName(explanation.call ?? "")} on `}{placeName(explanation)} spent {formatDuration(whole, 1)}</h3>
      {activities.length > 0 && (
        <>
          <span class="meter split">
            {activities.map((activity) => <i key={activity} style={{ width: `${100 * share(explanation[activity])}%`, background: `var(--${activity})` }} />)}
          </span>
          <p class="parts muted">
            {activities.map((activity) => <span key={activity}><Swatch color={`var(--${activity})`} />{STATE_LOOKS[activity].name} {formatDuration(explanation[activity], 1)}</span>)}
          </p>
        </>
      )}
      <h2>Its critical path</h2>
      <Some first={FIRST_SHOWN}>
        {explanation.summary.slice(0, MAX_LISTED).map((step, i) => <Cause key={i} explanation={explanation} step={step} place={placeName(step)} isChief={!i} />)}
      </Some>
      {others > 0n && <p class="line muted"><span>Steps that are not listed</span><span>{formatDuration(others, 1)}</span></p>}
      {explanation.truncated && <p class="muted">The path has too many steps, and its start is left out. Select a shorter range.</p>}
      {explanation.notes.map((note) => <p key={note} class="muted">{note}</p>)}
      {!explanation.span && <Check label="Show only the threads on the path" checked={session.showsOnlyPath.value} onChange={(isOn) => (session.showsOnlyPath.value = isOn)} />}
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
