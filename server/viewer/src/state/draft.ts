// Typed work. The browser keeps it at every key, and keeps whatever is put in its place too.
import { signal } from "@preact/signals";
import { recall, remember } from "../lib/memory";

const MAX_EARLIER = 20;

interface Kept<T> {
  now?: T;
  isTyped?: boolean;
  earlier: T[];
}

function parse<T>(text: string | undefined): Kept<T> {
  try {
    return { earlier: [], ...(JSON.parse(text ?? "{}") as Partial<Kept<T>>) };
  } catch {
    return { earlier: [] };
  }
}

const isSame = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

export class Draft<T> {
  private readonly kept;

  constructor(private readonly key: string) {
    // This tab's own comes before the last of any tab.
    this.kept = signal(parse<T>(recall(key, "session") ?? recall(key)));
  }

  get now(): T | undefined {
    return this.kept.value.now;
  }

  /** What was typed and then replaced, the latest first. */
  get earlier(): T[] {
    return this.kept.value.earlier;
  }

  private keep(own: Kept<T>) {
    // Another tab may have typed since, and be closed by now.
    const last = parse<T>(recall(this.key));
    const isOthers = last.isTyped && ![this.kept.peek().now, own.now, ...own.earlier].some((each) => isSame(each, last.now));
    const kept = isOthers && last.now ? { ...own, earlier: [last.now, ...own.earlier].slice(0, MAX_EARLIER) } : own;
    this.kept.value = kept;
    for (const life of ["session", "local"] as const) remember(this.key, JSON.stringify(kept), life);
  }

  type(now: T): void {
    this.keep({ ...this.kept.peek(), now, isTyped: true });
  }

  replace(next: T): void {
    const { now, isTyped, earlier } = this.kept.peek();
    if (isSame(now, next)) return;
    const others = earlier.filter((each) => !isSame(each, next) && !isSame(each, now));
    const all = isTyped && now ? [now, ...others] : others;
    this.keep({ now: next, isTyped: earlier.some((each) => isSame(each, next)), earlier: all.slice(0, MAX_EARLIER) });
  }
}
