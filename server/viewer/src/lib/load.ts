// Fetching for components. Answers that are no longer wanted never reach them.
import { signal } from "@preact/signals";
import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "./format";

export interface Loaded<T> {
  data?: T;
  error?: string;
  busy: boolean;
}

type Loader<T> = (signal: AbortSignal) => Promise<T>;

/** Raised to load again whatever has failed. */
export const retries = signal(0);

/** A request this old is given up when another is due. */
const PATIENCE_MS = 400;

function useRetries(hasFailed: boolean): number {
  const seen = useRef(0);
  if (hasFailed) seen.current = retries.value;
  return seen.current;
}

const REST_MS = 150;

/** Waits for typing, a drag or the pointer to rest. Fails if the load was cancelled meanwhile. */
export async function rest(signal: AbortSignal): Promise<void> {
  await new Promise((resolve) => setTimeout(resolve, REST_MS));
  signal.throwIfAborted();
}

/** Loads whenever `inputs` change, and cancels the load before. There is no data in between. */
export function useLoad<T>(load: Loader<T> | undefined, inputs: unknown[]): Loaded<T> {
  const [result, setResult] = useState<Loaded<T> & { inputs: unknown[] }>();
  const attempt = useRetries(result?.error !== undefined);
  const all = [...inputs, attempt];
  useEffect(() => {
    const control = new AbortController();
    const finish = (outcome: Partial<Loaded<T>>) => {
      if (!control.signal.aborted) setResult({ ...outcome, busy: false, inputs: all });
    };
    load?.(control.signal).then((data) => finish({ data }), (error) => finish({ error: messageOf(error) }));
    return () => control.abort();
  }, all);
  return result?.inputs.every((input, i) => input === all[i]) ? result : { busy: !!load };
}

/**
 * For inputs that change with every frame of a pan or a scroll. One request runs at a time, those
 * that fell due meanwhile are dropped but for the last, and the data before stays until then.
 */
export function useFollow<T>(load: Loader<T> | undefined, inputs: unknown[]): Loaded<T> {
  const [result, setResult] = useState<Loaded<T>>({ busy: !!load });
  const queue = useRef<{ next?: Loader<T>; running?: AbortController; overdue?: boolean }>({}).current;

  async function drain() {
    for (let next = queue.next; next; next = queue.next) {
      const control = new AbortController();
      Object.assign(queue, { next: undefined, running: control, overdue: false });
      const timer = setTimeout(() => (queue.next ? control.abort() : (queue.overdue = true)), PATIENCE_MS);
      const outcome = await next(control.signal).then((data) => ({ data }), (error) => ({ error: messageOf(error) }));
      clearTimeout(timer);
      if (!control.signal.aborted) setResult({ ...outcome, busy: !!queue.next });
    }
    queue.running = undefined;
  }

  useEffect(() => {
    queue.next = load;
    if (!load) return;
    setResult((old) => (old.busy ? old : { ...old, busy: true }));
    if (!queue.running) void drain();
    else if (queue.overdue) queue.running.abort();
  }, [...inputs, useRetries(result.error !== undefined)]);
  useEffect(() => () => {
    queue.next = undefined;
    queue.running?.abort();
  }, []);
  return result;
}

/** For what a button starts. `run` ignores the press while the last is still busy. */
export function useAction(): { run: (action: () => Promise<unknown>) => void; busy: boolean; error?: string } {
  const [state, setState] = useState<Loaded<never>>({ busy: false });
  const run = (action: () => Promise<unknown>) => {
    if (state.busy) return;
    setState({ busy: true });
    action().then(() => setState({ busy: false }), (error) => setState({ busy: false, error: messageOf(error) }));
  };
  return { run, ...state };
}
