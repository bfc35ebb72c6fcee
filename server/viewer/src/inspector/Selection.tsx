import type { ComponentChildren } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { factsOf } from "../graph/source";
import { CALLS, formatDate, formatDuration, formatInFull, formatTime, formatWeight } from "../lib/format";
import { useLoad } from "../lib/load";
import { length, rangeText } from "../lib/range";
import { metadataOf } from "../lib/tree";
import { Abridged, Facts, IconButton, Problem } from "../lib/widgets";
import { canWrite } from "../state/access";
import { isProfile } from "../state/opening";
import { dialog } from "../state/page";
import { questionFor, type Question } from "../state/places";
import { useSession } from "../state/session";
import { isShortcut } from "../timeline/keys";

/** A span's title, row and duration have said these. */
const REPEATED = ["Operation", "Span duration"];

const isSame = (a: Question, b: Question) =>
  a.tid === b.tid && a.span === b.span && (a.place ?? b.place) === (b.place ?? a.place) && rangeText(a) === rangeText(b);

/** `children` come between its times and its details. */
export function Selection({ children }: { children: ComponentChildren }) {
  const session = useSession();
  const picked = session.picked.value;
  const isTime = picked?.isTime ?? true;
  const range = picked?.state ?? (isTime ? session.viewport.selection.value : undefined);
  const details = useLoad(picked?.details, [picked]);
  // A CPU's row belongs to no thread, but each of its states does.
  const tid = isTime && picked ? (metadataOf(picked.entry, "TID") ?? details.data?.TID) : undefined;
  const question = questionFor({ tid, trace: picked?.trace, place: picked?.place, span: details.data?.["Span ID"], trace_id: details.data?.["Trace ID"] }, isTime ? range : undefined);
  const asked = session.question.value;
  // Samples alone give no path, and the flame graph tells of the selection.
  const canAsk = question && !isProfile(session.outputs.value) && !(asked && isSame(asked, question));

  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent) => event.key === "y" && isShortcut(event) && canAsk && session.ask(question);
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });
  if (!range) return null;

  const facts: [string, string][] = [];
  const measure = picked?.measure ?? CALLS;
  const weight = picked?.state?.weight ?? length(range);
  if (weight || picked?.state) facts.push([measure.name === CALLS.name ? "Duration" : "Total", measure.unit === "ns" ? formatInFull(weight) : formatWeight(weight, measure)]);
  if (picked?.step !== undefined && picked.step !== weight) facts.push(["This step", `${formatDuration(picked.step)} of it`]);
  facts.push(...(session.relatives.value.data?.facts ?? []));
  if (picked && isTime) facts.push(["Row", picked.rowName.replace(`: ${picked.title}`, "")]);
  if (isTime) facts.push([length(range) ? "Start" : "Time", formatTime(range.start)]);
  if (isTime && length(range)) facts.push(["End", formatTime(range.end)]);
  const date = isTime && formatDate(range.start);
  const more = factsOf(details.data, picked?.title).filter(([name, value]) => !facts.some((own) => own[0] === name && own[1] === value) && !REPEATED.includes(name) && (isTime || name !== "Duration"));

  return (
    <section aria-label="Selection">
      <h2>
        <span>Selection</span>
        {isTime && length(range) > 0n && <IconButton icon="fit" label="Zoom to it (F)" onClick={() => session.viewport.frame(range)} />}
        {isTime && canWrite.value && <IconButton icon="bookmark" label="Bookmark it (B)" onClick={() => (dialog.value = "bookmark")} />}
        <IconButton icon="close" label="Clear the selection (Esc)" onClick={() => session.select(undefined)} />
      </h2>
      {picked?.title && <h3><Abridged text={picked.title} isName /></h3>}
      {canAsk && <p><button type="button" class="primary" title="Follow its critical path (Y)" onClick={() => session.ask(question)}>Why did it take so long?</button></p>}
      <Facts facts={facts} />
      {children}
      {(more.length > 0 || date) && <div role="group" aria-label="Details"><h2>Details</h2><Facts facts={date ? [...more, ["Date", date]] : more} /></div>}
      <Problem text={details.error} />
    </section>
  );
}
