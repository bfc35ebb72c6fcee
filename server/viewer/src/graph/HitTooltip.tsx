import type { Measure } from "../api/types";
import { formatTime, formatWeight } from "../lib/format";
import { useLoad } from "../lib/load";
import { length } from "../lib/range";
import { Tooltip } from "../lib/Tooltip";
import { Facts } from "../lib/widgets";
import type { Point } from "../timeline/Plot";
import type { Hit } from "./find";
import type { Looks } from "./looks";
import { nameOf } from "./rows";
import { factsOf, type Source } from "./source";

/** How long the pointer must rest before the server is asked. */
const REST_MS = 150;
const MAX_FACTS = 10;

export function HitTooltip({ hit, point, source, looks, measure }: { hit: Hit; point: Point; source: Source; looks: Looks; measure: Measure }) {
  const { row, state, annotation } = hit;
  const subject = state ?? annotation;
  const details = useLoad(subject && annotation?.entryId !== -1 ? async (signal) => {
    await new Promise((resolve) => setTimeout(resolve, REST_MS));
    return source.details(annotation?.entryId ?? row.entry.id, subject, signal);
  } : undefined, [subject]);
  if (!subject && !hit.isHole) return null;

  const title = subject ? (subject.label ?? (subject.style && looks(subject.style).name)) : "Too short to show here: zoom in";
  const facts = factsOf(details.data, title).slice(0, MAX_FACTS);
  return (
    <Tooltip x={point.clientX} y={point.clientY}>
      <p><b>{title}</b> {state ? formatWeight(state.weight ?? length(state), measure) : annotation && formatTime(annotation.time)}</p>
      <p class="muted">{nameOf(row.node)}</p>
      <Facts facts={facts} />
    </Tooltip>
  );
}
