// The requests of a trace of spans. Choosing one shows its waterfall.
import { useEffect } from "preact/hooks";
import type { SqlValue } from "../api/answers";
import { formatDuration, formatNumber, formatTime, plural } from "../lib/format";
import { rest, useFollow } from "../lib/load";
import { Check, Empty, Pending } from "../lib/widgets";
import { findKnown } from "../state/outputs";
import { useSession } from "../state/session";
import { useFlag, useSetting } from "../state/view";
import { Export } from "../tables/Export";
import { Grid, type GridLine } from "../tables/Grid";
import { useOrder, type Order } from "../tables/order";
import { LINE_HEIGHT, useLineScroll } from "../tables/scroll";
import { Frame } from "../timeline/Frame";

const MAX_ROWS = 10_000;
const COLUMNS = ["Request", "Duration", "Spans", "Failed", "Start", "Trace ID"];
const [NAME, DURATION, , FAILED, START, TRACE_ID] = [0, 1, 2, 3, 4, 5];
const BAR_CHARACTERS = 24;

/** A request is named after its longest root, and passes the filter if any of its spans does. */
function queryFor(filter: string, onlyFailed: boolean, { column, sign }: Order): string {
  const text = `'${filter.replaceAll("'", "''")}'`;
  const passes = `max(instr(lower(service || ': ' || name || ' ' || trace_id), lower(${text})))`;
  return `with requests as (select trace_id, min(ts) as ts, max(end_ts) - min(ts) as dur, count(*) as spans, sum(failed) as failed
    from spans group by trace_id having ${filter ? passes : 1} and ${onlyFailed ? "sum(failed)" : 1}),
  roots as (select trace_id, service || ': ' || name as request, max(dur) from spans where root group by trace_id)
  select request, dur, spans, failed, ts, trace_id from requests join roots using (trace_id)
  order by ${Math.min(column, TRACE_ID) + 1} ${sign < 0 ? "desc" : "asc"}, ts`;
}

export function Requests() {
  const session = useSession();
  const [filter, setFilter] = useSetting("filter");
  const [onlyFailed, setOnlyFailed] = useFlag("failed");
  const usual: Order = { column: DURATION, sign: -1 };
  const { order = usual, headerOf } = useOrder(usual);
  const query = queryFor(filter, onlyFailed, order);
  const loaded = useFollow(async (signal) => {
    if (filter) await rest(signal);
    return session.api.sql({ query, max_rows: MAX_ROWS }, signal);
  }, [query]);
  const rows = loaded.data?.rows ?? [];
  const scroll = useLineScroll(rows.length, LINE_HEIGHT + 2);
  const request = session.request.value;
  const cursor = rows.findIndex((row) => row[TRACE_ID] === request);
  const longest = rows.slice(scroll.first, scroll.first + scroll.count + 1).reduce((most, row) => Math.max(most, Number(row[DURATION])), 1);
  useEffect(() => {
    if (cursor >= 0 && scroll.isMeasured) scroll.show(cursor);
  }, [request, !rows.length, scroll.isMeasured]);

  function show(index: number) {
    const row = rows[index] ?? [];
    const waterfall = findKnown(session.outputs.value, "waterfall");
    const start = BigInt(row[START] ?? 0);
    session.leave();
    session.select(undefined);
    session.question.value = undefined;
    session.request.value = String(row[TRACE_ID]);
    session.viewport.frame({ start, end: start + BigInt(row[DURATION] ?? 0) });
    if (!waterfall) return;
    session.settings.set(waterfall.id, "top", "");
    session.open(waterfall);
  }

  function lineOf([name, duration, spans, failed, start, id]: SqlValue[]): GridLine {
    const text = formatDuration(Number(duration), 2);
    const bar = <span class="bar"><i style={{ width: `${(100 * Number(duration)) / longest}%` }} />{text}</span>;
    return {
      texts: [String(name), text.padStart(BAR_CHARACTERS), formatNumber(Number(spans)), failed ? String(failed) : "", formatTime(BigInt(start ?? 0), 1_000_000n), String(id)],
      cells: [undefined, bar, undefined, failed ? <span class="badge failed">{String(failed)}</span> : undefined],
    };
  }

  const tools = (
    <>
      <input type="search" class="wide" placeholder="Service, operation or trace id" aria-label="Filter requests" value={filter} onInput={(event) => setFilter(event.currentTarget.value)} />
      <Check label="Only failed" checked={onlyFailed} onChange={setOnlyFailed} />
      <span class="muted" role="status">{loaded.data && `${loaded.data.truncated ? "The first " : ""}${plural(rows.length, "request")}`}</span>
      <Export name="requests" fetchAs={(format) => session.api.export({ query, format })} />
    </>
  );
  return (
    <Frame tools={tools} height={0} busy={loaded.busy}>
      {!loaded.data ? <Pending of={loaded} /> : !rows.length ? <Empty>No request matches.</Empty> : (
        <Grid
          label="Requests" columns={COLUMNS.map((name, i) => ({ name, maxCharacters: i === NAME ? 44 : i === TRACE_ID ? 14 : undefined, header: headerOf(name, i, i === NAME || i > FAILED) }))}
          size={rows.length} scroll={scroll} cursor={cursor < 0 ? undefined : cursor} onCursor={show} lineAt={(index) => lineOf(rows[index] ?? [])}
        />
      )}
    </Frame>
  );
}
