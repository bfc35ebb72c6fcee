// Opening other traces.
import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { before, it } from "node:test";
import { call, jsonTrace, threadName } from "./fixtures.js";
import { newFolder, serve, until, withPage, writeTrace } from "./harness.js";
import { button, linkField, linkSays, openPath, painted, rowNames, sees, spot, tab, view } from "./page.js";

const TAG = "<img src=x onerror=alert(1)>";

export default function () {
  const root = newFolder();
  let address;
  before(async () => (address = await serve(["--trace-root", root])));

  const open = (page, name, text) => openPath(page, writeTrace(name, text, root));

  it("invites a trace when there is none, and says why a file cannot be opened", () => withPage(address, async (page) => {
    await page.getByLabel("Path on the server").fill(writeTrace("notes.txt", "not a trace\n", root));
    await page.keyboard.press("Enter");
    await sees(page.getByRole("alert"), /format|supported/);
    await page.goto(`${address}#experiment=00000000-0000-3000-8000-000000000000`);
    await sees(page.getByRole("alert"), "does not have the experiment");
  }));

  it("browses the trace roots, and shows a trace's warnings", () => withPage(address, async (page) => {
    mkdirSync(join(root, "monday"));
    writeTrace("cut.json", jsonTrace(call(2, "work", 0, 100), { ph: "B", pid: 1, tid: 2, name: "endless", ts: 10 }), join(root, "monday"));
    const files = page.getByRole("group", { name: "Files on the server" });
    await files.getByRole("button").first().click();
    await button(files, "monday").click();
    await button(files, "cut.json").click();
    await sees(page.getByRole("group", { name: "Warnings" }), "cut call");
  }));

  it("shows names that look like HTML as text", () => withPage(address, async (page) => {
    await open(page, "<b>tags.json", jsonTrace(threadName(2, TAG), { ...call(2, TAG, 0, 100), args: { [TAG]: TAG } }));
    await page.mouse.click(...(await painted(view(page, "Flame Chart"), `${TAG} (2)`, 0.9)));
    assert((await rowNames(view(page, "Flame Chart"))).includes(`${TAG} (2)`));
    await sees(view(page, "Selection").getByRole("term"), TAG);
    await sees(view(page, "Slow calls"), TAG);
    for (const name of ["Events", "Statistics"]) {
      await tab(page, name);
      await sees(page.getByRole("grid"), TAG);
    }
    assert.equal(await page.locator("img[src=x]").count(), 0);
  }));

  it("says why a call was slow in a trace without scheduler events", () => withPage(address, async (page) => {
    await open(page, "calls.json", jsonTrace(threadName(2, "plain"), call(2, "work", 0, 100), call(2, "decode", 10, 80)));
    await button(view(page, "Slow calls"), /^work/).click();
    await sees(view(page, "Why it took so long"), "plain (2) spent");
    await sees(view(page, "Why it took so long").locator(".item").first(), "work › decode");
  }));

  it("shows instants on a thread that makes no calls", () => withPage(address, async (page) => {
    await open(page, "marks.json", jsonTrace(call(2, "work", 0, 100), threadName(3, "marker"), { ph: "i", s: "t", pid: 1, tid: 3, name: "flush", ts: 50 }));
    await sees(view(page, "Flame Chart"), "marker (3)");
    await page.mouse.move(...(await spot(view(page, "Flame Chart"), "marker (3)", 0.5)));
    await sees(page.getByRole("tooltip"), "flush");
  }));

  it("keeps every nanosecond of times beyond 2^53", () => withPage(address, async (page) => {
    await open(page, "epoch.json", '[{"ph":"X","pid":1,"tid":2,"name":"outer","ts":1700000000000000.001,"dur":0.100},' +
      '{"ph":"X","pid":1,"tid":3,"name":"inner","ts":1700000000000000.051,"dur":0.021}]');
    await button(view(page, "Slow calls"), /^inner/).click();
    await linkSays(page, "select", "1700000000000000051:1700000000000000072");
    await until(() => linkField(page, "state"));
    await page.reload();
    await sees(view(page, "Selection"), "inner");
    await sees(view(page, "Selection"), "22:13:20.000 000 051");
  }));

  it("colours the flame graph by its change from a baseline, whole run against whole run", () => withPage(address, async (page) => {
    await open(page, "old.json", jsonTrace(call(2, "main", 0, 100), call(2, "parse", 0, 20)));
    await open(page, "new.json", jsonTrace(call(2, "main", 0, 100), call(2, "parse", 0, 60)));
    // Against the whole baseline, this part of the slower call would look faster.
    await page.goto(`${page.url().replace(/&.*/, "")}&select=0:10000&tab=flame`);
    await sees(page.getByRole("tabpanel"), "10 µs in view");
    await page.getByLabel("Baseline").selectOption({ label: "old.json" });
    await sees(page.getByRole("list", { name: "Legend" }), "+50%");
    await page.mouse.click(...(await painted(page.getByRole("tabpanel"), "Depth 1", 0.5)));
    await sees(view(page, "Selection"), "+40 µs");
  }));

  it("weighs the flame graph by the chosen measure, in its unit", () => withPage(address, async (page) => {
    const sample = (second, period, event) => `app 5/5 ${second}.000000: ${period} ${event}: \n\t4005d0 work+0x10 (/bin/app)\n\n`;
    await open(page, "perf.txt", sample(1, 4000, "page-faults") + sample(2, 5000, "cpu-clock"));
    await sees(page.getByRole("tabpanel"), "5 µs in view");
    await page.getByLabel("Measure").selectOption("page-faults");
    await sees(page.getByRole("tabpanel"), "4,000 page-faults in view");
    await page.mouse.click(...(await painted(page.getByRole("tabpanel"), "Depth 0", 0.5)));
    await sees(view(page, "Selection"), "4,000 page-faults");
    await linkSays(page, "measure", "page-faults");
  }));

  it("takes neither a label nor an unfinished call for a slow one", () => withPage(address, async (page) => {
    const steps = [10, 10, 10, 40].map((dur, i) => call(2, "step", 100 * i, dur));
    const label = { ...call(7, "step", 0, 9000), cat: "gpu_user_annotation" };
    await open(page, "torch.json", jsonTrace(...steps, label, { ph: "B", pid: 1, tid: 2, name: "step", ts: 500 }));
    await sees(view(page, "Slow calls"), /step\s*40 µs\s*usually 10 µs/);
    assert.equal(await view(page, "Slow calls").getByRole("button").count(), 1);
    await tab(page, "Flame Graph");
    await sees(page.getByRole("tabpanel"), "Without 8.5 ms of unfinished calls");
  }));

  it("fetches only the rows in view, and drops the requests that a pan has passed", () => withPage(address, async (page) => {
    await open(page, "wide.json", jsonTrace(...Array.from({ length: 3000 }, (_, i) => call(i + 2, "work", 0, 1000))));
    await until(() => linkField(page, "view"));
    const asked = [];
    let release;
    const held = new Promise((resolve) => (release = resolve));
    await page.route("**/states", async (route) => {
      asked.push(route.request().postDataJSON().parameters);
      await held;
      await route.continue().catch(() => undefined);
    });
    const tree = view(page, "Flame Chart").getByRole("tree");
    await tree.evaluate(async (rows) => {
      for (let step = 1; step <= 10; step++) {
        rows.scrollTop = (step / 10) * rows.scrollHeight;
        await new Promise((resolve) => rows.addEventListener("scroll", resolve, { once: true }));
      }
    });
    release();
    await painted(view(page, "Flame Chart"), (await rowNames(tree)).at(-1), 0.5);
    assert(asked.length < 10, `${asked.length} requests`);
    assert(asked.every(({ requested_items }) => requested_items.length < 150), "of 6,000 entries");
    assert((await tree.getByRole("treeitem").count()) < 60);
  }));

  it("says when the server is gone, and recovers", () => withPage(address, async (page) => {
    await open(page, "small.json", jsonTrace(call(2, "work", 0, 100)));
    await page.route("**/tsp/api/**", (route) => route.abort());
    await tab(page, "Events");
    await sees(page.getByRole("tabpanel").getByRole("alert"), "does not answer");
    await page.unroute("**/tsp/api/**");
    await button(page.getByRole("tabpanel"), "Try again").click();
    await sees(page.getByRole("grid"), "work");
  }));
}
