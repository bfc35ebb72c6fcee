// An output of type GANTT_CHART: a time graph on an axis of its own, from 0.
import type { Measure, Output } from "../api/types";
import { outputSource } from "../graph/outputSource";
import { TimeGraph } from "../graph/TimeGraph";
import { CALLS } from "../lib/format";
import { useFollow } from "../lib/load";
import { max, rangeText } from "../lib/range";
import { metadataOf } from "../lib/tree";
import { Pending } from "../lib/widgets";
import { isKnown } from "../state/outputs";
import { useSession } from "../state/session";
import { useSetting } from "../state/view";
import { Viewport } from "../state/viewport";
import { MeasureChoice } from "./MeasureChoice";
import { Scope, useScope } from "./Scope";

export function Gantt({ output }: { output: Output }) {
  const session = useSession();
  const scope = useScope();
  const [chosen, setChosen] = useSetting("measure");
  // Part of one run against all of a baseline would look faster than it is.
  const isComparison = !!output.configuration?.parameters.baseline;
  const range = isComparison ? undefined : scope.range;
  const loaded = useFollow(async (signal) => {
    const source = outputSource(session, output, { selection_range: range, measure: chosen || undefined });
    const model = await source.load(signal);
    const end = model.tree.entries.reduce((longest, entry) => max(longest, entry.end ?? 0n), 0n);
    const root = model.tree.entries[0];
    const [name, unit] = ["measure", "unit"].map((key) => root && metadataOf(root, key));
    const measure = name && unit ? ({ name, unit } as Measure) : CALLS;
    return { source: { ...source, load: () => Promise.resolve(model) }, viewport: new Viewport({ start: 0n, end }, false, measure) };
  }, [chosen, range && rangeText(range)]);
  // A derived output has its measure in its configuration, and an XML analysis has only its own calls.
  const tools = <>{!isComparison && <Scope scope={scope} />}{isKnown(output, "flameGraph") && <MeasureChoice value={chosen} onChange={setChosen} />}</>;
  return loaded.data ? <TimeGraph {...loaded.data} tools={tools} isBusy={loaded.busy} /> : <Pending of={loaded} />;
}
