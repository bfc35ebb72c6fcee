// Whether a panel covers the selection or the whole trace.
import { useRef } from "preact/hooks";
import type { Range } from "../api/types";
import { formatDuration } from "../lib/format";
import { length, rangeText } from "../lib/range";
import { Check } from "../lib/widgets";
import { useFlag, useSelection } from "../state/view";

/** `range` is undefined for the whole trace. */
export function useScope() {
  const selected = useSelection();
  const [isWhole, setWhole] = useFlag("whole");
  const held = useRef<{ made: string; selection?: Range }>();
  if (held.current?.made !== (selected && rangeText(selected))) held.current = undefined;
  const selection = held.current ? held.current.selection : selected && length(selected) > 0n ? selected : undefined;
  /** The panel is about to select `made` itself, and its rows should not change under the pointer. */
  const hold = (made: Range) => (held.current = { made: rangeText(made), selection });
  return { selection, isWhole, setWhole, hold, range: isWhole ? undefined : selection };
}

export function Scope({ scope }: { scope: ReturnType<typeof useScope> }) {
  if (!scope.selection) return <span class="muted" title="Select a range on the timeline to narrow it">Whole trace</span>;
  return <Check label={`Selection (${formatDuration(length(scope.selection), 1)})`} checked={!scope.isWhole} onChange={(isOn) => scope.setWhole(!isOn)} />;
}
