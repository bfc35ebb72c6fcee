// node tests/pan-benchmark.js TRACE: what a frame of panning costs the page's thread, on the sample
// and on TRACE, at three zooms.
import { resolve } from "node:path";
import { SAMPLE, serve, stopAll, withPage } from "./harness.js";
import { idle } from "./page.js";

const FRAMES = 120;

const turnWheel = (page, deltas, frames) => page.locator(".rows .plot").first().evaluate(async (plot, [turn, count]) => {
  const { WheelEvent, requestAnimationFrame } = document.defaultView;
  for (let i = 0; i < count; i++) {
    plot.dispatchEvent(new WheelEvent("wheel", { ...turn, clientX: 300, cancelable: true }));
    await new Promise(requestAnimationFrame);
  }
}, [deltas, frames]);

async function measure(page, trace) {
  const tools = await page.context().newCDPSession(page);
  await tools.send("Performance.enable", { timeDomain: "threadTicks" });
  const seconds = async () => (await tools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value;
  for (const notches of [3, 6, 8]) {
    await turnWheel(page, { deltaY: -240 }, notches);
    await page.waitForTimeout(500);
    await idle(page);
    const before = await seconds();
    await turnWheel(page, { deltaX: 15 }, FRAMES);
    const cost = (1000 * ((await seconds()) - before)) / FRAMES;
    process.stdout.write(`${trace}, ${await page.locator(".axis .span").textContent()}: ${cost.toFixed(1)} ms a frame\n`);
  }
}

try {
  for (const trace of [SAMPLE, ...process.argv.slice(2)]) await withPage(await serve([resolve(trace)]), (page) => measure(page, trace));
} finally {
  await stopAll();
}
