import { useMemo } from "preact/hooks";
import type { Output } from "../api/types";
import { TimeChart } from "../charts/TimeChart";
import { outputSource } from "../graph/outputSource";
import { pathSource } from "../graph/pathSource";
import { TimeGraph } from "../graph/TimeGraph";
import { Empty } from "../lib/widgets";
import { isKnown, isOnTimeline, splitName } from "../state/outputs";
import { dialog } from "../state/page";
import { useSession } from "../state/session";
import { Axis } from "./Axis";
import { Overview } from "./Overview";

function OutputView({ output }: { output: Output }) {
  const session = useSession();
  const markerSet = session.markerSet.value;
  const request = isKnown(output, "waterfall") ? session.pathRequest.value : undefined;
  const source = useMemo(() => outputSource(session.api, output, { trace_id: request }, markerSet), [output.id, request, markerSet]);
  const charts = session.outputs.value.filter((each) => isKnown(each, "flameChart"));
  const title = charts.length === 1 && isKnown(output, "flameChart") ? splitName(output).name : output.name;
  const heading = { title, description: output.description, onClose: () => session.close(output.id) };
  if (output.type === "TREE_TIME_XY") return <TimeChart output={output} heading={heading} />;
  return <TimeGraph source={source} viewport={session.viewport} heading={heading} />;
}

function CriticalPath() {
  const session = useSession();
  const { data } = session.explanation.value;
  const source = useMemo(() => data && pathSource(data), [data]);
  const heading = {
    title: "Critical Path",
    description: "At each moment, whose progress was being waited for",
    onClose: () => (session.question.value = undefined),
  };
  return source ? <TimeGraph source={source} viewport={session.viewport} heading={heading} /> : null;
}

export function Timeline() {
  const session = useSession();
  const outputs = session.openOutputs.filter(isOnTimeline);
  return (
    <div class="timeline">
      <div class="ruler">
        <Overview />
        <Axis viewport={session.viewport} onSelect={(range) => session.select(range)} />
      </div>
      <CriticalPath />
      {outputs.map((output) => <OutputView key={output.id} output={output} />)}
      {!outputs.length && (
        <Empty>Nothing is on the timeline. <button type="button" onClick={() => (dialog.value = "views")}>Add a view</button></Empty>
      )}
    </div>
  );
}
