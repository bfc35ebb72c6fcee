// Requests, their errors, and the protocol's envelope.
import { decode, encode } from "./json";
import { authorization, awaitToken, token } from "./token";

/** Relative, so that a proxy can put the page under any prefix. */
export const API = "tsp/api";

const POLL_MS = 250;

export class ApiError extends Error {
  constructor(readonly status: number, message: string) {
    super(message);
  }
}

export const hasStatus = (error: unknown, status: number): boolean =>
  error instanceof ApiError && error.status === status;

export function refusal(status: number, body: string): ApiError {
  try {
    const { title } = JSON.parse(body) as { title?: string };
    if (title) return new ApiError(status, title);
  } catch {
    // A proxy's own page.
  }
  return new ApiError(status, `The server answered with status ${status}`);
}

export async function pause(signal?: AbortSignal): Promise<void> {
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  signal?.throwIfAborted();
}

/** If the server wants a token, this waits until the user gives one. */
export async function send(method: string, path: string, body?: object, signal?: AbortSignal): Promise<Response> {
  for (;;) {
    const used = token.peek();
    const headers = { "Content-Type": "application/json", ...authorization() };
    const response = await fetch(API + path, { method, headers, signal, body: body && encode(body) }).catch(() => {
      signal?.throwIfAborted();
      throw new ApiError(0, "The server does not answer. Is it still running?");
    });
    if (response.status === 200) return response;
    const error = refusal(response.status, await response.text());
    if (response.status !== 401) throw error;
    await awaitToken(used, error.message);
  }
}

export const request = async <T>(method: string, path: string, body?: object, signal?: AbortSignal): Promise<T> =>
  decode(await (await send(method, path, body, signal)).text()) as T;

/** Asks again while the answer is RUNNING, and returns its model. */
export async function query<T>(path: string, parameters: object, signal?: AbortSignal): Promise<T> {
  for (;;) {
    const answer = await request<{ model: T; status: string; statusMessage: string }>("POST", path, { parameters }, signal);
    if (answer.status === "COMPLETED") return answer.model;
    if (answer.status !== "RUNNING") throw new ApiError(200, answer.statusMessage);
    await pause(signal);
  }
}
