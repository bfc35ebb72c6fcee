// An output of type GANTT_CHART: a time graph on an axis of its own, from 0.
import type { Output } from "../api/types";
import { outputSource } from "../graph/outputSource";
import { TimeGraph } from "../graph/TimeGraph";
import { useFollow } from "../lib/load";
import { max, rangeText } from "../lib/range";
import { Pending } from "../lib/widgets";
import { useSession } from "../state/session";
import { Viewport } from "../state/viewport";
import { Scope, useScope } from "./Scope";

export function Gantt({ output }: { output: Output }) {
  const { api } = useSession();
  const scope = useScope();
  const loaded = useFollow(async (signal) => {
    const source = outputSource(api, output, { selection_range: scope.range });
    const model = await source.load(signal);
    const end = model.tree.entries.reduce((longest, entry) => max(longest, entry.end ?? 0n), 0n);
    return { source: { ...source, load: () => Promise.resolve(model) }, viewport: new Viewport({ start: 0n, end }, false) };
  }, [scope.range && rangeText(scope.range)]);
  return loaded.data ? <TimeGraph {...loaded.data} tools={<Scope scope={scope} />} isBusy={loaded.busy} /> : <Pending of={loaded} />;
}
