import { useState } from "preact/hooks";
import type { SqlResult, SqlValue } from "../api/types";
import { plural } from "../lib/format";
import { useLoad } from "../lib/load";
import { Choice, Empty, Pending, Problem } from "../lib/widgets";
import { findKnown } from "../state/outputs";
import { useSession } from "../state/session";
import { Grid } from "../tables/Grid";
import { LINE_HEIGHT, useLineScroll } from "../tables/scroll";
import { Editor } from "./Editor";

const MAX_ROWS = 10_000;

const EXAMPLES = {
  "Longest calls": "select name, tid, depth, ts, dur\nfrom calls\norder by dur desc\nlimit 100",
  "CPU time by thread": "select name, tid, sum(sched.dur) as cpu_ns\nfrom sched join threads using (utid, tid)\ngroup by utid\norder by cpu_ns desc",
  "Longest waits for a CPU": "select tid, waker_tid, ts, dur\nfrom wakeups\norder by dur desc\nlimit 100",
  "Events by type": "select name, count(*) as count\nfrom events\ngroup by name\norder by count desc",
  "Tables and columns": "select t.name, group_concat(c.name, ', ') as columns\nfrom sqlite_schema t, pragma_table_info(t.name) c\ngroup by t.name",
};

const integerOf = (value: SqlValue | undefined) => (typeof value === "bigint" || Number.isInteger(value) ? BigInt(value ?? 0) : undefined);

function Result({ columns, rows }: SqlResult) {
  const session = useSession();
  const scroll = useLineScroll(rows.length, LINE_HEIGHT + 2);
  const [cursor, setCursor] = useState<number>();

  function visit(index: number) {
    const value = (name: string) => rows[index]?.[columns.indexOf(name)];
    const start = integerOf(value("ts"));
    const depth = integerOf(value("depth"));
    const tid = value("tid")?.toString();
    setCursor(index);
    if (start === undefined) return;
    const end = start + (integerOf(value("dur")) ?? 0n);
    session.visit({ start, end }, tid ? { tid, depth: depth === undefined ? undefined : Number(depth), at: start } : undefined);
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
  const hasCalls = findKnown(session.outputs.value, "flameChart");
  const text = session.sql.value ?? EXAMPLES[hasCalls ? "Longest calls" : "Events by type"];
  const [asked, setAsked] = useState<{ query: string }>();
  const result = useLoad(asked && ((signal) => session.api.sql({ ...asked, max_rows: MAX_ROWS }, signal)), [asked]);
  const examples = Object.entries(EXAMPLES).map(([name, query]): [string, string] => [query, name]);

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
