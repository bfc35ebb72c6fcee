// The heading and the height of a view on the timeline.
import type { ComponentChildren } from "preact";
import { useContext, useEffect, useRef } from "preact/hooks";
import { Splitter } from "../lib/Splitter";
import { Busy, Icon, IconButton } from "../lib/widgets";
import { useSession } from "../state/session";
import { useFlag, useSetting, ViewId } from "../state/view";

const HEADING_HEIGHT = 30;
const LEAST_HEIGHT = 106;

export interface Heading {
  title: string;
  description: string;
  onClose: () => void;
  /** Its share of the room, beside other views that want more than there is. */
  weight: number;
}

interface Props {
  /** A view in a tab has none, and fills the tab. */
  heading?: Heading;
  tools?: ComponentChildren;
  /** What the content would take if there were room. */
  height: number;
  busy: boolean;
  children: ComponentChildren;
}

export function Frame({ heading, tools, height, busy, children }: Props) {
  const [isFolded, setFolded] = useFlag("folded");
  const [chosen, setChosen] = useSetting("height");
  const section = useRef<HTMLElement>(null);
  const wanted = useSession().wanted.value;
  const id = useContext(ViewId);
  useEffect(() => {
    if (heading && wanted?.id === id) section.current?.scrollIntoView({ block: "nearest" });
  }, [wanted]);
  const chosenHeight = Number(chosen);
  const whole = HEADING_HEIGHT + height;
  const style = !heading ? undefined
    : isFolded ? { flex: "none" }
    : chosenHeight ? { flex: "none", height: chosenHeight }
    : { flexGrow: heading.weight, maxHeight: whole, minHeight: Math.min(whole, LEAST_HEIGHT) };
  const resize = (pixels: number) => setChosen(String(Math.round(Math.max(2 * HEADING_HEIGHT, (section.current?.offsetHeight ?? 0) + pixels))));

  return (
    <section class="view" aria-label={heading?.title} aria-busy={busy} style={style} ref={section}>
      <header>
        {heading && (
          <button type="button" class="quiet title" title={heading.description} aria-expanded={!isFolded} onClick={() => setFolded(!isFolded)}>
            <Icon name={isFolded ? "closed" : "open"} /><span>{heading.title}</span>
          </button>
        )}
        <div class="tools">{!isFolded && tools}</div>
        {heading && <IconButton icon="close" label={`Close ${heading.title}`} onClick={heading.onClose} />}
        <Busy when={busy} />
      </header>
      {!isFolded && children}
      {heading && !isFolded && <Splitter label={`Height of ${heading.title}`} onMove={resize} />}
    </section>
  );
}
