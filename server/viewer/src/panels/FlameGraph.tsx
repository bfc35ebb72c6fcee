// The call graph of the trace or of the selection, alone or against another experiment.
import { useMemo } from "preact/hooks";
import { listExperiments } from "../api/library";
import { flameSource } from "../graph/flameSource";
import { TimeGraph } from "../graph/TimeGraph";
import { formatDuration, formatNumber } from "../lib/format";
import { useFollow, useLoad } from "../lib/load";
import { rangeText } from "../lib/range";
import { Check, Choice, Empty, Pending } from "../lib/widgets";
import { useSession } from "../state/session";
import { Viewport } from "../state/viewport";
import { Frame } from "../timeline/Frame";
import { MeasureChoice } from "./MeasureChoice";
import { MergeNumbered } from "./MergeNumbered";
import { Scope, useScope } from "./Scope";

const MAX_NODES = 20_000;

const GROUPINGS: [string, string][] = [["all", "None"], ["process", "Process"], ["thread", "Thread"]];

export function FlameGraph() {
  const session = useSession();
  const scope = useScope();
  const options = session.flame.value;
  const change = (changed: Partial<typeof options>) => (session.flame.value = { ...options, ...changed });
  const others = useLoad(listExperiments, []).data?.filter(({ UUID, state }) => UUID !== session.experiment.UUID && state !== "failed") ?? [];
  // A baseline has no selection. Part of one run against all of another would look faster than it is.
  const range = options.baseline ? undefined : scope.range;

  const loaded = useFollow((signal) => session.api.callGraph({
    requested_timerange: range, group_by: options.groupBy, inverted: options.inverted, merge_numbered: options.mergesNumbered,
    baseline: options.baseline || undefined, measure: options.measure || undefined, max_nodes: MAX_NODES,
  }, signal), [options, range && rangeText(range)]);
  const graph = useMemo(() => {
    if (!loaded.data) return undefined;
    const measure = { name: loaded.data.measure, unit: loaded.data.unit };
    const { source, whole } = flameSource(loaded.data.nodes, measure);
    const viewport = new Viewport({ start: 0n, end: whole }, false, measure);
    viewport.namesWidth.value = 0;
    return whole ? { source, viewport } : undefined;
  }, [loaded.data]);
  const unfinished = loaded.data?.nodes.reduce((sum, node) => (node.parentId < 0 ? sum + node.unfinished : sum), 0n) ?? 0n;

  const tools = (
    <>
      {options.baseline ? <span class="muted" title="A comparison is of whole runs, whatever is selected">Whole runs</span> : session.hasTimes && <Scope scope={scope} />}
      <MeasureChoice value={options.measure} onChange={(measure) => change({ measure })} />
      <Choice label="Group" value={options.groupBy} options={GROUPINGS} onChange={(groupBy) => change({ groupBy })} />
      <Check label="Inverted" checked={options.inverted} onChange={(inverted) => change({ inverted })} />
      <MergeNumbered checked={options.mergesNumbered} onChange={(mergesNumbered) => change({ mergesNumbered })} />
      {(others.length > 0 || options.baseline) && (
        <Choice
          label="Baseline" value={options.baseline} onChange={(baseline) => change({ baseline })}
          options={[["", "None"], ...others.map(({ UUID, name }): [string, string] => [UUID, name])]}
        />
      )}
      {(loaded.data?.nodes.length ?? 0) >= MAX_NODES && <span class="muted">The heaviest {formatNumber(MAX_NODES)} paths</span>}
      {unfinished > 0n && <span class="muted">Without {formatDuration(unfinished, 1)} of unfinished calls</span>}
      {loaded.data?.warnings?.map((warning) => <span key={warning} class="muted">{warning}</span>)}
    </>
  );
  if (graph) return <div class="view flame"><TimeGraph {...graph} tools={tools} isBusy={loaded.busy} /></div>;
  return (
    <Frame tools={tools} height={0} busy={loaded.busy}>
      {loaded.data ? <Empty>There are no finished calls or samples in {range ? "the selection" : "this trace"}.</Empty> : <Pending of={loaded} />}
    </Frame>
  );
}
