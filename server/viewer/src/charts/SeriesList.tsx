import { labelOf } from "../lib/tree";
import { useSetting } from "../state/view";
import type { SeriesChoice } from "./series";

const MAX_LISTED = 300;
const FILTER_FROM = 8;

export function SeriesList({ choice }: { choice: SeriesChoice }) {
  const [filter, setFilter] = useSetting("filter");
  const found = choice.listed.filter(({ entry }) => entry.labels.join(" ").toLowerCase().includes(filter.toLowerCase()));
  return (
    <div class="names series" role="group" aria-label="Series">
      {choice.listed.length >= FILTER_FROM && (
        <div class="filter">
          <input type="search" placeholder="Filter" aria-label="Filter series" value={filter} onInput={(event) => setFilter(event.currentTarget.value)} />
          <button type="button" class="quiet" onClick={() => choice.setChosen([])}>None</button>
        </div>
      )}
      {found.slice(0, MAX_LISTED).map(({ entry, indent }) => (
        <label key={entry.id} class="check" title={entry.labels.slice(0, 2).join("  ")} style={{ paddingLeft: 8 + 10 * indent }}>
          {entry.hasData && (
            <input
              type="checkbox" checked={choice.ids.includes(entry.id)} style={{ accentColor: choice.colorOf(entry.id) }}
              onChange={(event) => choice.tick(entry.id, event.currentTarget.checked)}
            />
          )}
          <span>{labelOf(entry)}</span>
          <small class="muted">{choice.figureOf(entry.id)}</small>
        </label>
      ))}
      {found.length > MAX_LISTED && <p class="muted">{found.length - MAX_LISTED} more: filter to find them</p>}
    </div>
  );
}
