// From a table's row to its place on the timeline.
import type { Column, Line, Output, Range } from "../api/types";
import type { Subject } from "../state/places";
import type { Session } from "../state/session";

export const TIME_COLUMN = "Timestamp ns";

export interface RowPlace extends Subject, Range {}

export function placeOfLine(columns: Column[], line: Line | undefined): RowPlace | undefined {
  const cell = (name: string) => line?.cells[columns.findIndex((column) => column.name === name)]?.content || undefined;
  const integer = (name: string) => (/^-?\d[\d,]*$/.test(cell(name) ?? "") ? BigInt(cell(name)?.replaceAll(",", "") ?? 0) : undefined);
  const start = integer(TIME_COLUMN);
  if (start === undefined) return undefined;
  return { start, end: start + (integer("Duration") ?? 0n), tid: cell("TID") ?? cell("Client TID"), trace: cell("Trace"), span: cell("Span ID"), trace_id: cell("Trace ID") };
}

/**
 * Traces may share thread ids, and even names. Where a row does not tell which it is of, the events
 * at its time do. If they leave a doubt, the row leads to no thread.
 */
export async function withTrace({ api, experiment: { traces } }: Session, row: RowPlace): Promise<RowPlace> {
  const candidates = traces.flatMap(({ name }, place) => (row.trace === undefined || name === row.trace ? place : []));
  if (row.place !== undefined || !row.tid) return row;
  if (candidates.length === 1) return { ...row, place: candidates[0] };
  const tid = /^-?\d+$/.test(row.tid) ? row.tid : `'${row.tid.replaceAll("'", "''")}'`;
  const within = `trace in (${candidates.join()})`;
  const { rows } = await api.sql({
    query: `select trace, trace in (select trace from events where ts = ${row.start} and coalesce(tid = ${tid}, 1)) from threads where tid = ${tid} and ${within} group by trace`,
  });
  const likely = rows.length > 1 ? rows.filter(([, hasEvent]) => hasEvent) : rows;
  return likely.length === 1 ? { ...row, place: Number(likely[0]?.[0]) } : { ...row, tid: undefined };
}

/** Statistics give only the times of their shortest and longest. The table of the same segments has the rest. */
export async function placeOfSegment(session: Session, statistics: Output, range: Range, place: number): Promise<RowPlace> {
  const id = statistics.id.replace("StatisticsDataProvider", "TableDataProvider").replace("segmentStatistics", "segmentTable");
  const table = session.outputs.peek().find((output) => output.type === "TABLE" && output.id === id);
  if (!table) return range;
  const api = session.api.output(table);
  const [columns, { lines }] = await Promise.all([api.columns({}), api.lines({ requested_times: [range.start], requested_table_count: 1000 })]);
  const name = session.experiment.traces[place]?.name;
  const found = lines.map((line) => placeOfLine(columns, line)).find((row) => row?.start === range.start && row.end === range.end && (row.trace ?? name) === name);
  return { ...(found ?? range), place };
}
