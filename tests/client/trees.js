// The tree that every view but a table begins with, and the view that is only a tree.
import assert from "node:assert/strict";
import { QueryHelper, checkDistinct, checkTypes, once, polled, zooms } from "./session.js";

function checkEntry(entry, headers) {
  checkTypes(entry, { id: "number", parentId: "number", labels: "array", hasData: "boolean" });
  assert.ok(Number.isInteger(entry.id) && entry.id >= 0 && entry.id < 2 ** 31, `id ${entry.id}`);
  assert.ok(entry.labels.every((label) => typeof label === "string"), "a label is no string");
  assert.equal(entry.labels.length, headers.length || 1, `labels ${entry.labels} and headers`);
  assert.ok(/[^ ]/.test(entry.labels[0]), "an empty label makes the names below it slip");
  if (entry.style) checkTypes(entry.style, { values: "object" });
  for (const [key, values] of Object.entries(entry.metadata ?? {})) {
    assert.ok(Array.isArray(values) && ["string", "number"].some(
      (type) => values.every((value) => typeof value === type)), `the metadata ${key}`);
  }
}

/** Returns the model, with each entry's `path` of first labels. */
export function checkTree(model) {
  checkTypes(model, { entries: "array" });
  const headers = model.headers ?? [];
  headers.forEach((header) => checkTypes(header, { name: "string" }));
  checkDistinct(model.entries.map((entry) => entry.id), "entry id");
  const byId = new Map(model.entries.map((entry) => [entry.id, entry]));
  const pathOf = (id) => {
    if (id === -1) return [];
    const entry = byId.get(id);
    assert.ok(entry, `there is no parent ${id}`);
    return entry.path ??= [...pathOf(entry.parentId), entry.labels[0]];
  };
  for (const entry of model.entries) {
    checkEntry(entry, headers);
    pathOf(entry.id);
  }
  return { ...model, headers };
}

export async function fetchTree(session, method, output, range = session.whole) {
  const ask = () => session.ask(method, output, range);
  const tree = checkTree(await polled(ask));
  assert.deepEqual(checkTree(await polled(ask)), tree, "the tree changed between two requests");
  return tree;
}

function checkRangeCells({ headers, entries }) {
  headers.forEach(({ dataType }, column) => {
    if (dataType !== "TIME_RANGE") return;
    for (const { labels } of entries) assert.match(labels[column], /^(\[-?\d+,-?\d+\]|---|)$/);
  });
}

export async function dataTree(session, output) {
  const { start, end } = session.experiment;
  const tree = await fetchTree(session, "fetchDataTree", output);
  const pathOfId = new Map(tree.entries.map((entry) => [entry.id, entry.path]));
  const selections = [];
  checkRangeCells(tree);
  for (const range of [...zooms(start, end), [start, start]]) {
    const query = QueryHelper.timeRangeQuery(...range, { isFiltered: true });
    const { entries } = await once(session.ask("fetchDataTree", output, query));
    const selected = checkTree({ entries, headers: tree.headers });
    checkRangeCells(selected);
    for (const { id, path } of entries)
      assert.deepEqual(path, pathOfId.get(id) ?? path, `a selection moved the id ${id}`);
    selections.push(entries);
  }
  return { ...tree, selected: selections[0] };
}
