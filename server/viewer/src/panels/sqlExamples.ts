// The queries that the SQL tab offers.
import type { ExperimentApi } from "../api/experiment";

/** A table that is slower than this to give a row is taken to have some. */
const PATIENCE_MS = 2000;

export interface Example {
  name: string;
  /** It is offered only if this table has rows. */
  table?: string;
  query: string;
}

/** The first that suits a trace is the one that the editor starts with. */
const EXAMPLES: Example[] = [
  { name: "Slowest requests", table: "spans", query: "select service, name, ts, dur, trace_id, span_id\nfrom spans\nwhere root\norder by dur desc\nlimit 100" },
  {
    name: "Self time by operation", table: "spans",
    query: "select service, name, count(*) as count, sum(self_dur) as self_ns, sum(failed) as failed\nfrom spans\ngroup by service, name\norder by self_ns desc",
  },
  {
    name: "GPU time by operator", table: "gpu_activities",
    query: "select operator, count(*) as count, sum(dur) as gpu_ns\nfrom gpu_activities\ngroup by operator\norder by gpu_ns desc",
  },
  {
    name: "Longest waits for another rank", table: "collectives",
    query: "select rank, operation, wait, last_rank, trace, ts, dur\nfrom collectives\norder by wait desc\nlimit 100",
  },
  { name: "Longest calls", table: "calls", query: "select name, trace, tid, depth, ts, dur\nfrom calls\norder by dur desc\nlimit 100" },
  {
    name: "Heaviest stacks", table: "samples",
    query: "select sum(weight) as weight, unit, replace(stack, char(10), ' > ') as frames\nfrom samples\ngroup by stack, unit\norder by 1 desc\nlimit 100",
  },
  {
    name: "CPU time by thread", table: "sched",
    query: "select name, tid, sum(sched.dur) as cpu_ns\nfrom sched join threads using (utid, tid)\ngroup by utid\norder by cpu_ns desc",
  },
  { name: "Longest waits for a CPU", table: "wakeups", query: "select tid, waker_tid, ts, dur, trace\nfrom wakeups\norder by dur desc\nlimit 100" },
  {
    name: "Longest binder calls", table: "binder_calls",
    query: "select client_tid as tid, server_tid, code, ts, dur, trace\nfrom binder_calls\norder by dur desc\nlimit 100",
  },
  {
    name: "Longest delays from cause to effect", table: "links",
    query: "select kind, from_name, to_name, to_trace as trace, to_tid as tid, from_ts as ts, to_ts - from_ts as dur\nfrom links\norder by dur desc\nlimit 100",
  },
  { name: "Slowest disk requests", table: "block_requests", query: "select device, operation, bytes, tid, ts, dur, trace\nfrom block_requests\norder by dur desc\nlimit 100" },
  { name: "Late frames", table: "frames", query: "select layer, jank, overrun, ts, dur\nfrom frames\nwhere janky\norder by overrun desc\nlimit 100" },
  { name: "Warnings and errors in the log", table: "logs", query: "select ts, tid, priority, tag, message, trace\nfrom logs\nwhere priority >= 5" },
  {
    name: "Highest values of counters", table: "counters",
    query: "select name, pid, max(value) as value, ts\nfrom counters\ngroup by trace, name, pid\norder by value desc\nlimit 100",
  },
  { name: "Events by type", query: "select name, count(*) as count\nfrom events\ngroup by name\norder by count desc" },
];

export async function findExamples(api: ExperimentApi, signal: AbortSignal): Promise<Example[]> {
  const patient = AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]);
  const empty = new Set<string | undefined>();
  // One at a time, so as not to take all of the server's places for queries.
  for (const table of new Set(EXAMPLES.flatMap((example) => example.table ?? []))) {
    const result = await api.sql({ query: `select 1 from ${table} limit 1` }, patient).catch(() => undefined);
    if (result?.rows.length === 0) empty.add(table);
  }
  return EXAMPLES.filter(({ table }) => !empty.has(table));
}
