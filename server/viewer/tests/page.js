// What a user does on the page.
import { basename } from "node:path";
import { until } from "./harness.js";

export const view = (page, name) => page.getByRole("region", { name, exact: true });
export const button = (scope, name) => scope.getByRole("button", { name });
export const tab = (page, name) => page.getByRole("tab", { name, exact: true }).click();
export const rowNames = async (scope) => (await scope.getByRole("treeitem").allTextContents()).filter(Boolean);
export const sees = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();

/** The address follows the page after a short while. */
export const linkField = (page, name) => new URLSearchParams(new URL(page.url()).hash.slice(1)).get(name);
export const linkSays = (page, name, value) => until(() => linkField(page, name) === value);

export async function openPath(page, path) {
  await button(page, "Library").click();
  await page.getByLabel("Path on the server").fill(path);
  await page.keyboard.press("Enter");
  await button(page.getByRole("banner"), basename(path)).waitFor();
}

export async function addView(page, name) {
  await button(page, "Add view").click();
  await page.getByLabel("Filter views").fill(name);
  await page.keyboard.press("Enter");
}

/** The place on screen that is `fraction` of the way along a row. */
export async function spot(scope, rowName, fraction) {
  const row = await scope.getByRole("treeitem", { name: rowName, exact: true }).boundingBox();
  const plot = await scope.locator("canvas").boundingBox();
  return [plot.x + fraction * plot.width, row.y + row.height / 2];
}

/** The canvas's red, green, blue and opacity at a place on screen. */
export const pixel = (scope, place) => scope.locator("canvas").evaluate((canvas, [x, y]) => {
  const box = canvas.getBoundingClientRect();
  return [...canvas.getContext("2d").getImageData(x - box.left, y - box.top, 1, 1).data];
}, place);

/** Waits until a state is painted there, just above where its label would be. */
export async function painted(scope, rowName, fraction) {
  return until(async () => {
    const [x, y] = await spot(scope, rowName, fraction);
    const [red, green, blue, opacity] = await pixel(scope, [x, y - 6]);
    return opacity === 255 && Math.max(red, green, blue) - Math.min(red, green, blue) > 24 && [x, y];
  });
}

export const idle = (page) => until(async () => !(await page.locator("[aria-busy=true], .late").count()));

/** The value of one of the selection's facts. */
export const fact = (page, name) => view(page, "Selection").locator(".facts > div", { has: page.getByText(name, { exact: true }) }).first().locator("dd").textContent();

/** Drops files with these names and texts on the page. */
export const drop = (page, files) => page.evaluate((texts) => {
  const dataTransfer = new DataTransfer();
  for (const [name, text] of Object.entries(texts)) dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}, files);

/** Replaces the text of an editor. */
export async function write(editor, text) {
  await editor.press("ControlOrMeta+a");
  await editor.page().keyboard.insertText(text);
}
