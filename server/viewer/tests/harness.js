// Runs the daemon on loopback, and one Chromium for all tests.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const BINARY = process.env.TRACEWELL ?? join(ROOT, "build/tracewell");
export const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 60_000);

export const EXAMPLES = join(ROOT, "examples");
export const SAMPLE = join(EXAMPLES, "shop.tgid.txt.gz");

const scratch = mkdtempSync(join(tmpdir(), "tracewell-viewer-"));
const daemons = [];
let browser;
let failures = 0;

export const newFolder = () => mkdtempSync(join(scratch, "folder-"));

export function writeTrace(name, text, folder = newFolder()) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

export const command = (...words) => execFileSync(BINARY, words, { encoding: "utf8" }).trim();

/** Returns the address of its page. */
export async function serve(words, data = newFolder()) {
  const daemon = spawn(BINARY, ["serve", "--listen", "127.0.0.1:0", "--data-dir", data, ...words], { stdio: ["ignore", "pipe", "inherit"] });
  daemons.push(daemon);
  for await (const line of createInterface(daemon.stdout)) {
    const [, address] = /is serving (http:\/\/[^/]+\/)/.exec(line) ?? [];
    if (address) return address;
  }
  throw new Error("The daemon did not start");
}

/** The program that the variable names, or else the first of these on PATH. */
export function findProgram(variable, ...names) {
  const found = process.env[variable] ?? process.env.PATH.split(delimiter).flatMap((folder) => names.map((name) => join(folder, name))).find(existsSync);
  assert(found, `${names[0]} is not on PATH: install it, or set ${variable}`);
  return found;
}

function launch() {
  const executablePath = findProgram("CHROMIUM", "chromium", "chromium-browser", "google-chrome");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"], ignoreDefaultArgs: ["--hide-scrollbars"] });
}

/** Gives `use` a page with nothing remembered. Fails if the page throws, or oversteps its policy. */
export async function withPage(address, use, options = {}) {
  const context = await (await (browser ??= launch())).newContext({ viewport: { width: 1440, height: 900 }, ...options });
  const page = await context.newPage();
  const faults = [];
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(new URL(address).origin) || faults.push(`Requested ${request.url()}`));
  try {
    await page.goto(address);
    return await use(page);
  } catch (error) {
    if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `failure-${++failures}.png`) });
    throw error;
  } finally {
    await context.close();
    assert.deepEqual(faults, []);
  }
}

/** Returns the first true result of `condition`. */
export async function until(condition) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const result = await condition();
    if (result) return result;
    assert(Date.now() < deadline, `Gave up waiting for ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 30));
  }
}

export async function stopAll() {
  await (await browser)?.close();
  await Promise.all(daemons.map((daemon) => daemon.kill() && once(daemon, "exit")));
  rmSync(scratch, { recursive: true });
}
