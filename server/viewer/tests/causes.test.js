// Distributed spans, the ranks of a job, hosts, links, logs and profiles.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { before, it } from "node:test";
import { fileURLToPath } from "node:url";
import { EXAMPLES, newFolder, serve, until, withPage, writeTrace } from "./harness.js";
import { addView, button, linkField, linkSays, openPath, painted, pixel, rowNames, sees, spot, tab, view } from "./page.js";

const SLOW_REQUEST = "ab000000000000000000000000000029";

export default function () {
  const root = newFolder();
  let address;
  before(async () => {
    cpSync(EXAMPLES, root, { recursive: true });
    address = await serve(["--trace-root", root, join(root, "checkout.otlp.jsonl.gz")]);
  });

  it("leads from a finding to its request, and from a step to its span", () => withPage(address, async (page) => {
    const why = view(page, "Why it took so long");
    await button(view(page, "Findings"), /POST \/checkout took 864/).click();
    await sees(why, "POST /checkout on frontend spent 864.8 ms");
    await until(async () => (await rowNames(view(page, "Span Life")))[0] === SLOW_REQUEST);
    await button(why, /^payment/).click();
    await view(page, "Selection").getByRole("heading", { name: "Charge" }).waitFor();
    await button(view(page, "Selection"), "Why did it take so long?").click();
    await until(() => linkField(page, "why")?.startsWith("0000000000000007@"));
    await page.reload();
    await sees(why, "Charge on payment spent 859.7 ms");
  }));

  it("opens on the requests and the waterfall of the slow one, and goes from span to span", () => withPage(address, async (page) => {
    const [requests, waterfall] = [page.getByRole("tabpanel", { name: "Requests" }), view(page, "Span Life")];
    await sees(requests.getByRole("row", { selected: true }), "864.75 ms");
    await page.mouse.click(...(await painted(waterfall, "payment: Charge", 0.5)));
    await button(page.getByRole("group", { name: "Parent" }), /^frontend/).click();
    await button(page.getByRole("group", { name: "Children" }), /^payment/).waitFor();
    await requests.getByRole("row").nth(2).click();
    const other = await until(() => linkField(page, "request") !== SLOW_REQUEST && linkField(page, "request"));
    await until(async () => (await rowNames(waterfall))[0] === other);
    await requests.getByLabel("Filter requests").fill(SLOW_REQUEST);
    await sees(requests, /^1 request$/);
  }));

  it("explains a slow span", () => withPage(address, async (page) => {
    await button(view(page, "Slow calls"), /^frontend: POST/).click();
    await linkSays(page, "why-request", SLOW_REQUEST);
    await sees(view(page, "Critical Path"), "payment");
  }));

  it("offers only the queries that a trace has rows for", () => withPage(address, async (page) => {
    await tab(page, "SQL");
    await button(page, /^Run$/).click();
    await page.getByRole("grid").getByText("864752000").click();
    await sees(view(page, "Selection"), SLOW_REQUEST);
    const offered = await page.getByLabel("Examples").locator("option:not([hidden])").allTextContents();
    assert.deepEqual(offered, ["Slowest requests", "Self time by operation", "Events by type"]);
  }));

  it("opens a folder of ranks, and tells their threads of one id apart", () => withPage(address, async (page) => {
    const why = view(page, "Why it took so long");
    writeTrace("notes.txt", "not a trace\n", join(root, "training"));
    await openPath(page, join(root, "training"));
    await painted(view(page, "GPU Activity"), "rank 1 GPU 1", 0.15);

    await button(view(page, "Findings"), /^Rank 1 came last/).click();
    await sees(why, "rank0: python (100) spent");
    await sees(view(page, "Critical Path"), "rank 1 GPU 1 stream 7");
    await button(why, /sgemm_backward/).click();
    await sees(view(page, "Selection"), "sgemm_backward");
    await button(why, /DataLoader/).click();
    await sees(view(page, "Selection"), "DataLoader.__next__");
    await button(view(page, "Selection"), "Why did it take so long?").click();
    await linkSays(page, "why-trace", "rank1.json.gz");
  }));

  it("goes from a task to the call that posted it, and back", () => withPage(address, async (page) => {
    const call = (tid, name, ts, flow) => ({ ph: "X", pid: 1, tid, name, ts, dur: 40, bind_id: "1", [flow]: true });
    await openPath(page, writeTrace("flow.json", JSON.stringify([call(2, "post", 0, "flow_out"), call(3, "decode", 60, "flow_in")]), root));
    await page.mouse.click(...(await painted(view(page, "Flame Chart"), "3", 0.95)));
    await button(view(page, "Links"), /^post.*earlier/).click();
    await linkSays(page, "select", "0:40000");
    await button(view(page, "Links"), /^decode.*later/).click();
    await linkSays(page, "select", "60000:100000");
  }));

  it("follows a request to the host that replied", () => withPage(address, async (page) => {
    const why = view(page, "Why it took so long");
    const [start, end] = execFileSync("python3", ["-B", fileURLToPath(new URL("two_hosts.py", import.meta.url)), join(root, "hosts")], { encoding: "utf8" }).trim().split(" ");
    await openPath(page, join(root, "hosts"));
    await page.goto(`${address}#experiment=${await until(() => linkField(page, "experiment"))}&why=7@${start}:${end}&why-trace=client`);
    await sees(why, "client: t7 (7) spent 5 ms");
    for (const row of ["client: network", "server: network"]) await sees(view(page, "Critical Path"), row);
    await button(why, /^server: t7 \(7\)\s*4\.\d+ ms/).click();
    const rows = view(page, "Thread Status").getByRole("treeitem");
    await until(async () => (await rows.last().getAttribute("aria-selected")) === "true");
    assert.deepEqual(await rowNames(view(page, "Thread Status")), ["client", "t7 (7)", "server", "t7 (7)"]);
  }));

  it("opens on Android's frames and log, and selects a frame or a line's time", () => withPage(address, async (page) => {
    const field = (key, ...bytes) => [...key, bytes.length, ...bytes];
    const text = (key, value) => field([key], ...Buffer.from(value));
    const packet = (time, key, ...bytes) => field([0x0a], 0x40, time, ...field(key, ...bytes));
    // A log (39) of one line (1) with a message (8).
    const line = (time, message) => packet(time, [0xba, 0x02], ...field([0x0a], ...text(0x42, message)));
    // A frame timeline's (76) expected (3) or actual (4) frame, with its cookie, token, pid and layer; and its end (5).
    const frame = (key, cookie, start, end) => [
      ...packet(start, [0xe2, 0x04], ...field([key], 0x08, cookie, 0x10, 1, 0x20, 7, ...text(0x2a, "Cart"))),
      ...packet(end, [0xe2, 0x04], ...field([0x2a], 0x08, cookie))];
    const packets = [line(10, "booting"), frame(0x1a, 1, 20, 36), frame(0x22, 2, 20, 70), line(90, "out of memory")];
    await openPath(page, writeTrace("app.pftrace", Buffer.from(packets.flat()), root));
    // The layer's own row has what happened, and folds away what was expected.
    const [x, y] = await spot(view(page, "Frames"), "Cart", 0.6);
    await until(async () => (await pixel(view(page, "Frames"), [x, y - 6]))[3] === 255);
    await page.mouse.click(x, y);
    await linkSays(page, "select", "20:70");
    assert(!(await rowNames(view(page, "Frames"))).includes("Expected"));
    await page.getByRole("tabpanel", { name: "Logs" }).getByText("out of memory").click();
    await linkSays(page, "select", "90:90");
  }));

  it("does not take the call stack of an XML analysis for the trace's own", () => withPage(address, async (page) => {
    const id = "org.eclipse.tracecompass.jobs.analysis.callstack";
    const path = writeTrace("jobs.xml", readFileSync(join(root, "scripts/jobs.xml"), "utf8").replaceAll("jobs.stacks", id), root);
    const configs = `${address}tsp/api/config/types/org.eclipse.tracecompass.tmf.core.config.xmlsourcetype/configs`;
    assert((await fetch(configs, { method: "POST", body: JSON.stringify({ parameters: { path } }) })).ok);
    await openPath(page, writeTrace("jobs.txt", "app-5 [000] .... 1.000000: job_start: id=1\napp-5 [000] .... 2.000000: job_end: id=1\n", root));
    await page.getByRole("tabpanel", { name: "Events" }).waitFor();
    assert.equal(await page.getByRole("tab", { name: "Flame Graph" }).count(), 0);
    await addView(page, "Flame Chart");
    await until(() => page.url().includes("jobs.analysis.callstack"));
    await fetch(`${configs}/jobs.xml`, { method: "DELETE" });
  }));

  it("gives the whole page to the flame graph of a profile without times", () => withPage(address, async (page) => {
    await openPath(page, writeTrace("app.folded", "main;parse 30\nmain;org/example/shop/printing/Receipt:.print_[j] 14\n", root));
    await page.mouse.click(...(await painted(page.getByRole("tabpanel"), "Depth 1", 0.5)));
    await sees(view(page, "Selection"), "parse");
    assert.equal(await page.locator(".timeline").count(), 0);
    await sees(view(page, "Heaviest functions"), /parse\s*30/);
    await sees(view(page, "Heaviest functions"), /^Receipt:\.print/);
    assert.equal(await page.getByRole("tab", { name: "Statistics" }).count(), 0);
    const [tick, corner] = await Promise.all([".axis .tick", ".axis .corner"].map((part) => page.locator(part).last().boundingBox()));
    assert(tick.x + tick.width <= corner.x);
  }));
}
