// What the user may do. Until the server has said, nothing that writes is offered.
import { effect, signal } from "@preact/signals";
import { request } from "../api/http";
import { token } from "../api/token";
import { retries } from "../lib/load";

export const canWrite = signal(false);

export function followAccess(): void {
  effect(() => {
    void [token.value, retries.value];
    // If this fails, so does every other request, and those say why.
    request<{ role: string }>("GET", "/access").then(({ role }) => (canWrite.value = role !== "reader"), () => undefined);
  });
}
