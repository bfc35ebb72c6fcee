import type { Measure } from "../api/types";
import { formatTime, formatWeight } from "../lib/format";
import { rest, useLoad } from "../lib/load";
import { shortName } from "../lib/names";
import { length } from "../lib/range";
import { Tooltip } from "../lib/Tooltip";
import { Facts } from "../lib/widgets";
import type { Point } from "../timeline/Plot";
import { stateAt, type Hit } from "./find";
import type { Looks } from "./looks";
import { nameOf } from "./rows";
import { factsOf, type Source } from "./source";

const MAX_FACTS = 6;
/** A click shows these. */
const IDS = /^(TID|PID|Host|Service|Operation|Span duration|(Trace|Span|Parent|Device) ID|Device type)$/;
const MAX_CHARACTERS = 100;

export function HitTooltip({ hit, point, source, looks, measure }: { hit: Hit; point: Point; source: Source; looks: Looks; measure: Measure }) {
  const { row, annotation, isHole } = hit;
  const loaded = useLoad(hit.state || isHole || (annotation && annotation.entryId !== -1) ? async (signal) => {
    await rest(signal);
    const state = isHole ? await stateAt(source, row.entry.id, point.time, signal) : hit.state;
    const subject = state ?? annotation;
    return { state, details: subject && (await source.details(state ? row.entry.id : (annotation?.entryId ?? -1), subject, signal)) };
  } : undefined, [hit.state, annotation, isHole && row.entry.id, isHole && point.time]);
  const state = hit.state ?? loaded.data?.state;
  const subject = state ?? annotation;
  if (!subject && !isHole) return null;

  const title = subject ? (subject.label ?? (subject.style && looks(subject.style).name) ?? "") : "Too short to show here: zoom in";
  const facts = factsOf(loaded.data?.details, title).filter(([name]) => !IDS.test(name)).slice(0, MAX_FACTS).map(([name, value]): [string, string] => [name, value.slice(0, MAX_CHARACTERS)]);
  return (
    <Tooltip x={point.clientX} y={point.clientY}>
      <p><b>{shortName(title).slice(0, 2 * MAX_CHARACTERS)}</b> {state ? formatWeight(state.weight ?? length(state), measure) : annotation && formatTime(annotation.time)}</p>
      <p class="muted">{nameOf(row.node).replace(`: ${title}`, "")}</p>
      <Facts facts={facts} />
    </Tooltip>
  );
}
