// Nothing that was typed or chosen is lost: on a reload, in a link, on going back, or on a change of tab.
import assert from "node:assert/strict";
import { it } from "node:test";
import { call, crowd, jsonTrace, withTraces } from "./fixtures.js";
import { until, withPage } from "./harness.js";
import { addView, button, drop, idle, linkField, linkSays, painted, pixel, rowNames, sees, spot, tab, view, write } from "./page.js";

const SMALL = jsonTrace(call(2, "work", 0, 100), call(2, "decode", 10, 20));
const counter = (name) => ({ ph: "C", pid: 1, name, ts: 0, args: { n: 1 } });
const holds = (editor, text) => until(async () => (await editor.innerText()).trim() === text);

export default function () {
  it("keeps a query through a reload, an example, a failed upload and a new offset", () => withTraces(SMALL, async (page) => {
    const editor = page.getByLabel("SQL query");
    await tab(page, "SQL");
    await linkSays(page, "tab", "sql");
    await write(editor, "select 'mine'");
    await page.reload();
    await holds(editor, "select 'mine'");

    await page.getByLabel("Examples").selectOption("Longest calls");
    await sees(page.getByRole("grid"), "decode");
    await page.getByLabel("Your drafts").selectOption("select 'mine'");
    await holds(editor, "select 'mine'");

    await drop(page, { "notes.txt": "not a trace\n" });
    await sees(page.getByRole("dialog"), "notes.txt: ");
    await button(page, "OK").click();
    await sees(page.getByRole("grid"), "decode");

    await addView(page, "Time Offsets");
    await page.getByLabel("Offset", { exact: true }).fill("soon");
    await button(page, "Create").click();
    await sees(page.getByRole("alert"), "is no duration");
    await page.getByLabel("Offset", { exact: true }).fill("5ms");
    await button(page, "Create").click();
    await sees(page.locator(".axis"), "5.02 ms");
    await holds(editor, "select 'mine'");
  }));

  it("completes the names of tables and columns, and numbers the lines", () => withTraces(SMALL, async (page) => {
    const editor = page.getByLabel("SQL query");
    await tab(page, "SQL");
    await sees(page.getByRole("list", { name: "Tables" }), "gpu_activities");
    await write(editor, "select 1\nfrom cal");
    await editor.pressSequentially("l");
    await page.getByRole("option", { name: "calls", exact: true }).click();
    await editor.pressSequentially(" order by self_");
    await page.getByRole("option", { name: /^self_dur/ }).click();
    await holds(editor, "select 1\nfrom calls order by self_dur");
    await sees(page.locator(".cm-lineNumbers"), "2");
    assert.equal(await page.locator(".cm-scroller").evaluate((scroller) => getComputedStyle(scroller).display), "flex");
  }));

  it("keeps results, searches and sorts on a change of tab", () => withTraces(SMALL, async (page) => {
    const panel = page.getByRole("tabpanel");
    const names = async () => (await panel.getByRole("row").allTextContents()).flatMap((row) => /work|decode/.exec(row) ?? []).join();
    await tab(page, "SQL");
    await button(panel, /^Run$/).click();
    await until(async () => (await names()) === "work,decode");
    await tab(page, "Statistics");
    await button(panel, "Label").click();
    await until(async () => (await names()) === "decode,work");
    await tab(page, "Events");
    await page.getByLabel("Filter Event type").fill("dec");
    await sees(panel, "1 of 2 lines");

    await page.route("**/tsp/api/**", (route) => route.abort());
    for (const [name, rows] of [["SQL", "work,decode"], ["Statistics", "decode,work"], ["Events", "decode"]]) {
      await tab(page, name);
      await until(async () => (await names()) === rows);
    }
  }));

  it("keeps the filter, search, folds, pins, scroll position and series in a link, and on going back", () => withTraces(jsonTrace(...crowd(300), counter("a"), counter("b")), async (page) => {
    const chart = (on) => view(on, "Flame Chart");
    const stateOf = async (on) => JSON.stringify([
      await rowNames(chart(on)), await chart(on).getByRole("tree").evaluate((rows) => rows.scrollTop), await chart(on).getByRole("status").textContent(),
      await view(on, "Counters").getByRole("checkbox").evaluateAll((boxes) => boxes.map((box) => box.checked)),
    ]);
    await addView(page, "Counters");
    await view(page, "Counters").getByRole("checkbox").first().uncheck();
    await chart(page).getByLabel("Filter rows").fill("thread 1");
    await chart(page).getByRole("treeitem", { name: "thread 10 (110)", exact: true }).click();
    const pinned = chart(page).getByRole("treeitem", { name: "thread 12 (112)", exact: true });
    await pinned.hover();
    await button(pinned, /^Pin/).click();
    await chart(page).getByLabel("Search names").fill("step");
    await sees(chart(page), "111 matches");
    await chart(page).getByRole("tree").evaluate((rows) => (rows.scrollTop = 900));
    await linkSays(page, "top@1", "900");
    const [link, state] = [page.url(), await stateOf(page)];
    assert.match(state, /^\[\["thread 12 \(112\)","thread 1\d\d .*\[false,true\]\]$/);

    await withPage(link, (other) => until(async () => (await stateOf(other)) === state));
    await button(view(page, "Slow calls"), /^work/).click();
    await sees(view(page, "Why it took so long"), "spent");
    await page.goBack();
    await until(async () => (await stateOf(page)) === state);
    await button(page, "Library").click();
    await view(page, "Library").waitFor();
    await page.goBack();
    await until(async () => (await stateOf(page)) === state);
  }));

  it("keeps a script's name, arguments and working version, and stops one that runs on", () => withTraces(SMALL, async (page) => {
    const [editor, name, given] = ["Lua script", "Name", "Arguments"].map((label) => page.getByLabel(label, { exact: true }));
    const run = async (source) => {
      await write(editor, source);
      await button(page, /^Run$/).click();
    };
    const shows = (script, row) => until(async () => (await rowNames(view(page, script))).join() === row);
    const SOURCE = 'state:set(state:attribute(arguments.row), 0, "on")';
    await tab(page, "Script");
    await name.fill("Rows");
    await given.fill('{"row": "first"}');
    await run(SOURCE);
    await shows("Rows", "first");

    await run('error("at run time")');
    await sees(page.getByRole("alert"), "at run time");
    await run("while true do end");
    await button(page.locator(".editor"), "Stop").click();
    await sees(page.getByRole("alert"), "stopped");
    await page.reload();
    await shows("Rows", "first");
    assert.equal(await name.inputValue(), "Rows");
    await holds(editor, "while true do end");

    await button(page, "New").click();
    await until(async () => (await given.inputValue()) === "");
    await name.fill("Rows");
    await Promise.all([page.waitForEvent("dialog").then((question) => question.dismiss()), run("-- nothing")]);
    await button(page.getByRole("group", { name: "Rows" }), "Edit").click();
    await holds(editor, SOURCE);
    assert.deepEqual(JSON.parse(await given.inputValue()), { row: "first" });
    await given.fill('{"row": "second"}');
    await button(page, /^Run$/).click();
    await shows("Rows", "second");
    assert.equal(await page.locator(".scripts [role=group]").count(), 1);
  }));

  it("keeps the draft of a closed tab when another types", () => withTraces(SMALL, async (page) => {
    const other = await page.context().newPage();
    await other.goto(page.url());
    for (const each of [page, other]) await tab(each, "SQL");
    await write(other.getByLabel("SQL query"), "select 'from the closed tab'");
    await other.close();
    await write(page.getByLabel("SQL query"), "select 2");
    await page.getByLabel("Your drafts").selectOption({ label: "select 'from the closed tab'" });
    await sees(page.getByLabel("SQL query"), "from the closed tab");
  }));

  it("keeps a bookmark with its note on the server", () => withTraces(SMALL, async (page) => {
    await button(view(page, "Slow calls"), /^decode/).click();
    await sees(view(page, "Selection"), "decode");
    await page.keyboard.press("b");
    await page.getByLabel("Note").fill("Slower since Monday");
    await page.mouse.click(5, 500);
    await button(page, "Save").click();
    await sees(page.locator(".axis"), "decode");
    await withPage(page.url().replace(/&.*/, ""), async (other) => {
      await button(view(other, "Bookmarks"), /Slower since Monday/).click();
      await linkSays(other, "select", "10000:30000");
      await button(other, "Edit decode").click();
      await button(other, "Delete").click();
      await view(other, "Bookmarks").waitFor({ state: "detached" });
    });
  }));

  it("makes markers from fields with units, and shows them at once", () => withTraces(SMALL, async (page) => {
    const chart = view(page, "Flame Chart");
    await painted(chart, "2", 0.5);
    const place = await spot(chart, "2, continued", 0.65);
    assert.equal((await pixel(chart, place))[3], 0);
    await addView(page, "Marker Sets");
    await page.getByLabel("Name", { exact: true }).fill("Frame");
    await page.getByLabel("Period").fill("50us");
    await page.getByLabel("Duration").fill("0.02 ms");
    await button(page, "Create").click();
    await until(async () => linkField(page, "markers") && (await pixel(chart, place))[3] > 0);
    assert.equal((await pixel(chart, await spot(chart, "2, continued", 0.75)))[3], 0);
  }));

  it("brings an added tab into sight", () => withTraces(SMALL, async (page) => {
    for (const name of ["Latency Table", "Latency Density", "Latency Statistics"]) await addView(page, name);
    await idle(page);
    const [list, added] = await Promise.all([page.getByRole("tablist"), page.getByRole("tab", { selected: true })].map((each) => each.boundingBox()));
    assert(added.x + added.width <= list.x + list.width);
    assert(await page.getByRole("tablist").evaluate((tabs) => tabs.scrollLeft > 0));
  }));
}
