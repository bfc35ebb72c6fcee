// An experiment, opened and closed as the VS Code viewer does it, and the rules for every answer.
import assert from "node:assert/strict";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { HttpTspClient } from "tsp-typescript-client/lib/protocol/http-tsp-client.js";
import { QueryHelper } from "tsp-typescript-client/lib/models/query/query-helper.js";

export { QueryHelper };

const POLL_MS = 20;
const TIME_KEYS = new Set(["start", "end", "time", "duration", "xValues", "offset", "origin"]);
const TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|-?\d[\d.eE+-]*|null/g;

// What parsing would hide: json-bigint makes a BigInt of any literal of over 15 characters.
function checkLiterals(text) {
  let key = "";
  for (const [token, string, colon] of text.matchAll(TOKEN)) {
    if (colon) {
      key = string.slice(1, -1);
      if (/constructor|__proto__/.test(key)) assert.fail(`the key ${key} aborts the parse`);
    } else if (string) {
      continue;
    } else if (token === "null") {
      if (key !== "enum") assert.fail(`${key} is null`);
    } else if (TIME_KEYS.has(key)) {
      if (/[.eE]/.test(token)) assert.fail(`${key} is no integer: ${token}`);
    } else if (token.length > 15) {
      assert.fail(`${key} has over 15 characters: ${token}`);
    }
  }
}

/** The parsed body of an answer that must succeed. */
export async function bare(request) {
  const response = await request;
  const text = response.getText();
  assert.ok(response.isOk(), `status ${response.getStatusCode()}: ${text.slice(0, 300)}`);
  checkLiterals(text);
  assert.ok(response.getModel() !== undefined, `the client dropped ${text.slice(0, 300)}`);
  return response.getModel();
}

function unwrap({ model, status, statusMessage }) {
  assert.equal(status, "COMPLETED", `${status}: ${statusMessage}`);
  assert.ok(model, "there is no model");
  return model;
}

/** The model of a request that the viewer never repeats. */
export async function once(request) {
  return unwrap(await bare(request));
}

/** The model of a request that the viewer repeats while it is RUNNING. */
export async function polled(ask) {
  for (;;) {
    const envelope = await bare(ask());
    if (envelope.status !== "RUNNING") return unwrap(envelope);
    await sleep(POLL_MS);
  }
}

export function checkTypes(object, types) {
  for (const [key, type] of Object.entries(types)) {
    const found = Array.isArray(object[key]) ? "array" : typeof object[key];
    if (found !== type) assert.fail(`${key} should be ${type}, and is ${found}`);
  }
}

export function checkDistinct(values, what) {
  const seen = new Set();
  for (const value of values) {
    assert.ok(!seen.has(value), `the ${what} ${value} is repeated`);
    seen.add(value);
  }
}

function checkExperiment(experiment) {
  const fields = { UUID: "string", name: "string", start: "bigint", end: "bigint",
                   nbEvents: "number", indexingStatus: "string" };
  checkTypes(experiment, { ...fields, traces: "array" });
  for (const trace of experiment.traces) {
    checkTypes(trace, { ...fields, path: "string", properties: "object" });
    Object.values(trace.properties).forEach((value) => checkTypes({ value }, { value: "string" }));
  }
  return experiment;
}

export class Session {
  constructor(url) {
    this.client = new HttpTspClient(url);
  }

  /** Calls the client's method on an output of this experiment. */
  ask(method, output, ...rest) {
    return this.client[method](this.experiment.UUID, output.id, ...rest);
  }

  get whole() {
    return QueryHelper.timeRangeQuery(this.experiment.start, this.experiment.end);
  }

  async open(paths) {
    const { client } = this;
    assert.equal((await bare(client.checkHealth())).status, "UP");
    (await bare(client.fetchExperiments())).forEach(checkExperiment);
    const traces = [];
    for (const uri of paths) {
      const query = QueryHelper.query({ name: basename(uri), uri });
      traces.push((await bare(client.openTrace(query))).UUID);
    }
    const query = QueryHelper.query({ name: paths.map((path) => basename(path)).join(), traces });
    const first = this.experiment = checkExperiment(await bare(client.createExperiment(query)));
    await this.list();
    while (this.experiment.indexingStatus === "RUNNING") {
      await sleep(POLL_MS);
      await this.refresh();
    }
    await this.refresh();
    assert.equal(this.experiment.indexingStatus, "COMPLETED");
    // The viewer keeps the first range as its zoom, unless it is empty and indexing goes on.
    if (first.indexingStatus === "COMPLETED" || first.start !== first.end)
      assert.deepEqual([first.start, first.end], [this.experiment.start, this.experiment.end]);
  }

  async refresh() {
    this.experiment = checkExperiment(await bare(this.client.fetchExperiment(this.experiment.UUID)));
  }

  async list() {
    this.markerSets = await once(this.client.fetchMarkerSets(this.experiment.UUID));
    this.outputs = await bare(this.client.experimentOutputs(this.experiment.UUID));
    checkTypes(this, { markerSets: "array", outputs: "array" });
    this.markerSets.forEach((set) => checkTypes(set, { id: "string", name: "string" }));
    const ids = this.outputs.map((output) => output.id);
    checkDistinct(ids, "output id");
    for (const output of this.outputs) {
      checkTypes(output, { id: "string", name: "string", description: "string", type: "string" });
      assert.match(output.id, /^[\w.:+-]+$/, "ids go into paths unescaped");
      assert.ok(!output.parentId || ids.includes(output.parentId), `${output.id} has no parent`);
    }
  }

  async close() {
    await bare(this.client.deleteExperiment(this.experiment.UUID));
    for (const trace of this.experiment.traces) {
      const response = await this.client.deleteTrace(trace.UUID);
      if (response.getStatusCode() !== 409) await bare(response);
    }
  }
}

/** The whole of [start, end], its middle hundredth, and a few nanoseconds. */
export function zooms(start, end) {
  const middle = (start + end) / 2n;
  const reach = (end - start) / 200n;
  return [[start, end], [middle - reach, middle + reach], [middle, middle + 7n]];
}
