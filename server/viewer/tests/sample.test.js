// The sample, whose request 217 waits for a lock that "stock sync" holds while it sleeps.
import assert from "node:assert/strict";
import { before, it } from "node:test";
import { SAMPLE, serve, until, withPage } from "./harness.js";
import { addView, button, idle, linkField, linkSays, painted, rowNames, sees, spot, tab, view, write } from "./page.js";

const [START, END] = [25006112000, 28402601000];
const SLOW = "26996822000:27205459000";
const fractionOf = (time) => (time - START) / (END - START);

async function clickSlowRequest(page) {
  await page.mouse.click(...(await painted(view(page, "Flame Chart"), "worker-1 (183)", fractionOf(27.1e9))));
  await sees(view(page, "Selection"), "handle_request");
}

export default function () {
  let address;
  before(async () => (address = await serve([SAMPLE])));

  it("opens on the timeline, one click from why the slow request was slow", () => withPage(address, async (page) => {
    await painted(view(page, "Flame Chart"), "worker-1 (183)", fractionOf(27.1e9));
    const slowest = view(page, "Slow calls").getByRole("button").first();
    assert.match(await slowest.textContent(), /^handle_request208.6 msusually 3.3 ms · worker-1/);
    await slowest.click();

    const cause = view(page, "Why it took so long").locator(".item").first();
    assert.match(await cause.textContent(), /^stock sync.*clock_nanosleep.*download_price_list$/);
    assert.deepEqual(await rowNames(view(page, "Resources Status")), ["CPU 0", "CPU 1", "CPU 2", "CPU 3", "Interrupts"]);
    await painted(view(page, "Critical Path"), "stock sync (187)", 0.8);
    assert.deepEqual(await rowNames(view(page, "Flame Chart")), ["shop (178)", "worker-1 (183)", "stock sync (187)"]);
    await cause.click();
    await sees(view(page, "Selection"), "download_price_list");
    await sees(view(page, "Selection"), "stock sync (187)");
  }));

  it("restores the views, range, selection and explanation from a link", async () => {
    const link = await withPage(address, async (page) => {
      await clickSlowRequest(page);
      await button(page, "Why did it take so long?").click();
      await button(page, "Close Resources Status").click();
      await addView(page, "CPU Usage");
      await tab(page, "Events");
      await linkSays(page, "tab", "events");
      assert.equal(linkField(page, "select"), SLOW);
      return page.url();
    });
    await withPage(link, async (page) => {
      await sees(view(page, "Selection"), "handle_request");
      await sees(view(page, "Why it took so long"), "stock sync");
      await sees(page, "242.019 ms in view");
      await sees(page.getByRole("row", { selected: true }), "26996822000");
      const titles = await page.locator(".timeline .title").allTextContents();
      assert.deepEqual(titles, ["Critical Path", "CPU Usage", "Flame Chart"]);
      await until(() => page.url() === link);
    });
  });

  it("zooms and pans by wheel and keys, and selects by dragging", () => withPage(address, async (page) => {
    const range = () => linkField(page, "range")?.split(":").map(Number);
    const place = await painted(view(page, "Flame Chart"), "worker-1 (183)", fractionOf(27.1e9));
    await page.mouse.move(...place);
    await sees(page.getByRole("tooltip"), "206.126 ms");
    await page.mouse.wheel(0, -240);
    const [start, end] = await until(range);
    assert(Math.abs((27.1e9 - start) / (end - start) - fractionOf(27.1e9)) < 0.01, "the time under the pointer moved");
    await page.keyboard.press("a");
    await until(() => range()[0] < start && range()[1] - range()[0] === end - start);
    await page.keyboard.press("w");
    await until(() => range()[1] - range()[0] < end - start);
    await page.keyboard.press("0");
    await linkSays(page, "range", null);

    await page.mouse.move(...(await spot(view(page, "Flame Chart"), "worker-0 (182)", 0.25)));
    await page.mouse.down();
    await page.mouse.move(...(await spot(view(page, "Flame Chart"), "worker-0 (182)", 0.5)));
    await page.mouse.up();
    const selected = (await until(() => linkField(page, "select"))).split(":").map((time) => fractionOf(Number(time)).toFixed(2));
    assert.deepEqual(selected, ["0.25", "0.50"]);
    await page.keyboard.press("y");
    await sees(view(page, "Why it took so long"), "worker-0 (182) spent");
  }));

  it("finds a call, folds rows and walks them by keyboard alone", () => withPage(address, async (page) => {
    const chart = view(page, "Flame Chart");
    await painted(chart, "worker-1 (183)", fractionOf(27.1e9));
    await page.keyboard.press("/");
    await page.keyboard.type("apply_price_list");
    await page.keyboard.press("Enter");
    await linkSays(page, "select", "27200993000:27201769000");
    await sees(chart, "stock sync (187)");

    await chart.getByRole("tree").focus();
    await page.keyboard.press("ArrowLeft");
    await sees(view(page, "Selection"), "download_price_list");
    await page.keyboard.press("Home");
    await page.keyboard.press("Enter");
    await until(async () => (await rowNames(chart)).slice(0, 2).join() === "shop (178),shop-report (193)");
  }));

  it("ties the events, statistics and flame graph to the selection", () => withPage(address, async (page) => {
    await tab(page, "Events");
    await sees(page, "45,449 lines");
    await page.getByRole("grid").press("End");
    await sees(page.getByRole("row", { selected: true }), String(END));
    assert((await page.getByRole("row").count()) < 20);
    await page.getByLabel("Filter Contents").fill("|download_price_list");
    await sees(page, /^\d+ of 45,449 lines$/);
    await page.keyboard.press("Shift+Enter");
    await linkSays(page, "select", "26996026000:26996026000");

    await tab(page, "Statistics");
    await button(view(page, "Slow calls"), /^handle_request/).click();
    await sees(page.getByRole("row", { name: /^checkout/ }), /^11$/);
    await tab(page, "Flame Graph");
    const panel = page.getByRole("tabpanel");
    await page.mouse.click(...(await painted(panel, "Depth 3", 0.35)));
    await sees(view(page, "Selection"), "wait_supplier_lock");
  }));

  it("runs SQL, shows its errors, and visits a row of its result", () => withPage(address, async (page) => {
    await tab(page, "SQL");
    await write(page.getByLabel("SQL query"), "select nothing_such from calls");
    await page.keyboard.press("Control+Enter");
    await sees(page.getByRole("alert"), "nothing_such");
    for (const example of (await page.getByLabel("Examples").locator("option").allTextContents()).slice(1).reverse()) {
      await page.getByLabel("Examples").selectOption({ label: example });
      await sees(page.getByRole("status"), /^\d+ rows$/);
    }
    await page.getByRole("row", { name: /^handle_request/ }).first().click();
    await linkSays(page, "select", SLOW);
  }));

  it("shows every output that the server lists", () => withPage(address, async (page) => {
    const experiment = await until(() => linkField(page, "experiment"));
    const outputs = await (await fetch(`${address}tsp/api/experiments/${experiment}/outputs`)).json();
    const shown = outputs.filter(({ type }) => type !== "NONE");
    assert.equal(new Set(shown.map(({ type }) => type)).size, 6);
    for (const { id, name, type } of shown) {
      await page.goto(`${address}#${new URLSearchParams({ experiment, view: id, tab: id })}`);
      const isOnTimeline = type === "TIME_GRAPH" || type === "TREE_TIME_XY";
      const place = isOnTimeline ? view(page, name.replace(/.* - (?=Flame Chart)/, "")) : page.getByRole("tabpanel", { name });
      await place.locator("canvas, [role=gridcell]").first().waitFor();
      await idle(page);
      assert.deepEqual(await page.getByRole("alert").allTextContents(), [], name);
    }
  }));

  it("makes an output from the schema of its parameters, and deletes it", () => withPage(address, async (page) => {
    await addView(page, "Critical Paths");
    await page.getByLabel("Title").fill("Path of 183");
    await page.getByLabel("Tid").fill("183");
    await button(page, "Create").click();
    await sees(view(page, "Path of 183"), "stock sync");
    page.on("dialog", (question) => question.accept());
    await button(page, "Add view").click();
    await button(page, "Delete Path of 183").click();
    await view(page, "Path of 183").waitFor({ state: "detached" });
  }));

  it("runs a script, and runs it again after an edit", () => withPage(address, async (page) => {
    await tab(page, "Script");
    await button(page, /^Run$/).click();
    await sees(view(page, "My script"), "CPU 3");
    await idle(page);
    await write(page.getByLabel("Lua script"), "this is not Lua");
    await button(page, /^Run$/).click();
    await sees(page.getByRole("alert"), "near");
    await sees(view(page, "My script"), "CPU 3");
    await write(page.getByLabel("Lua script"), `state:set(state:attribute("Only row"), ${START}, "on")`);
    await button(page, /^Run$/).click();
    await until(async () => (await rowNames(view(page, "My script"))).join() === "Only row");
  }));

  it("follows the system's theme until another is chosen", () => withPage(address, async (page) => {
    const theme = () => page.locator("html").getAttribute("data-theme");
    await until(async () => (await theme()) === "dark");
    await button(page, "Dark theme").click();
    await page.reload();
    await until(async () => (await theme()) === "light");
  }, { colorScheme: "dark" }));
}
