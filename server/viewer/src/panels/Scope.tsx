// Whether a panel covers the selection or the whole trace.
import { useState } from "preact/hooks";
import { formatDuration } from "../lib/format";
import { length } from "../lib/range";
import { Check } from "../lib/widgets";
import { useSession } from "../state/session";

/** `range` is undefined for the whole trace. */
export function useScope() {
  const selected = useSession().viewport.selection.value;
  const [follows, setFollows] = useState(true);
  const selection = selected && length(selected) > 0n ? selected : undefined;
  return { selection, follows, setFollows, range: follows ? selection : undefined };
}

export function Scope({ scope }: { scope: ReturnType<typeof useScope> }) {
  if (!scope.selection) return <span class="muted" title="Select a range on the timeline to narrow it">Whole trace</span>;
  return <Check label={`Selection (${formatDuration(length(scope.selection), 1)})`} checked={scope.follows} onChange={scope.setFollows} />;
}
