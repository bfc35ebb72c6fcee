import { useState } from "preact/hooks";
import type { SqlResult, SqlValue } from "../api/types";
import { plural } from "../lib/format";
import { useLoad } from "../lib/load";
import { Choice, Empty, Pending, Problem } from "../lib/widgets";
import { useSession } from "../state/session";
import { Grid } from "../tables/Grid";
import { LINE_HEIGHT, useLineScroll } from "../tables/scroll";
import { Editor } from "./Editor";
import { findExamples } from "./sqlExamples";

const MAX_ROWS = 10_000;

const integerOf = (value: SqlValue | undefined) => (typeof value === "bigint" || Number.isInteger(value) ? BigInt(value ?? 0) : undefined);

function Result({ columns, rows }: SqlResult) {
  const session = useSession();
  const scroll = useLineScroll(rows.length, LINE_HEIGHT + 2);
  const [cursor, setCursor] = useState<number>();

  function visit(index: number) {
    const value = (name: string) => rows[index]?.[columns.indexOf(name)];
    const start = integerOf(value("ts"));
    const depth = integerOf(value("depth"));
    const [tid, span, trace_id] = ["tid", "span_id", "trace_id"].map((name) => value(name)?.toString());
    const trace = session.experiment.traces[Number(value("trace") ?? NaN)]?.name;
    setCursor(index);
    if (start === undefined) return;
    const end = start + (integerOf(value("dur")) ?? 0n);
    session.visit({ start, end }, { tid, trace, span, trace_id, depth: depth === undefined ? undefined : Number(depth), at: start });
  }

  if (!rows.length) return <Empty>The query gave no rows.</Empty>;
  return (
    <Grid
      label="Result" columns={columns.map((name) => ({ name }))} size={rows.length} scroll={scroll} cursor={cursor} onCursor={visit}
      lineAt={(index) => ({ texts: (rows[index] ?? []).map((value) => String(value ?? "NULL")) })}
    />
  );
}

export function Sql() {
  const session = useSession();
  const offered = useLoad((signal) => findExamples(session.api, signal), [session]);
  const text = session.sql.value ?? offered.data?.[0]?.query;
  const [asked, setAsked] = useState<{ query: string }>();
  const result = useLoad(asked && ((signal) => session.api.sql({ ...asked, max_rows: MAX_ROWS }, signal)), [asked]);
  const examples = (offered.data ?? []).map(({ name, query }): [string, string] => [query, name]);
  if (text === undefined) return <Pending of={offered} />;

  function run(query: string) {
    session.sql.value = query;
    setAsked({ query });
  }

  return (
    <div class="workbench">
      <Editor label="SQL query" text={text} busy={result.busy} onInput={(typed) => (session.sql.value = typed)} onRun={() => run(text)}>
        <Choice label="Example" value={text} options={examples} onChange={run} />
        <span class="muted" role="status">{result.data && `${result.data.truncated ? "The first " : ""}${plural(result.data.rows.length, "row")}`}</span>
      </Editor>
      {result.data ? <Result {...result.data} /> : result.busy ? <Pending of={result} /> : result.error ? <Problem text={result.error} /> : (
        <Empty>Run a read-only SQLite query. A click on a row that has <code>ts</code> shows it on the timeline.</Empty>
      )}
    </div>
  );
}
