import { useEffect } from "preact/hooks";
import { factsOf } from "../graph/source";
import { CALLS, formatTime, formatWeight } from "../lib/format";
import { useLoad } from "../lib/load";
import { length, rangeText } from "../lib/range";
import { metadataOf } from "../lib/tree";
import { Facts, IconButton, Problem } from "../lib/widgets";
import { findKnown } from "../state/outputs";
import { questionFor, type Question } from "../state/places";
import { useSession } from "../state/session";
import { isShortcut } from "../timeline/keys";

const isSame = (a: Question, b: Question) =>
  a.tid === b.tid && a.span === b.span && (!a.trace || !b.trace || a.trace === b.trace) && rangeText(a) === rangeText(b);

export function Selection() {
  const session = useSession();
  const picked = session.picked.value;
  const isTime = picked?.isTime ?? true;
  const range = isTime ? session.viewport.selection.value : picked?.state;
  const details = useLoad(picked?.details, [picked]);
  // A CPU's row belongs to no thread, but each of its states does.
  const tid = isTime && picked ? (metadataOf(picked.entry, "TID") ?? details.data?.TID) : undefined;
  const question = questionFor({ tid, trace: picked?.trace, span: details.data?.["Span ID"], trace_id: details.data?.["Trace ID"] }, isTime ? range : undefined);
  const asked = session.question.value;
  // Samples alone give no path, and the flame graph tells of the selection.
  const isOnlySampled = picked && metadataOf(picked.entry, "SAMPLE_DEPTH") && !findKnown(session.outputs.value, "threads") && !findKnown(session.outputs.value, "callStatistics");
  const canAsk = question && !isOnlySampled && !(asked && isSame(asked, question));

  useEffect(() => {
    const onKey = (event: KeyboardEvent) => event.key === "y" && isShortcut(event) && canAsk && session.ask(question);
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });
  if (!range) return null;

  const facts: [string, string][] = [];
  if (picked) facts.push(["Row", picked.rowName]);
  const measure = picked?.measure ?? CALLS;
  const weight = picked?.state?.weight ?? length(range);
  if (weight) facts.push([measure.name === CALLS.name ? "Duration" : "Total", formatWeight(weight, measure)]);
  if (isTime) facts.push([length(range) ? "Start" : "Time", formatTime(range.start)]);
  if (isTime && length(range)) facts.push(["End", formatTime(range.end)]);
  const more = factsOf(details.data, picked?.title).filter(([name, value]) => !facts.some((own) => own[0] === name && own[1] === value));

  return (
    <section aria-label="Selection">
      <h2>Selection <IconButton icon="close" label="Clear the selection (Esc)" onClick={() => session.select(undefined)} /></h2>
      {picked?.title && <h3>{picked.title}</h3>}
      {isTime && length(range) > 0n && (
        <p class="actions">
          {canAsk && <button type="button" class="primary" title="Follow its critical path (Y)" onClick={() => session.ask(question)}>Why did it take so long?</button>}
          <button type="button" title="F" onClick={() => session.viewport.frame(range)}>Zoom to it</button>
        </p>
      )}
      <Facts facts={[...facts, ...more]} />
      <Problem text={details.error} />
    </section>
  );
}
