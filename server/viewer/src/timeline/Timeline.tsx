import { useLayoutEffect, useMemo } from "preact/hooks";
import type { Output } from "../api/types";
import { TimeChart } from "../charts/TimeChart";
import { outputSource } from "../graph/outputSource";
import { PATH_VIEW, pathSource } from "../graph/pathSource";
import { TimeGraph } from "../graph/TimeGraph";
import { clamp, fractionOf } from "../lib/range";
import { Splitter } from "../lib/Splitter";
import { Empty } from "../lib/widgets";
import { findKnown, isKnown, isOnTimeline, splitName } from "../state/outputs";
import { dialog } from "../state/page";
import { useSession } from "../state/session";
import { ViewId } from "../state/view";
import { Axis } from "./Axis";
import { Overview } from "./Overview";

const WATERFALL_NAMES_WIDTH = 340;
const LEAST_NAMES_WIDTH = 140;

function OutputView({ output }: { output: Output }) {
  const session = useSession();
  const markerSet = session.markerSet.value;
  const request = isKnown(output, "waterfall") ? session.request.value : "";
  const source = useMemo(() => outputSource(session, output, { trace_id: request || undefined }, markerSet), [output.id, request, markerSet]);
  const charts = session.outputs.value.filter((each) => isKnown(each, "flameChart"));
  const title = charts.length === 1 && isKnown(output, "flameChart") ? splitName(output).name : output.name;
  const isMain = isKnown(output, "flameChart") || isKnown(output, "threads") || isKnown(output, "waterfall");
  const heading = { title, description: output.description, weight: isKnown(output, "frames") ? 4 : isMain ? 3 : 2, onClose: () => session.close(output.id) };
  if (output.type === "TREE_TIME_XY") return <TimeChart output={output} heading={heading} />;
  const tools = request && <button type="button" class="link" onClick={() => (session.request.value = "")}>Show all requests</button>;
  return <TimeGraph source={source} viewport={session.viewport} heading={heading} tools={tools} />;
}

function Flags() {
  const session = useSession();
  const range = session.viewport.range.value;
  return session.bookmarks.value.filter(({ start, end }) => start <= range.end && end >= range.start).map(({ uuid, name, start }) => (
    <span key={uuid} class="flag" style={{ left: `${100 * Math.max(0, fractionOf(range, start))}%` }}>{name}</span>
  ));
}

function CriticalPath() {
  const session = useSession();
  const { data } = session.explanation.value;
  const source = useMemo(() => data && pathSource(data), [data]);
  const heading = {
    title: "Critical Path",
    description: "At each moment, whose progress was being waited for",
    weight: 2,
    onClose: () => (session.question.value = undefined),
  };
  return source ? <TimeGraph source={source} viewport={session.viewport} heading={heading} /> : null;
}

export function Timeline() {
  const session = useSession();
  const outputs = session.openOutputs.filter(isOnTimeline);
  const { namesWidth } = session.viewport;
  useLayoutEffect(() => {
    if (findKnown(outputs, "waterfall")) namesWidth.value = WATERFALL_NAMES_WIDTH;
  }, []);
  return (
    <div class={session.tab.value && session.isTimelineBare ? "timeline bare" : "timeline"} style={{ "--names": `${namesWidth.value}px` }}>
      <div class="ruler">
        <Overview />
        <Axis viewport={session.viewport} onSelect={(range) => session.select(range)}><Flags /></Axis>
        <Splitter isUpright label="Width of the names" onMove={(pixels) => (namesWidth.value = clamp(namesWidth.value + pixels, LEAST_NAMES_WIDTH, innerWidth / 2))} />
      </div>
      <ViewId.Provider value={PATH_VIEW}><CriticalPath /></ViewId.Provider>
      {outputs.map((output) => <ViewId.Provider key={output.id} value={output.id}><OutputView output={output} /></ViewId.Provider>)}
      {!outputs.length && !session.tab.value && (
        <Empty>Nothing is on the timeline. <button type="button" onClick={() => (dialog.value = "views")}>Add a view</button></Empty>
      )}
    </div>
  );
}
