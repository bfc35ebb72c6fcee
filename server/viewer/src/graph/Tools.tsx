// The legend and the search in a time graph's heading.
import { useMemo } from "preact/hooks";
import { formatNumber, formatPercent } from "../lib/format";
import { IconButton, Swatch, Toggle } from "../lib/widgets";
import type { Content } from "./content";
import type { Look, Looks } from "./looks";
import type { Search } from "./search";

/** Of the states that were fetched. */
export function Legend({ content, looks }: { content: Content | undefined; looks: Looks }) {
  return useMemo(() => {
    const found = new Map<string, Pick<Look, "fill" | "isHatched">>();
    const counts = new Map<string, number>();
    for (const states of content?.states.values() ?? []) {
      states.forEach(({ style, start }, i) => {
        const look = style && looks(style);
        if (look?.name) counts.set(look.name, (counts.get(look.name) ?? 0) + 1);
        if (look?.name) found.set(look.name, look);
        if (content?.source.leavesHoles && start > (states[i - 1]?.end ?? start)) found.set("Too short to show", { fill: "var(--dense)" });
      });
    }
    // Where there is no room for all, the rare ones go. The order holds still while the counts change a little.
    const rank = (name: string) => Math.floor(Math.log10(counts.get(name) ?? 1));
    const names = [...found.keys()].sort((a, b) => rank(b) - rank(a) || a.localeCompare(b));
    return (
      <ul class="legend" aria-label="Legend" title={names.join(", ")}>
        {names.map((name) => <li key={name}><Swatch color={found.get(name)?.fill ?? ""} isHatched={found.get(name)?.isHatched} />{name}</li>)}
      </ul>
    );
  }, [content, looks]);
}

function statusOf({ found, index, busy }: Search): string {
  if (!found) return busy ? "Searching…" : "";
  if (!found.count) return "No match";
  const count = index === undefined ? `${formatNumber(found.count)} ${found.count === 1 ? "match" : "matches"}` : `${formatNumber(index + 1)} of ${formatNumber(found.count)}`;
  return found.share === undefined ? count : `${count}, ${formatPercent(found.share)}`;
}

export function SearchBox({ search, hasFilters }: { search: Search; hasFilters: boolean }) {
  const { query: { text, syntax, isCaseSensitive }, error } = search;
  const toggle = (wanted: string) => (isOn: boolean) => search.setSyntax(isOn ? wanted : "");
  return (
    <div role="search" class={text ? "active" : ""}>
      {error ? <span class="fault" role="alert" title={error}>{error}</span> : <span class="muted" role="status">{statusOf(search)}</span>}
      {text && (
        <>
          <IconButton icon="up" label="Previous match (Shift+Enter)" onClick={() => search.go(-1)} />
          <IconButton icon="open" label="Next match (Enter)" onClick={() => search.go(1)} />
          <Toggle sign="Aa" label="Match case" pressed={isCaseSensitive} onChange={search.setCaseSensitive} />
          <Toggle sign=".*" label="Regular expression" pressed={syntax === "regex"} onChange={toggle("regex")} />
          {hasFilters && <Toggle sign="<=" label="Filter on fields, such as Duration > 10ms" pressed={syntax === "filter"} onChange={toggle("filter")} />}
        </>
      )}
      <input
        key="text" type="search" placeholder="Search" aria-label="Search names" value={text} spellcheck={false} aria-invalid={!!error}
        onInput={(event) => search.setText(event.currentTarget.value)} onKeyDown={(event) => event.key === "Enter" && search.go(event.shiftKey ? -1 : 1)}
      />
    </div>
  );
}
