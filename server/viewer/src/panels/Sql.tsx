import type { CompletionSource } from "@codemirror/autocomplete";
import { SQLite, sql, type SQLNamespace } from "@codemirror/lang-sql";
import { useMemo, useRef, useState } from "preact/hooks";
import type { SqlResult, SqlTable, SqlValue } from "../api/answers";
import { plural } from "../lib/format";
import { useLoad } from "../lib/load";
import { compare } from "../lib/range";
import { Empty, Menu, Pending, Problem } from "../lib/widgets";
import { useSession } from "../state/session";
import { Export } from "../tables/Export";
import { Grid } from "../tables/Grid";
import { useOrder } from "../tables/order";
import { withTrace } from "../tables/places";
import { LINE_HEIGHT, useLineScroll } from "../tables/scroll";
import { Editor } from "./Editor";
import { findExamples } from "./sqlExamples";
import { SqlTables } from "./SqlTables";

const MAX_ROWS = 10_000;

const integerOf = (value: SqlValue | undefined) => (typeof value === "bigint" || Number.isInteger(value) ? BigInt(value ?? 0) : undefined);

function byValue(a: SqlValue | undefined, b: SqlValue | undefined): number {
  if (typeof a === "string" || typeof b === "string") return String(a ?? "").localeCompare(String(b ?? ""));
  return typeof a === "bigint" && typeof b === "bigint" ? compare(a, b) : Number(a ?? -Infinity) - Number(b ?? -Infinity) || 0;
}

function Result({ columns, rows: given }: SqlResult) {
  const session = useSession();
  const scroll = useLineScroll(given.length, LINE_HEIGHT + 2);
  const [cursor, setCursor] = useState<number>();
  const { order, key, headerOf } = useOrder();
  const rows = useMemo(() => (order ? [...given].sort((a, b) => order.sign * byValue(a[order.column], b[order.column])) : given), [given, key]);

  async function visit(index: number) {
    const value = (name: string) => rows[index]?.[columns.indexOf(name)];
    const [start, dur, depth, place] = ["ts", "dur", "depth", "trace"].map((name) => integerOf(value(name)));
    const [tid, span, trace_id, name] = ["tid", "span_id", "trace_id", "name"].map((column) => value(column)?.toString());
    setCursor(index);
    if (start === undefined) return;
    const given = { start, end: start + (dur ?? 0n), tid, span, trace_id, place: place === undefined ? undefined : Number(place) };
    const row = await withTrace(session, given).catch(() => ({ ...given, tid: undefined }));
    session.visit(row, { ...row, name, depth: depth === undefined ? undefined : Number(depth), at: start, until: dur ? row.end : undefined });
  }

  if (!rows.length) return <Empty>The query gave no rows.</Empty>;
  return (
    <Grid
      label="Result" columns={columns.map((name, i) => ({ name, header: headerOf(name, i, typeof given[0]?.[i] === "string") }))}
      size={rows.length} scroll={scroll} cursor={cursor} onCursor={(index) => void visit(index)}
      lineAt={(index) => ({ texts: (rows[index] ?? []).map((value) => String(value ?? "NULL")) })}
    />
  );
}

/** The columns of the tables that the query names are offered without their table, too. */
function languageFor(tables: SqlTable[]) {
  const columnsOf = ({ columns }: SqlTable) => columns.map(({ name, type, description }) => ({ label: name, detail: type, info: description, boost: 1 }));
  const schema: SQLNamespace = Object.fromEntries(tables.map((table) =>
    [table.name, { self: { label: table.name, info: table.description, boost: 2 }, children: columnsOf(table) }]));
  const support = sql({ dialect: SQLite, schema });
  const autocomplete: CompletionSource = (context) => {
    const word = context.matchBefore(/[\w.]+/);
    const words = new Set(context.state.doc.toString().toLowerCase().split(/\W+/));
    return word && !word.text.includes(".") ? { from: word.from, options: tables.filter(({ name }) => words.has(name)).flatMap(columnsOf) } : null;
  };
  return [support, support.language.data.of({ autocomplete })];
}

export function Sql() {
  const session = useSession();
  const { sql: draft, api } = session;
  const offered = useLoad((signal) => findExamples(api, signal), [session]);
  const tables = useLoad(api.tables, [session]).data;
  const language = useMemo(() => languageFor(tables ?? []), [tables]);
  const [asked, setAsked] = useState<{ query: string }>();
  const [showsTables, setShowsTables] = useState(false);
  const typist = useRef<(text: string) => void>(null);
  const result = useLoad(asked && ((signal) => api.sql({ ...asked, max_rows: MAX_ROWS }, signal)), [asked]);
  const text = draft.now ?? offered.data?.[0]?.query;
  if (text === undefined) return <Pending of={offered} />;

  function run(query: string) {
    for (const name of ["sort", "line"]) session.settings.set("sql", name, "");
    setShowsTables(false);
    setAsked({ query });
  }

  function runExample(query: string) {
    draft.replace(query);
    run(query);
  }

  const { data } = result;
  return (
    <div class="workbench">
      <Editor label="SQL query" text={text} language={language} busy={result.busy} typist={typist} onInput={(typed) => draft.type(typed)} onRun={() => run(text)} onStop={() => setAsked(undefined)}>
        <Menu label="Examples" items={(offered.data ?? []).map(({ name, query }) => [name, () => runExample(query)])} />
        <Menu label="Your drafts" items={draft.earlier.map((query) => [query.replace(/\s+/g, " ").slice(0, 80), () => draft.replace(query)])} />
        <button type="button" class="quiet" aria-pressed={showsTables || !asked} onClick={() => setShowsTables(!showsTables)}>Tables</button>
      </Editor>
      <div class="view">
        {showsTables || !asked ? <SqlTables tables={tables ?? []} onName={(name) => typist.current?.(name)} /> : data ? (
          <>
            <header>
              <div class="tools">
                <span class="muted" role="status">{data.truncated ? "The first " : ""}{plural(data.rows.length, "row")}</span>
                <Export name="query" fetchAs={(format) => api.export({ ...asked, format })} />
              </div>
            </header>
            <Result {...data} />
          </>
        ) : result.busy ? <Pending of={result} /> : <Problem text={result.error} />}
      </div>
    </div>
  );
}
