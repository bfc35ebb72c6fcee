// A short tour in Firefox. Playwright drives only its own build of that, so this uses Puppeteer.
import assert from "node:assert/strict";
import { it } from "node:test";
import puppeteer from "puppeteer-core";
import { PATIENCE_MS, SAMPLE, findProgram, serve, until } from "./harness.js";

/** It resolves no name, and so reaches nothing but the daemon. */
const OFFLINE = {
  "network.dns.disabled": true, "network.captive-portal-service.enabled": false, "network.connectivity-service.enabled": false,
  "network.trr.mode": 5, "app.update.enabled": false,
};

export default function () {
  it("explains, searches and runs SQL in Firefox", async () => {
    const address = await serve([SAMPLE]);
    const browser = await puppeteer.launch({ browser: "firefox", executablePath: findProgram("FIREFOX", "firefox-esr", "firefox"), extraPrefsFirefox: OFFLINE, timeout: PATIENCE_MS });
    try {
      const page = await browser.newPage();
      const faults = [];
      const sees = (selector, text) => until(() => page.evaluate((found, wanted) => document.querySelector(found)?.textContent.includes(wanted), selector, text));
      const click = async (selector) => (await page.waitForSelector(selector)).click();
      page.on("pageerror", (error) => faults.push(error.message));
      page.setDefaultTimeout(PATIENCE_MS);
      await page.setViewport({ width: 1280, height: 720 });
      await page.goto(address);

      await click("[aria-label=Findings] .item");
      await sees("[aria-label='Why it took so long']", "download_price_list");
      await until(() => page.$eval("[aria-label='Flame Chart'] canvas", (canvas) => {
        const { data } = canvas.getContext("2d").getImageData(canvas.width / 2, 0, 1, canvas.height);
        return data.some((red, i) => i % 4 === 0 && Math.abs(red - data[i + 2]) > 40);
      }));
      await page.type("[aria-label='Flame Chart'] [aria-label='Search names']", "APPLY_PRICE\n");
      await sees("[aria-label=Selection] h3", "apply_price_list");

      await click("[role=tab][title=SQL]");
      await click(".code >>> .cm-content");
      await page.keyboard.down("Control");
      await page.keyboard.press("a");
      await page.keyboard.up("Control");
      await page.keyboard.type("select 6 * 7000");
      await click(".editor .primary");
      await sees("[role=gridcell]", "42000");
      assert.equal(await page.$eval(".code >>> .cm-scroller", (scroller) => getComputedStyle(scroller).display), "flex");
      assert.deepEqual(faults, []);
    } finally {
      await browser.close();
    }
  });
}
