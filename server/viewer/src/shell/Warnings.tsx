import type { Experiment } from "../api/types";
import { plural } from "../lib/format";
import { Icon } from "../lib/widgets";

const PREFIX = "warning.";

/** Damage and loss in the traces. They cannot be dismissed. */
export function Warnings({ experiment: { traces } }: { experiment: Experiment }) {
  const warnings = traces.flatMap(({ name, properties }) => Object.entries(properties).filter(([key]) => key.startsWith(PREFIX)).map(([key, text]) => ({
    trace: traces.length > 1 ? `${name}: ` : "", kind: key.slice(PREFIX.length).replaceAll("_", " "), text,
  })));
  if (!warnings.length) return null;
  return (
    <details class="warnings" aria-label="Warnings">
      <summary><Icon name="warning" /><b>{plural(warnings.length, "warning")}:</b><span>{[...new Set(warnings.map(({ kind }) => kind))].join(", ")}</span></summary>
      <ul>{warnings.map(({ trace, kind, text }, i) => <li key={i}><b>{trace}{kind}</b> {text}</li>)}</ul>
    </details>
  );
}
