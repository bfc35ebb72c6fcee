// The side panel: above, what there is to look at; below, what is selected.
import { useEffect, useRef, useState } from "preact/hooks";
import { clamp } from "../lib/range";
import { Splitter } from "../lib/Splitter";
import { isProfile } from "../state/opening";
import { useSession } from "../state/session";
import { Bookmarks } from "./Bookmarks";
import { Findings } from "./Findings";
import { Relatives } from "./Relatives";
import { Selection } from "./Selection";
import { SlowCalls } from "./SlowCalls";
import { Heaviest, Summary } from "./Summary";
import { Why } from "./Why";

const WIDTH = 320;
const LEAST_WIDTH = 220;

export function Inspector() {
  const session = useSession();
  const [width, setWidth] = useState(WIDTH);
  const [leads, selected] = [useRef<HTMLDivElement>(null), useRef<HTMLDivElement>(null)];
  const question = session.question.value;
  useEffect(() => void leads.current?.scrollTo(0, 0), [question]);
  useEffect(() => void selected.current?.scrollTo(0, 0), [session.picked.value]);
  return (
    <>
      <Splitter isUpright label="Width of the side panel" onMove={(pixels) => setWidth((old) => clamp(old - pixels, LEAST_WIDTH, innerWidth / 2))} />
      <aside class={question ? "inspector explaining" : "inspector"} style={{ width }}>
        <div class="leads" ref={leads}>
          <Why />
          <Bookmarks />
          {isProfile(session.outputs.value) ? <section aria-label="Heaviest functions"><Heaviest first={12} /></section> : <><Findings /><SlowCalls /></>}
          <section class="muted hints" aria-label="Hints">
            <p>Click to inspect, or drag to sum up a range. Zoom with the wheel or <kbd>W</kbd> <kbd>S</kbd>, and pan with <kbd>A</kbd> <kbd>D</kbd>. <kbd>?</kbd> lists all keys.</p>
          </section>
        </div>
        <div class="selected" ref={selected}><Selection><Relatives /><Summary /></Selection></div>
      </aside>
    </>
  );
}
