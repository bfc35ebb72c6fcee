// node tests/all.js [NAME]...: the tests in each NAME.test.js, or in all. One process, so that they share one browser.
import { readdirSync } from "node:fs";
import { after, describe } from "node:test";
import { stopAll } from "./harness.js";

const ENDING = ".test.js";
const given = process.argv.slice(2).map((name) => name + ENDING);
const files = given.length ? given : readdirSync(new URL(".", import.meta.url)).filter((file) => file.endsWith(ENDING));
const suites = await Promise.all(files.map(async (file) => [file, (await import(`./${file}`)).default]));

describe("the viewer", () => {
  after(stopAll);
  for (const [file, suite] of suites) describe(file, suite);
});
