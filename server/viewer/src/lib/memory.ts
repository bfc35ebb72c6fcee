// Settings that the browser keeps. It may refuse to, and then nothing is kept.

type Life = "local" | "session";

const storage = (life: Life): Storage => (life === "local" ? localStorage : sessionStorage);

export function recall(key: string, life: Life = "local"): string | undefined {
  try {
    return storage(life).getItem(`tracewell.${key}`) ?? undefined;
  } catch {
    return undefined;
  }
}

export function remember(key: string, value: string | undefined, life: Life = "local"): void {
  try {
    if (value === undefined) storage(life).removeItem(`tracewell.${key}`);
    else storage(life).setItem(`tracewell.${key}`, value);
  } catch {
    // Full, or turned off.
  }
}
