// Small traces in Trace Event JSON. Times are microseconds.
import { basename } from "node:path";
import { newFolder, serve, withPage, writeTrace } from "./harness.js";

export const threadName = (tid, name) => ({ ph: "M", name: "thread_name", pid: 1, tid, args: { name } });
export const call = (tid, name, ts, dur, more = {}) => ({ ph: "X", pid: 1, tid, name, ts, dur, ...more });
export const instant = (tid, name, ts, args = {}) => ({ ph: "i", s: "t", pid: 1, tid, name, ts, args });
export const jsonTrace = (...events) => JSON.stringify(events);

/** Threads named `thread 0` and up, with ids from 100, each with a call that has a callee. */
export const crowd = (count) => Array.from({ length: count }, (_, i) =>
  [threadName(100 + i, `thread ${i}`), call(100 + i, "work", 0, 100), call(100 + i, "step", 0, 50)]).flat();

let shared;

/** Opens these texts as one new experiment, on a daemon that all such tests share. */
export async function withTraces(texts, use, options) {
  const address = await (shared ??= serve([]));
  const paths = [texts].flat().map((text) => writeTrace("trace.json", text));
  const parameters = { paths, name: basename(newFolder()) };
  const { UUID } = await (await fetch(`${address}tsp/api/experiments`, { method: "POST", body: JSON.stringify({ parameters }) })).json();
  return withPage(`${address}#experiment=${UUID}`, use, options);
}
