// An output of type TABLE, such as the events. It follows the selection, and sets it.
import { useEffect, useRef, useState } from "preact/hooks";
import type { Column, Line, Output, Range } from "../api/types";
import { escapePattern } from "../graph/source";
import { formatNumber, formatPercent, formatTime, plural } from "../lib/format";
import { useFollow, useLoad } from "../lib/load";
import { between, bisect, contains, length } from "../lib/range";
import { Check, Empty, IconButton, Pending, Toggle } from "../lib/widgets";
import { callAt } from "../state/places";
import { useSession } from "../state/session";
import { useColumnSettings, useFlag, useSelection } from "../state/view";
import { Frame } from "../timeline/Frame";
import { Export } from "./Export";
import { Grid } from "./Grid";
import { MAX_LISTED, useMatches, type LineMatches } from "./matches";
import { placeOfLine, TIME_COLUMN, withTrace } from "./places";
import { LINE_HEIGHT, useLineScroll } from "./scroll";

const PAGE = 100;
/** It is shown as the axis shows it, and so cannot be filtered by the server's text. */
const SHOWN_TIME = "Timestamp";

/** The widest column, and the one that repeats the time, go where they push no other out of view. */
const LAST_COLUMNS = ["Contents", TIME_COLUMN];

const inOrder = (columns: Column[]) => [...columns].sort((a, b) => LAST_COLUMNS.indexOf(a.name) - LAST_COLUMNS.indexOf(b.name));

function statusOf(size: number, matches: LineMatches | undefined): string {
  if (!matches) return plural(size, "line");
  const progress = matches.reached === undefined ? "" : `, in the first ${formatPercent(matches.reached / size)}`;
  return `${formatNumber(matches.count)} of ${plural(size, "line")}${progress}${matches.count > MAX_LISTED ? `; ${formatNumber(MAX_LISTED)} are listed` : ""}`;
}

/** The protocol's tables give a duration as a bare number. */
const titleOf = (name: string) => (name === "Duration" ? "Duration (ns)" : name);

function useSearch(columns: Column[]) {
  const [patterns, setPattern] = useColumnSettings("find", columns.map(({ id }) => id));
  const [isRegex, setRegex] = useFlag("regex");
  const [isCaseSensitive, setCaseSensitive] = useFlag("case");
  const [keepsAll, setKeepsAll] = useFlag("context");
  const expressions = Object.fromEntries(Object.entries(patterns).map(([id, text]) => [id, (isCaseSensitive ? "" : "(?i)") + (isRegex ? text : escapePattern(text))]));
  const tools = (
    <>
      <Toggle sign="Aa" label="Match case" pressed={isCaseSensitive} onChange={setCaseSensitive} />
      <Toggle sign=".*" label="Regular expression" pressed={isRegex} onChange={setRegex} />
      <Check label="Only matches" checked={!keepsAll} onChange={(isOn) => setKeepsAll(!isOn)} />
    </>
  );
  return { patterns, setPattern, expressions, keepsAll, tools };
}

function Table({ output, columns }: { output: Output; columns: Column[] }) {
  const session = useSession();
  const api = session.api.output(output);
  const [size, setSize] = useState<number>();
  /** The rank of a line in the whole table. */
  const [cursor, setCursor] = useState<number>();
  const search = useSearch(columns);
  const matches = useMatches(api, search.expressions);
  const listed = search.keepsAll || matches?.error ? undefined : matches?.indexes;
  const rankAt = (position: number) => (listed ? listed[position] : position);
  const positionOf = (rank: number) => (listed ? bisect(listed, (each) => each >= rank) : rank);
  const scroll = useLineScroll(listed?.length ?? size ?? 0, 2 * LINE_HEIGHT + 4);
  const ids = { requested_table_column_ids: columns.map(({ id }) => id) };

  const low = Math.max(0, Math.floor(scroll.first / PAGE - 0.5)) * PAGE;
  const count = 2 * PAGE + scroll.count;
  const wanted = listed?.slice(low, low + count);
  const page = useFollow(async (signal) => {
    const answer = await api.lines({ ...ids, ...(wanted ? { requested_table_indexes: wanted } : { requested_table_index: low, requested_table_count: count }) }, signal);
    setSize(answer.size);
    return new Map(answer.lines.map((line) => [line.index, line]));
  }, [low, count, wanted?.join()]);

  // Several lines can share a time, so a selection that the table made must not move its cursor.
  const selection = useSelection();
  const own = useRef<Range>();
  const isOwn = selection && selection.start === own.current?.start && selection.end === own.current.end;
  const [opening] = useState(() => (scroll.isAtDefault ? session.viewport.range.peek().start : undefined));
  const followed = useFollow(!isOwn && (selection ?? opening) !== undefined ? async (signal) => {
    const { lowIndex } = await api.lines({ requested_times: [selection?.start ?? opening], requested_table_count: 0 }, signal);
    return { rank: lowIndex, isSelected: !!selection };
  } : undefined, [selection]);
  const hasFollowed = useRef(false);
  const isReady = !!size && scroll.isMeasured && matches?.reached === undefined;
  useEffect(() => {
    if (!followed.data || !isReady || isOwn) return;
    const { rank, isSelected } = followed.data;
    if (isSelected && selection) setCursor(rank);
    // At first, a link's own position comes before its selection.
    if (hasFollowed.current ? isSelected && selection : scroll.isAtDefault) scroll[isSelected ? "show" : "scrollTo"](positionOf(rank));
    hasFollowed.current = true;
  }, [followed.data, isReady]);

  function choose(line: Line | undefined, isExtending: boolean) {
    const place = placeOfLine(columns, line);
    if (!place) return;
    const range = (own.current = between(isExtending && selection ? selection.start : place.start, place.end));
    session.select(range);
    session.viewport.bringIntoView(range);
    if (isExtending || !(place.tid ?? place.span)) return;
    // If the trace cannot be told, the time is selected all the same.
    withTrace(session, place).then((row) => own.current === range && session.reveal(length(row) ? callAt(row, row) : row), () => undefined);
  }

  async function step(by: 1 | -1) {
    const all = matches?.indexes ?? [];
    const from = cursor ?? (rankAt(scroll.first) ?? 0) - by;
    const rank = all.at((by > 0 ? bisect(all, (each) => each > from) : bisect(all, (each) => each >= from) - 1) % (all.length || 1));
    if (rank === undefined) return;
    setCursor(rank);
    scroll.show(positionOf(rank));
    choose((await api.lines({ ...ids, requested_table_indexes: [rank] }).catch(() => undefined))?.lines[0], false);
  }

  const header = ({ id, name }: Column) => (
    <>
      {titleOf(name)}
      <input
        type="text" placeholder="Filter" aria-label={`Filter ${name}`} spellcheck={false} value={search.patterns[id] ?? ""}
        title="Enter goes to the next match, and Shift+Enter to the one before."
        onInput={(event) => {
          search.setPattern(id, event.currentTarget.value);
          if (!search.keepsAll) scroll.scrollTo(0);
        }}
        onKeyDown={(event) => event.key === "Enter" && void step(event.shiftKey ? -1 : 1)}
      />
    </>
  );

  function gridLine(position: number) {
    const line = page.data?.get(rankAt(position) ?? -1);
    if (!line) return undefined;
    const time = placeOfLine(columns, line)?.start;
    const isMatch = !listed && matches?.indexes[bisect(matches.indexes, (each) => each >= line.index)] === line.index;
    const isSelected = selection && time !== undefined && contains(selection, between(time, time));
    const texts = line.cells.map(({ content }, i) => (columns[i]?.name === SHOWN_TIME && time !== undefined ? formatTime(time) : content));
    const level = /^(?:warn|error|fatal)/.exec(texts[columns.findIndex(({ name }) => name === "Level")]?.toLowerCase() ?? "")?.[0] ?? "";
    return { texts, kind: `${level} ${isMatch ? "match" : isSelected ? "within" : ""}` };
  }

  const tools = (
    <>
      {matches?.error ? <span class="fault" role="alert">{matches.error}</span> : <span class="muted" role="status">{size !== undefined && statusOf(size, matches)}</span>}
      {matches && (
        <span class="check">
          <IconButton icon="up" label="Previous match" onClick={() => void step(-1)} /><IconButton icon="open" label="Next match" onClick={() => void step(1)} />{search.tools}
        </span>
      )}
      <Export name={output.name} fetchAs={(format) => api.export({ ...ids, format, table_search_expressions: listed && search.expressions })} />
    </>
  );
  const position = cursor === undefined ? undefined : positionOf(cursor);
  return (
    <Frame tools={tools} height={0} busy={page.busy || matches?.reached !== undefined}>
      {page.error && <Pending of={page} />}
      {size === 0 ? <Empty>This table has no lines.</Empty> : (
        <Grid
          label={output.name} size={listed?.length ?? size ?? 0} scroll={scroll} cursor={position} lineAt={gridLine}
          columns={columns.map((column) => ({ name: titleOf(column.name), tooltip: column.description, header: column.name === SHOWN_TIME ? undefined : header(column) }))}
          onCursor={(to, isExtending) => {
            setCursor(rankAt(to));
            choose(page.data?.get(rankAt(to) ?? -1), isExtending);
          }}
          onActivate={() => own.current && session.viewport.frame(own.current)}
        />
      )}
    </Frame>
  );
}

export function LinesTable({ output }: { output: Output }) {
  const { api } = useSession();
  const columns = useLoad((signal) => api.output(output).columns({}, signal).then(inOrder), [output.id]);
  return columns.data ? <Table output={output} columns={columns.data} /> : <Pending of={columns} />;
}
