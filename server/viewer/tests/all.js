// The browser tests, in one process so that they share one browser.
import { after, describe } from "node:test";
import { stopAll } from "./harness.js";
import causes from "./causes.js";
import sample from "./sample.js";
import traces from "./traces.js";

describe("the viewer", () => {
  after(stopAll);
  describe("on the sample", sample);
  describe("on other traces", traces);
  describe("on spans, ranks and profiles", causes);
});
