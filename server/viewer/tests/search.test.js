// Searching the timeline, the flame graph and the events.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { it } from "node:test";
import { call, instant, jsonTrace, threadName, withTraces } from "./fixtures.js";
import { until } from "./harness.js";
import { button, fact, linkSays, painted, pixel, rowNames, sees, tab, view, write } from "./page.js";

const NAMES = jsonTrace(
  threadName(2, "main"), threadName(3, "helper"), call(2, "Run()", 0, 100), call(2, "run() inner", 0, 50), call(3, "run()", 0, 10),
  call(3, "GET /a/b", 40, 30), instant(3, "run() mark", 90, { reason: "flush" }));

const says = (scope, text) => until(async () => (await scope.locator("span[role=status]").textContent()) === text);

export default function () {
  it("searches names for plain text in any case, counts, and goes both ways through matches that start together", () => withTraces(NAMES, async (page) => {
    const chart = view(page, "Flame Chart");
    const other = await painted(chart, "helper (3)", 0.55);
    const search = chart.getByLabel("Search names");
    await search.fill("RUN()");
    await says(chart, "4 matches");
    await until(async () => (await pixel(chart, [other[0], other[1] - 6]))[3] < 128);
    for (const [i, name] of ["Run()", "run() inner", "run()", "run() mark"].entries()) {
      await search.press("Enter");
      await view(page, "Selection").getByRole("heading", { name, exact: true }).waitFor();
      await says(chart, `${i + 1} of 4`);
    }
    await sees(view(page, "Selection"), "flush");
    await search.press("Shift+Enter");
    await linkSays(page, "select", "0:10000");

    for (const [text, status] of [["/a/", "1 match"], ["helper", "No match"], ["r.n", "No match"]]) {
      await search.fill(text);
      await says(chart, status);
    }
    await button(chart, "Regular expression").click();
    await says(chart, "4 matches");
    await search.fill("run(");
    await sees(chart.getByRole("alert"), "Invalid regular expression");
    await button(chart, /^Filter on fields/).click();
    await search.fill("Duration > 40us");
    await says(chart, "2 matches");
  }));

  it("finds nested frames of the flame graph", () => withTraces(NAMES, async (page) => {
    await tab(page, "Flame Graph");
    const panel = page.getByRole("tabpanel");
    await panel.getByLabel("Search names").fill("run()");
    await says(panel, "3 matches, 78.6%");
    await page.keyboard.press("Enter");
    await says(panel, "1 of 3, 78.6%");
    await page.keyboard.press("Enter");
    await view(page, "Selection").getByRole("heading", { name: "run() inner" }).waitFor();
    await button(view(page, "Links").getByRole("group", { name: "Caller" }), "Run()").waitFor();
  }));

  it("finds a call of no length, and does not take it for the call that starts with it", () => withTraces(
    jsonTrace(call(2, "tick", 10, 0), call(2, "work", 0, 10), call(2, "rest", 10, 10, { args: { why: "tired" } })), async (page) => {
      await view(page, "Flame Chart").getByLabel("Search names").fill("tick");
      await says(view(page, "Flame Chart"), "1 match");
      await page.keyboard.press("Enter");
      await view(page, "Selection").getByRole("heading", { name: "tick" }).waitFor();
      await linkSays(page, "select", "10000:10000");
      assert.match(await fact(page, "Duration"), /^0\b/);
      assert.doesNotMatch(await view(page, "Selection").innerText(), /tired/);
    }));

  it("merges numbered names in the flame graph and the statistics", () => withTraces(jsonTrace(call(2, "frame 1", 0, 10), call(2, "frame 2", 20, 30)), async (page) => {
    const [flame, statistics] = ["Flame Graph", "Statistics"].map((name) => page.getByRole("tabpanel", { name }));
    await tab(page, "Flame Graph");
    await flame.getByLabel("Merge numbered").check();
    await linkSays(page, "numbered", "merged");
    await page.reload();
    await flame.getByLabel("Search names").fill("frame *");
    await says(flame, "1 match, 100%");
    await tab(page, "Statistics");
    await statistics.getByLabel("Merge numbered").check();
    await button(statistics.getByRole("row", { name: /^frame \*.* 40 µs/ }), "30 µs").click();
    await view(page, "Selection").getByRole("heading", { name: "frame 2" }).waitFor();
  }));

  it("finds a call on a thread that the explanation hides", () => withTraces(NAMES, async (page) => {
    const chart = view(page, "Flame Chart");
    await button(view(page, "Slow calls"), /^Run\(\)\s*100/).click();
    await until(async () => !(await rowNames(chart)).includes("helper (3)"));
    await chart.getByLabel("Search names").fill("get /");
    await page.keyboard.press("Enter");
    await linkSays(page, "select", "40000:70000");
    await sees(chart, "helper (3)");
  }));

  it("filters the events with a count, says when a pattern is invalid, and exports what is left", () => withTraces(NAMES, async (page) => {
    const panel = page.getByRole("tabpanel");
    await tab(page, "Events");
    await page.getByLabel("Filter Event type").fill("RUN()");
    await says(panel, "4 of 5 lines");
    await until(async () => (await panel.getByRole("row").count()) === 5);

    const download = async (format) => {
      const [file] = await Promise.all([page.waitForEvent("download"), button(panel, format).click()]);
      return readFileSync(await file.path());
    };
    assert.equal((await download("CSV")).toString().trim().split("\n").length, 5);
    assert.equal((await download("Parquet")).subarray(0, 4).toString(), "PAR1");
    await button(panel, "Copy").click();
    await button(panel, "Copied").waitFor();
    assert.match(await page.evaluate(() => navigator.clipboard.readText()), /"Event type"\t.*run\(\) mark/s);

    await panel.getByLabel("Only matches").uncheck();
    await sees(panel.getByRole("grid"), "GET /a/b");
    await button(panel, "Regular expression").click();
    await page.getByLabel("Filter Event type").fill("run(");
    await sees(panel.getByRole("alert"), "Invalid regular expression");

    await tab(page, "Statistics");
    assert.match((await download("CSV")).toString(), /"GET \/a\/b",.*,30000/);
    await tab(page, "SQL");
    await write(page.getByLabel("SQL query"), "with recursive n(i) as (values (1) union all select i + 1 from n limit 10001) select i from n");
    await button(panel, /^Run$/).click();
    await says(panel, "The first 10,000 rows");
    assert.match((await download("CSV")).toString(), /\n10001\r?\n$/);
  }, { permissions: ["clipboard-read", "clipboard-write"] }));
}
