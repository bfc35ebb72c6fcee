// What a selection shows, and where rows and lists lead.
import assert from "node:assert/strict";
import { before, it } from "node:test";
import { call, crowd, instant, jsonTrace, threadName, withTraces } from "./fixtures.js";
import { SAMPLE, serve, until, withPage } from "./harness.js";
import { addView, button, fact, linkField, painted, pixel, sees, spot, tab, view, write } from "./page.js";

export default function () {
  let sample;
  before(async () => (sample = await serve([SAMPLE])));

  it("shows the call of a path's step with its own duration, exactly", () => withPage(sample, async (page) => {
    await button(view(page, "Findings"), /^handle_request/).click();
    await button(view(page, "Why it took so long"), /more$/).click();
    await button(view(page, "Why it took so long"), /^checkout/).first().click();
    await view(page, "Selection").getByRole("heading", { name: "checkout" }).waitFor();
    assert.equal(await fact(page, "Duration"), "208.241 ms\n208,241,000 ns");
    assert.match(await fact(page, "This step"), /µs of it$/);

    await button(page.getByRole("group", { name: "Callees" }), /^order_from_supplier/).click();
    await view(page, "Selection").getByRole("heading", { name: "order_from_supplier" }).waitFor();
    await button(page.getByRole("group", { name: "Caller" }), /^checkout/).click();
    await view(page, "Selection").getByRole("heading", { name: "checkout" }).waitFor();
  }));

  it("sums up a range, and gives CPU Usage's figures for it", () => withPage(sample, async (page) => {
    await addView(page, "CPU Usage");
    const share = () => view(page, "CPU Usage").locator("label", { hasText: "acceptor" }).locator("small").textContent();
    await until(async () => (await share()) === "14.7%");
    const experiment = await until(() => linkField(page, "experiment"));
    const [start, end] = [27000000000, 27200000000];
    const query = `select count(*), (select sum(min(s.end_ts, ${end}) - max(s.ts, ${start})) from sched s where tid = 181 and s.ts < ${end} and s.end_ts > ${start})
      from events where ts between ${start} and ${end}`;
    const answer = await fetch(`${sample}tsp/api/experiments/${experiment}/sql`, { method: "POST", body: JSON.stringify({ parameters: { query } }) });
    const [[events, ran]] = (await answer.json()).model.rows;

    await until(() => page.url().includes("CpuUsage"));
    await page.goto(`${page.url()}&select=${start}:${end}`);
    await until(async () => (await share()) === `${Number((ran / 2e6).toFixed(1))}%`);
    await sees(view(page, "In the range"), `${events.toLocaleString("en-US")} events`);
    await sees(page.getByRole("group", { name: "CPU time" }), "acceptor (181)");
    await button(page.getByRole("group", { name: "Functions" }), /^wait_supplier_lock\s*200 ms/).click();
    await sees(page.getByRole("tabpanel", { name: "Flame Graph" }), /^1 match/);
  }));

  it("leads from the statistics to the longest call itself, and keeps their rows", () => withPage(sample, async (page) => {
    await tab(page, "Statistics");
    await page.getByLabel("Nanoseconds").check();
    const row = page.getByRole("row", { name: /^checkout/ });
    await sees(row, "208,241,000 ns");
    await button(row, "208,241,000 ns").click();
    await view(page, "Selection").getByRole("heading", { name: "checkout" }).waitFor();
    assert.equal(await fact(page, "Row"), "worker-1 (183)");
    await sees(row, /^149$/);
  }));

  it("lists unfinished calls after the others", () => withTraces(jsonTrace({ ph: "B", pid: 1, tid: 2, name: "main", ts: 0 }, call(2, "work", 90, 10)), async (page) => {
    await tab(page, "Statistics");
    await sees(page.getByRole("tabpanel"), "main (unfinished)");
    assert.match(await page.getByRole("grid").innerText(), /work.*main \(unfinished\)/s);
  }));

  it("gives the units of a disk's chart and table, and names the disk of a series", () => {
    const request = (time, name, fields) => `dd-5 [000] .... ${time}: block_rq_${name}: 8,0 W ${fields}\n`;
    return withTraces(request("1.000000", "issue", "4096 () 64 + 8 [dd]") + request("1.002000", "complete", "() 64 + 8 [0]"), async (page) => {
      await addView(page, "Disk Requests - Latency Table");
      await sees(page.getByRole("grid", { name: /Disk Requests/ }), "Duration (ns)");
      await addView(page, "Disk I/O");
      await sees(view(page, "Disk I/O View"), "Throughput (B/s)");
      await view(page, "Disk I/O View").locator(".plot").hover();
      await sees(page.getByRole("tooltip"), /8,0: write 2\.05 MB\/s/);
    });
  });

  it("gives a zoomed-out counter's value at the time shown", () => {
    const values = Array.from({ length: 20_000 }, (_, ts) => ({ ph: "C", pid: 1, name: "depth", ts, args: { n: ts % 50 ? ts : 1e6 } }));
    return withTraces(jsonTrace(...values), async (page) => {
      await addView(page, "Counters");
      await view(page, "Counters").locator("canvas").waitFor();
      await view(page, "Counters").locator(".plot").hover();
      await page.getByRole("tooltip").waitFor();
      const [time, value] = await page.getByRole("tooltip").locator("b").allTextContents();
      const ts = Math.floor(Number(time.replace(/\D/g, "")) / 1000);
      assert.equal(Number(value.replaceAll(",", "")), values[ts].args.n);
      await sees(page.getByRole("tooltip"), "nearby");
    });
  });

  it("shows a clicked instant's name and fields, also from a link", () => withTraces(jsonTrace(threadName(2, "main"), call(2, "work", 0, 100), instant(2, "flush", 50, { bytes: 4096 })), async (page) => {
    const [x, y] = await painted(view(page, "Flame Chart"), "main (2)", 0.2).then(() => spot(view(page, "Flame Chart"), "main (2)", 0.5));
    await page.mouse.click(x, y - 6);
    await until(() => linkField(page, "instant"));
    await page.reload();
    await view(page, "Selection").getByRole("heading", { name: "flush" }).waitFor();
    await sees(view(page, "Selection"), "4096");
  }));

  it("leads from a row to the right one of two traces that share their name and thread ids", () => withTraces(
    [jsonTrace(threadName(2, "first"), call(2, "early", 0, 40)), jsonTrace(threadName(2, "second"), call(2, "late", 60, 40))], async (page) => {
      const chosenRow = () => view(page, "Flame Chart").getByRole("treeitem", { selected: true }).textContent();
      await tab(page, "Events");
      for (const [name, thread] of [["late", "second (2)"], ["early", "first (2)"]]) {
        await page.getByRole("gridcell", { name, exact: true }).click();
        await until(async () => (await chosenRow()) === thread);
      }
      await tab(page, "SQL");
      await write(page.getByLabel("SQL query"), "select name, tid, ts, dur from calls");
      await page.keyboard.press("Control+Enter");
      await page.getByRole("gridcell", { name: "late" }).click();
      await until(async () => (await fact(page, "Row")) === "second (2)");
    }));

  it("explains the right one of two such traces, also from a link", () => withTraces(
    [jsonTrace(threadName(2, "first"), call(2, "read", 0, 100)), jsonTrace(threadName(2, "second"), call(2, "write", 0, 100))], async (page) => {
      const why = view(page, "Why it took so long");
      await page.mouse.click(...(await painted(view(page, "Flame Chart"), "second (2)", 0.5)));
      await button(view(page, "Selection"), "Why did it take so long?").click();
      await sees(why, "second (2) spent");
      await until(() => linkField(page, "why-trace"));
      await page.reload();
      await button(why, /^write/).click();
      await until(async () => (await fact(page, "Row")) === "second (2)");
      for (const [name, thread] of [[/^read/, "first (2)"], [/^write/, "second (2)"]]) {
        await button(view(page, "Slow calls"), name).click();
        await sees(why, `${thread} spent`);
        await until(async () => (await fact(page, "Row")) === thread);
      }
    }));

  it("draws a selection's arrow to a row out of view, and none that only passes", () => {
    const flow = (id, from, to) => [call(from, `send ${id}`, 110, 40, { bind_id: id, flow_out: true }), call(to, `receive ${id}`, 110.001, 90, { bind_id: id, flow_in: true })];
    const many = Array.from({ length: 40 }, (_, i) => [{ ph: "s", id: i, ts: 160 + i / 10, tid: 100 }, { ph: "f", bp: "e", id: i, ts: 160 + i / 10, tid: 199 }]).flat();
    const events = [...crowd(100), ...flow("a", 100, 199), call(100, "post", 155, 45), ...many.map((each) => ({ ...each, pid: 1, cat: "c", name: "task" }))];
    return withTraces(jsonTrace(...events), async (page) => {
      const chart = view(page, "Flame Chart");
      const inkAt = async (row, fraction) => {
        const [x, y] = await spot(chart, row, fraction);
        return Math.max(...(await Promise.all([-1, 0, 1].map(async (dx) => (await pixel(chart, [x + dx, y]))[3]))));
      };
      const send = await painted(chart, "thread 0 (100)", 0.7);
      assert.equal(await inkAt("thread 5 (105)", 0.55), 0);
      await page.mouse.click(...send);
      await until(async () => (await inkAt("thread 5 (105)", 0.55)) > 200);

      await page.keyboard.press("Escape");
      await button(chart, "All arrows").click();
      await until(async () => (await inkAt("thread 5 (105)", 0.81)) > 0);
      await chart.getByRole("tree").evaluate((rows) => (rows.scrollTop = 1500));
      await painted(chart, "thread 45 (145)", 0.4);
      assert.equal(await inkAt("thread 45 (145)", 0.81), 0);
    });
  });

  it("keeps a long C++ name to a few lines until it is asked for", () => {
    const name = `void at::native::elementwise_kernel<${"at::detail::Array<char*, 3>, ".repeat(60)}int>(int, float)`;
    return withTraces(jsonTrace(call(2, name, 0, 100)), async (page) => {
      await button(view(page, "Slow calls"), /elementwise_kernel/).click();
      const title = view(page, "Selection").getByRole("heading", { level: 3 });
      await sees(title, "at::native::elementwise_kernel<…>(…)");
      await sees(view(page, "Why it took so long"), "elementwise_kernel<…>");
      assert((await page.locator(".inspector").innerText()).length < 1000);
      await button(title, "more").click();
      await sees(title, name);
    });
  });

  it("labels an axis of 57 years with years, and one of days with dates", () => withTraces(jsonTrace(call(2, "boot", 0, 1), call(2, "now", 1.8e15, 1)), async (page) => {
    const ticks = () => page.locator(".axis .tick").allTextContents();
    await sees(page, "57.039 years in view");
    await until(async () => (await ticks()).join() === "1970,1980,1990,2000,2010,2020");
    await page.goto(`${page.url().replace(/&.*/, "")}&range=1700000000000000000:1700500000000000000`);
    await until(async () => (await ticks()).includes("2023-11-16"));
  }));

  it("marks the steps of a path that are inferred", () => {
    const span = (id, parentId, serviceName, kind, timestamp, duration) => ({ traceId: "a", id, parentId, name: "get", kind, timestamp, duration, localEndpoint: { serviceName } });
    // The server's clock is behind, so its span has to be moved.
    return withTraces(JSON.stringify([span("1", undefined, "web", "CLIENT", 1e15 + 500, 100), span("2", "1", "db", "SERVER", 1e15, 80)]), async (page) => {
      await button(view(page, "Slow calls"), /^web/).click();
      await sees(button(view(page, "Why it took so long"), /^db/), "inferred");
      await sees(view(page, "Critical Path").getByRole("list", { name: "Legend" }), "Active (inferred)");
    });
  });
}
