// The tabs below the timeline.
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Output } from "../api/types";
import { BarChart } from "../charts/BarChart";
import { clamp } from "../lib/range";
import { Splitter } from "../lib/Splitter";
import { Empty, IconButton } from "../lib/widgets";
import { canWrite } from "../state/access";
import { isProfile } from "../state/opening";
import { findKnown, isOnTimeline } from "../state/outputs";
import { useSession, type Session } from "../state/session";
import { IsShown, ViewId } from "../state/view";
import { DataTree } from "../tables/DataTree";
import { LinesTable } from "../tables/LinesTable";
import { FlameGraph } from "./FlameGraph";
import { Gantt } from "./Gantt";
import { Requests } from "./Requests";
import { Script } from "./Script";
import { Sql } from "./Sql";

const LEAST_HEIGHT = 120;
const USUAL_SHARE = 0.3;

const PANELS: Partial<Record<Output["type"], (props: { output: Output }) => JSX.Element>> = {
  TABLE: LinesTable, DATA_TREE: DataTree, GANTT_CHART: Gantt, TREE_GENERIC_XY: BarChart,
};

interface Tab {
  id: string;
  name: string;
  content: JSX.Element;
  canClose?: boolean;
}

function panelOf(output: Output): JSX.Element {
  const Panel = PANELS[output.type];
  return Panel ? <Panel key={output.id} output={output} /> : <Empty>This viewer cannot show an output of type {output.type}.</Empty>;
}

function tabsOf(session: Session): Tab[] {
  const outputs = session.outputs.value;
  const events = findKnown(outputs, "events");
  // The events of a profile without times are its distinct stacks, whose number tells nothing.
  const counts = session.hasTimes || !isProfile(outputs) ? findKnown(outputs, "eventCounts") : undefined;
  const statistics = findKnown(outputs, "callStatistics") ?? counts;
  const logs = findKnown(outputs, "logs");
  const gpuTime = findKnown(outputs, "gpuTime");
  const scripts = findKnown(outputs, "scripts");
  const builtIn = [
    findKnown(outputs, "waterfall") && { id: "requests", name: "Requests", content: <Requests /> },
    events && { id: "events", name: "Events", content: panelOf(events) },
    logs && { id: "logs", name: logs.name, content: panelOf(logs) },
    findKnown(outputs, "flameGraph") && { id: "flame", name: "Flame Graph", content: <FlameGraph /> },
    statistics && { id: "statistics", name: "Statistics", content: panelOf(statistics) },
    gpuTime && { id: "gpu", name: gpuTime.name, content: panelOf(gpuTime) },
    { id: "sql", name: "SQL", content: <Sql /> },
    (canWrite.value || outputs.some(({ parentId }) => parentId && parentId === scripts?.id)) && { id: "script", name: "Script", content: <Script /> },
  ];
  const opened = session.openOutputs.filter((output) => !isOnTimeline(output));
  return [
    ...builtIn.filter((tab) => !!tab),
    ...opened.map((output) => ({ id: output.id, name: output.name, content: panelOf(output), canClose: true })),
  ];
}

export function Dock() {
  const session = useSession();
  const [height, setHeight] = useState(Math.round(innerHeight * USUAL_SHARE));
  const tabs = tabsOf(session);
  const active = tabs.find((tab) => tab.id === session.tab.value);
  const show = (id: string | undefined) => (session.tab.value = id);
  const fills = !!active && (!session.showsTimeline || session.isTimelineBare);
  // A tab that has been shown stays, with its results, until it is closed.
  const visited = useRef(new Set<string>()).current;
  if (active) visited.add(active.id);
  const list = useRef<HTMLDivElement>(null);
  useEffect(() => {
    list.current?.querySelector("[aria-selected=true]")?.parentElement?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }, [active?.id]);

  function onKeyDown(event: KeyboardEvent) {
    const buttons = [...(event.currentTarget as HTMLElement).querySelectorAll<HTMLElement>("[role=tab]")];
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) buttons.at((buttons.indexOf(event.target as HTMLElement) + step) % buttons.length)?.focus();
  }

  return (
    <div class={fills ? "dock alone" : "dock"}>
      {active && !fills && <Splitter label="Height of the panel" onMove={(pixels) => setHeight((old) => clamp(old - pixels, LEAST_HEIGHT, innerHeight - 200))} />}
      <div class="tabs">
        <div role="tablist" aria-label="Panels" ref={list} onKeyDown={onKeyDown}>
          {tabs.map((tab) => (
            <span key={tab.id}>
              <button type="button" role="tab" title={tab.name} aria-selected={tab === active} onClick={() => show(tab === active ? undefined : tab.id)}>{tab.name}</button>
              {tab.canClose && <IconButton icon="close" label={`Close ${tab.name}`} onClick={() => session.close(tab.id)} />}
            </span>
          ))}
        </div>
        <IconButton icon={active ? "open" : "up"} label={active ? "Hide the panel" : "Show the panel"} onClick={() => show(active ? undefined : tabs[0]?.id)} />
      </div>
      <div class={active ? "panel" : "panel away"} style={{ height }}>
        {tabs.filter(({ id }) => visited.has(id)).map((tab) => (
          <div key={tab.id} class="page" role="tabpanel" aria-label={tab.name} inert={tab !== active}>
            <ViewId.Provider value={tab.id}><IsShown.Provider value={tab === active}>{tab.content}</IsShown.Provider></ViewId.Provider>
          </div>
        ))}
      </div>
    </div>
  );
}
