// The lines of the side panel's lists.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { lastName } from "../lib/names";

interface Props {
  name: string;
  figure?: string;
  /** Drawn as a bar, from 0 to 1. */
  share?: number;
  note?: string;
  cue?: string;
  onClick: () => void;
}

/** What fits on a line of the side panel beside a figure. */
const ROOM = 30;

export function Item({ name, figure, share, note, cue, onClick }: Props) {
  return (
    <button type="button" class="item" title={name} onClick={onClick}>
      <span class="line"><b>{name.length > ROOM ? lastName(name) : name}</b><span>{figure}</span></span>
      {share !== undefined && <span class="meter"><i style={{ width: `${100 * share}%` }} /></span>}
      {(note ?? cue) && <span class="line muted"><span>{note}</span><span class="cue">{cue}</span></span>}
    </button>
  );
}

/** Shows the first few, and the rest on request. */
export function Some({ first, children }: { first: number; children: ComponentChildren[] }) {
  const [count, setCount] = useState(first);
  const hidden = children.length > count + 1 ? children.length - count : 0;
  return (
    <>
      {hidden ? children.slice(0, count) : children}
      {hidden > 0 && <p><button type="button" class="link" onClick={() => setCount(4 * count)}>{hidden} more</button></p>}
    </>
  );
}
