import type { Experiment } from "../api/types";
import { plural } from "../lib/format";

const PREFIX = "warning.";

/** Damage and loss in the traces. They cannot be dismissed. */
export function Warnings({ experiment: { traces } }: { experiment: Experiment }) {
  const warnings = traces.flatMap(({ name, properties }) => Object.entries(properties).filter(([key]) => key.startsWith(PREFIX)).map(([key, text]) => ({
    kind: (traces.length > 1 ? `${name}: ` : "") + key.slice(PREFIX.length).replaceAll("_", " "), text,
  })));
  if (!warnings.length) return null;
  return (
    <details class="warnings" aria-label="Warnings">
      <summary><b>{plural(warnings.length, "warning")}:</b>{warnings.map(({ kind, text }) => `${kind} (${parseInt(text) || 1})`).join(", ")}</summary>
      <ul>{warnings.map(({ kind, text }) => <li key={kind}><b>{kind}</b> {text}</li>)}</ul>
    </details>
  );
}
