// The start page, uploads, and who may do what.
import assert from "node:assert/strict";
import { cpSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { before, it } from "node:test";
import { call, jsonTrace, threadName } from "./fixtures.js";
import { EXAMPLES, SAMPLE, command, newFolder, serve, until, withPage, writeTrace } from "./harness.js";
import { addView, button, drop, linkField, rowNames, sees, view } from "./page.js";

const named = (name) => jsonTrace(threadName(2, name), call(2, "work", 0, 100));

/** Its format is known at once, but it fails when it is indexed. */
const UNREADABLE = '{"traceEvents":[{"ph":"X","name":';

async function dropFolders(page, files) {
  await button(page, "Choose files").waitFor();
  const tools = await page.context().newCDPSession(page);
  for (const type of ["dragEnter", "dragOver", "drop"]) await tools.send("Input.dispatchDragEvent", { type, x: 300, y: 300, data: { items: [], files, dragOperationsMask: 1 } });
}

export default function () {
  let address;
  before(async () => (address = await serve([])));

  it("uploads each namesake once, and goes back to the one before", () => withPage(address, async (page) => {
    const puts = [];
    page.on("request", (request) => request.method() === "PUT" && puts.push(request.url()));
    await sees(view(page, "Library"), "no traces yet");
    await page.getByLabel("Files", { exact: true }).setInputFiles({ name: "trace.json", mimeType: "application/json", buffer: Buffer.from(named("first")) });
    await sees(view(page, "Flame Chart"), "first (2)");
    for (const name of ["second", "third"]) {
      await drop(page, { "trace.json": named(name) });
      await sees(view(page, "Flame Chart"), `${name} (2)`);
    }
    assert.equal(puts.length, 3);
    await page.goBack();
    await sees(view(page, "Flame Chart"), "second (2)");
  }));

  it("opens the good files of a drop, and names the bad ones", () => withPage(address, async (page) => {
    await button(page, "Choose files").waitFor();
    await drop(page, { "a.json": named("good a"), "b.txt": "not a trace\n", "c.json": named("good c"), "d.json": UNREADABLE });
    const dialog = page.getByRole("dialog", { name: "Opened 2 traces, and left out 2" });
    await sees(dialog.getByRole("alert"), /^b\.txt: /);
    await sees(dialog.getByRole("alert"), /^d\.json: /);
    await button(dialog, "OK").click();
    await sees(view(page, "Flame Chart"), "good c (2)");
  }));

  it("opens a dropped folder as one experiment", () => withPage(address, async (page) => {
    const folder = join(newFolder(), "job");
    mkdirSync(join(folder, "é".repeat(80)), { recursive: true });
    cpSync(join(EXAMPLES, "training/rank0.json.gz"), join(folder, "rank0.json.gz"));
    cpSync(join(EXAMPLES, "training/rank1.json.gz"), join(folder, "é".repeat(80), "rank1.json.gz"));
    await dropFolders(page, [folder]);
    await sees(view(page, "GPU Activity"), "rank 1 GPU 1");
    await sees(view(page, "GPU Activity"), "rank 0 GPU 0");
  }));

  it("makes one experiment of several folders, and opens ticked traces together", () => withPage(address, async (page) => {
    const experiments = async () => (await (await fetch(`${address}tsp/api/library/experiments`)).json()).total;
    const before = await experiments();
    const folders = ["east", "west"].map((name) => {
      const folder = join(newFolder(), name);
      mkdirSync(folder);
      for (const host of [`${name}1`, `${name}2`]) writeTrace(`${host}.json`, named(host), folder);
      return folder;
    });
    await dropFolders(page, folders);
    await sees(view(page, "Flame Chart"), "west2 (2)");
    assert.equal(await experiments(), before + 1);

    await button(page, "Library").click();
    await view(page, "Library").getByLabel("Show").selectOption("traces");
    for (const name of [/^Choose .*east1/, /^Choose .*west1/]) await page.getByLabel(name).check();
    await button(page, "Open 2 traces together").click();
    await sees(view(page, "Flame Chart"), "west1 (2)");
    assert.deepEqual((await rowNames(view(page, "Flame Chart"))).filter((name) => name.endsWith("(2)")), ["east1 (2)", "west1 (2)"]);
  }));

  it("searches the library, tags a trace, marks a failed one, and removes it", () => withPage(address, async (page) => {
    const library = view(page, "Library");
    const names = async () => (await library.getByRole("link").allTextContents()).sort().join();
    for (const path of [writeTrace("nightly-good.json", named("good")), writeTrace("nightly-cut.json", UNREADABLE)]) {
      await fetch(`${address}tsp/api/experiments`, { method: "POST", body: JSON.stringify({ parameters: { paths: [path] } }) });
    }
    await until(async () => (await (await fetch(`${address}tsp/api/library/experiments?state=failed`)).json()).total);
    await library.getByLabel("Search the library").fill("nightly");
    await until(async () => (await names()) === "nightly-cut.json,nightly-good.json");
    await sees(library.getByRole("row", { name: /nightly-cut/ }), /^failed$/);
    assert.match(await library.getByRole("row", { name: /nightly-good/ }).innerText(), new RegExp(`${new Date().getFullYear()}.*\\d+ B\\s+100 µs`, "s"));

    await button(library, "Tags and note of nightly-good.json").click();
    await page.getByLabel("Tags, with commas between").fill("release, arm");
    await button(page, "Save").click();
    await button(library, "release").first().click();
    await until(async () => (await names()) === "nightly-good.json");
    await library.getByRole("link").click();
    await sees(view(page, "Flame Chart"), "good (2)");
    await page.goBack();
    await until(async () => (await names()) === "nightly-good.json");

    await button(library, "release").first().click();
    page.on("dialog", (question) => question.accept());
    await button(library, "Remove nightly-cut.json").click();
    await until(async () => (await names()) === "nightly-good.json");
    await library.getByLabel("Show").selectOption("traces");
    await button(library, /^nightly-good/).waitFor();
    assert.equal(await library.getByText("nightly-cut").count(), 0);
  }));

  it("asks for a token, offers a reader nothing that writes, and signs all tabs out", async () => {
    const data = newFolder();
    const token = command("token", "add", "ada", "--role", "reader", "--data-dir", data);
    await withPage(await serve(["--auth", SAMPLE], data), async (page) => {
      const other = await page.context().newPage();
      await other.goto(`${page.url()}#library`);
      await page.getByLabel("Token").fill("wrong");
      await page.keyboard.press("Enter");
      await page.getByRole("dialog").getByRole("alert").waitFor();
      for (const each of [page, other]) {
        await each.getByLabel("Token").fill(token);
        await each.keyboard.press("Enter");
      }
      await button(view(page, "Slow calls"), /^handle_request/).click();
      await sees(view(page, "Why it took so long"), "stock sync");
      await until(() => linkField(page, "why"));
      assert(!page.url().includes(token));

      await view(other, "Library").getByRole("link").waitFor();
      await addView(page, "Time Offsets");
      await sees(page.getByRole("dialog"), "No view has such a name");
      await page.keyboard.press("Escape");
      const writing = /^(Open trace|Choose files|Bookmark it|Remove|Tags and note)/;
      assert.deepEqual([await button(page, writing).count(), await button(other, writing).count(), await page.getByRole("tab", { name: "Script" }).count()], [0, 0, 0]);

      await button(page, "Sign out").click();
      for (const each of [page, other]) await each.getByLabel("Token").waitFor();
    });
  });
}
