// The legend and the search in a time graph's heading.
import { useMemo, useState } from "preact/hooks";
import { useAction } from "../lib/load";
import { length, scale } from "../lib/range";
import { Swatch, submitting } from "../lib/widgets";
import type { Viewport } from "../state/viewport";
import type { Content } from "./content";
import { firstMatch } from "./find";
import type { Looks } from "./looks";
import type { Model } from "./model";
import type { Picking } from "./picking";
import type { Source } from "./source";

/** A match narrower than this part of the view is zoomed to. */
const LEAST_VISIBLE = 0.005;

/** Of the states that were fetched. */
export function Legend({ content, looks }: { content: Content | undefined; looks: Looks }) {
  const fills = useMemo(() => {
    const found = new Map<string, string>();
    for (const states of content?.states.values() ?? []) {
      states.forEach(({ style, start }, i) => {
        const look = style && looks(style);
        if (look?.name) found.set(look.name, look.fill);
        if (content?.source.leavesHoles && start > (states[i - 1]?.end ?? start)) found.set("Too short to show", "var(--dense)");
      });
    }
    return [...found].sort(([a], [b]) => a.localeCompare(b));
  }, [content, looks]);
  return <ul class="legend" aria-label="Legend">{fills.map(([name, fill]) => <li key={name}><Swatch color={fill} />{name}</li>)}</ul>;
}

interface SearchProps {
  source: Source;
  viewport: Viewport;
  model: Model;
  picking: Picking;
  text: string;
  onInput: (text: string) => void;
}

export function Search({ source, viewport, model, picking, text, onInput }: SearchProps) {
  const action = useAction();
  const [missing, setMissing] = useState<string>();

  async function findNext() {
    const ids = [...(model.kept ?? model.nodes.values())].filter(({ entry }) => entry.hasData).map(({ entry }) => entry.id);
    const { start, end } = viewport.bounds;
    const from = picking.picked?.state ? picking.picked.state.start + 1n : viewport.range.value.start;
    const match = (await firstMatch(source, ids, text, { start: from, end })) ?? (await firstMatch(source, ids, text, { start, end: from }));
    setMissing(match ? undefined : text);
    if (!match) return;
    picking.pick(match.id, match.state);
    if (length(match.state) < scale(length(viewport.range.value), LEAST_VISIBLE)) {
      viewport.frame({ start: match.state.start - 4n * length(match.state), end: match.state.end + 4n * length(match.state) });
    }
    viewport.bringIntoView(match.state);
  }

  return (
    <form role="search" onSubmit={submitting(() => text && action.run(findNext))}>
      <span class="muted" role="status">{action.error ?? (action.busy ? "Searching…" : missing === text && "No match")}</span>
      <input
        type="search" placeholder="Search states" aria-label="Search states" value={text} spellcheck={false}
        title={`Dims what does not match; Enter goes to the next match.${source.leavesHoles ? "\nFor example: lock, or Duration > 10ms" : ""}`}
        onInput={(event) => onInput(event.currentTarget.value)}
      />
    </form>
  );
}
