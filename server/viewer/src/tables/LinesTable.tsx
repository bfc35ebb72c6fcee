// An output of type TABLE, such as the events. It follows the selection, and sets it.
import { useEffect, useRef, useState } from "preact/hooks";
import type { Column, Line, Output, Range } from "../api/types";
import { plural } from "../lib/format";
import { useAction, useFollow, useLoad } from "../lib/load";
import { between, contains } from "../lib/range";
import { Empty, IconButton, Pending } from "../lib/widgets";
import { useSession } from "../state/session";
import { Frame } from "../timeline/Frame";
import { Grid } from "./Grid";
import { LINE_HEIGHT, useLineScroll } from "./scroll";

const PAGE = 100;
const TIME_COLUMN = "Timestamp ns";

/** The widest column, and the one that repeats the time, go where they push no other out of view. */
const LAST_COLUMNS = ["Contents", TIME_COLUMN];

const inOrder = (columns: Column[]) => [...columns].sort((a, b) => LAST_COLUMNS.indexOf(a.name) - LAST_COLUMNS.indexOf(b.name));

function Table({ output, columns }: { output: Output; columns: Column[] }) {
  const session = useSession();
  const api = session.api.output(output);
  const [size, setSize] = useState<number>();
  const [cursor, setCursor] = useState<number>();
  const [patterns, setPatterns] = useState<Record<number, string>>({});
  const [isMissing, setMissing] = useState(false);
  const scroll = useLineScroll(size ?? 0, 2 * LINE_HEIGHT + 4);
  const search = useAction();
  const expressions = Object.fromEntries(Object.entries(patterns).filter(([, pattern]) => pattern));
  const isSearching = Object.keys(expressions).length > 0;
  const common = { requested_table_column_ids: columns.map(({ id }) => id), table_search_expressions: expressions };

  const low = Math.max(0, Math.floor(scroll.first / PAGE - 0.5)) * PAGE;
  const page = useFollow(async (signal) => {
    const lines = await api.lines({ ...common, requested_table_index: low, requested_table_count: 2 * PAGE + scroll.count }, signal);
    setSize(lines.size);
    return lines;
  }, [low, scroll.count, patterns]);
  const lineAt = (index: number) => page.data?.lines[index - page.data.lowIndex];
  const cell = (line: Line | undefined, name: string) => line?.cells[columns.findIndex((column) => column.name === name)]?.content;
  const timeOf = (line: Line | undefined) => (/^-?\d+$/.test(cell(line, TIME_COLUMN) ?? "") ? BigInt(cell(line, TIME_COLUMN) ?? 0) : undefined);

  // Several lines can share a time, so a selection that the table made must not move its cursor.
  const selection = session.viewport.selection.value;
  const own = useRef<Range>();
  const followed = useFollow(selection && selection !== own.current ? (signal) =>
    api.lines({ requested_times: [selection.start], requested_table_count: 1 }, signal) : undefined, [selection]);
  useEffect(() => {
    if (!followed.data || !size) return;
    setCursor(followed.data.lowIndex);
    scroll.show(followed.data.lowIndex);
  }, [followed.data, !size]);

  function choose(line: Line | undefined, isExtending: boolean) {
    const time = timeOf(line);
    if (time === undefined) return;
    const duration = BigInt(/^\d[\d,]*$/.exec(cell(line, "Duration") ?? "")?.[0].replaceAll(",", "") ?? 0);
    const range = between(isExtending && selection ? selection.start : time, time + duration);
    const tid = cell(line, "TID");
    session.select(range);
    session.viewport.bringIntoView(range);
    if (tid) session.reveal({ tid });
    own.current = session.viewport.selection.value;
  }

  const find = (step: 1 | -1) => search.run(async () => {
    const from = cursor === undefined ? scroll.first : cursor + step;
    const direction = step > 0 ? "NEXT" : "PREVIOUS";
    const [line] = from < 0 ? [] : (await api.lines({ ...common, requested_table_index: from, requested_table_count: 1, table_search_direction: direction })).lines;
    setMissing(!line);
    if (!line) return;
    setCursor(line.index);
    scroll.show(line.index);
    choose(line, false);
  });

  const header = ({ id, name }: Column) => (
    <>
      {name}
      <input
        type="text" placeholder="Search" aria-label={`Search ${name}`} spellcheck={false} value={patterns[id] ?? ""}
        title="A regular expression. Enter goes to the next match, and Shift+Enter to the one before."
        onInput={(event) => {
          setPatterns({ ...patterns, [id]: event.currentTarget.value });
          setMissing(false);
        }}
        onKeyDown={(event) => event.key === "Enter" && isSearching && find(event.shiftKey ? -1 : 1)}
      />
    </>
  );

  function gridLine(index: number) {
    const line = lineAt(index);
    const time = timeOf(line);
    const isSelected = selection && time !== undefined && contains(selection, between(time, time));
    return line && { texts: line.cells.map(({ content }) => content), kind: line.tags ? "match" : isSelected ? "within" : undefined };
  }

  const tools = (
    <>
      <span class="muted">{size !== undefined && plural(size, "line")}</span>
      {isSearching && <><IconButton icon="up" label="Previous match" onClick={() => find(-1)} /><IconButton icon="open" label="Next match" onClick={() => find(1)} /></>}
      <span class="muted" role="status">{search.error ?? (search.busy ? "Searching…" : isMissing && "No more matches that way")}</span>
    </>
  );
  return (
    <Frame tools={tools} height={0} busy={page.busy || search.busy}>
      {page.error && <Pending of={page} />}
      {size === 0 ? <Empty>This table has no lines.</Empty> : (
        <Grid
          label={output.name} size={size ?? 0} scroll={scroll} cursor={cursor} lineAt={gridLine}
          columns={columns.map((column) => ({ name: column.name, tooltip: column.description, header: header(column) }))}
          onCursor={(index, isExtending) => {
            setCursor(index);
            choose(lineAt(index), isExtending);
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
