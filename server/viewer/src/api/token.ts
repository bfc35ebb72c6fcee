// The bearer token, and the wait for one when the server asks.
import { signal } from "@preact/signals";
import { recall, remember } from "../lib/memory";

export const token = signal(recall("token", "session") ?? recall("token"));

/** Set while requests wait for a token. `reason` is why the last one was refused, if there was one. */
export const tokenWanted = signal<{ reason?: string } | undefined>(undefined);

let waiting: (() => void)[] = [];

export function authorization(): Record<string, string> {
  return token.peek() ? { Authorization: `Bearer ${token.peek()}` } : {};
}

/** Resolves once there is another token than the one that was refused. */
export function awaitToken(refused: string | undefined, reason: string): Promise<void> {
  if (refused !== token.peek()) return Promise.resolve();
  tokenWanted.value = { reason: refused && reason };
  return new Promise((resolve) => waiting.push(resolve));
}

export function signIn(text: string, isLasting: boolean): void {
  token.value = text;
  remember("token", text, "session");
  remember("token", isLasting ? text : undefined);
  tokenWanted.value = undefined;
  waiting.forEach((resume) => resume());
  waiting = [];
}

function forget() {
  remember("token", undefined, "session");
  remember("token", undefined);
  location.reload();
}

/** Each tab holds its own copy of the token. */
const signOuts = new BroadcastChannel("tracewell.sign-out");
signOuts.onmessage = forget;

export function signOut(): void {
  signOuts.postMessage(null);
  forget();
}
