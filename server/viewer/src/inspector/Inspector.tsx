import { useEffect, useRef } from "preact/hooks";
import { useSession } from "../state/session";
import { Findings } from "./Findings";
import { Links } from "./Links";
import { Selection } from "./Selection";
import { SlowCalls } from "./SlowCalls";
import { Why } from "./Why";

export function Inspector() {
  const session = useSession();
  const aside = useRef<HTMLElement>(null);
  useEffect(() => aside.current?.scrollTo(0, 0), [session.question.value]);
  return (
    <aside class="inspector" ref={aside}>
      <Why />
      <Selection />
      <Links />
      <Findings />
      <SlowCalls />
      <section class="muted hints" aria-label="Hints">
        <p>Click a state to inspect it, or drag to select a range.</p>
        <p>Zoom with the wheel or <kbd>W</kbd> <kbd>S</kbd>, and pan with <kbd>A</kbd> <kbd>D</kbd>. To scroll, use the wheel over the names. <kbd>?</kbd> lists all keys.</p>
      </section>
    </aside>
  );
}
