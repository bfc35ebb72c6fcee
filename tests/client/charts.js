// Charts over time, which are lines or scatter plots, and generic ones, which are bars.
import assert from "node:assert/strict";
import { QueryHelper, checkDistinct, checkTypes, once, zooms } from "./session.js";
import { fetchTree } from "./trees.js";

const PIXELS = 200;
const MOST_TICKED = 50;

/** The viewer spaces the points of a line evenly, and takes them to be at these instants. */
function instants(start, end, count) {
  const step = (end - start) / BigInt(count - 1) || 1n;
  const times = [];
  for (let time = start; time < end; time += step) times.push(time);
  return [...times, end];
}

function checkSeries(model, entries) {
  checkTypes(model, { series: "array" });
  checkDistinct(model.series.map((series) => series.seriesName), "series name");
  for (const series of model.series) {
    checkTypes(series, { seriesName: "string", yValues: "array", xValuesDescription: "object" });
    assert.ok(entries.some(({ id }) => id === series.seriesId), `${series.seriesName} has no entry`);
    assert.ok(series.yValues.every(Number.isFinite));
    if (series.style) checkTypes(series.style, { values: "object" });
    const axes = [series.xValues, series.xRanges, series.xCategories].filter(Boolean);
    assert.deepEqual(axes.map((axis) => axis.length), [series.yValues.length], "one x for each y");
  }
  return model.series;
}

/** What is ticked: nothing, what the server proposes, and then much of the tree. */
function choices(entries) {
  return [[], entries.filter((entry) => entry.isDefault), entries]
    .map((chosen) => chosen.slice(0, MOST_TICKED).map((entry) => entry.id));
}

function checkPoints(series, output, [start, end]) {
  checkTypes(series, { xValues: "array" });
  const isScatter = series.style?.values["series-type"] === "scatter";
  assert.equal(isScatter, output.id.includes("scatter"), "the id and the style disagree");
  if (!isScatter) assert.deepEqual(series.xValues, instants(start, end, PIXELS));
}

export async function timeChart(session, output) {
  const tree = await fetchTree(session, "fetchXYTree", output);
  let series;
  for (const range of zooms(session.experiment.start, session.experiment.end).reverse()) {
    for (const ids of choices(tree.entries)) {
      const query = QueryHelper.selectionTimeRangeQuery(...range, PIXELS, ids);
      series = checkSeries(await once(session.ask("fetchXY", output, query)), tree.entries);
      series.forEach((each) => checkPoints(each, output, range));
    }
  }
  return { ...tree, series };
}

export async function genericChart(session, output) {
  const tree = await fetchTree(session, "fetchGenericXYTree", output);
  const [whole, part] = zooms(session.experiment.start, session.experiment.end);
  let series;
  for (const [range, bars] of [[part, 5], [whole, 50]]) {
    for (const ids of choices(tree.entries)) {
      const query = QueryHelper.selectionTimeRangeQuery(...range, bars, ids, undefined, true);
      series = checkSeries(await once(session.ask("fetchGenericXY", output, query)), tree.entries);
      const axis = (each) => each.xValues ?? each.xRanges ?? each.xCategories;
      series.forEach((each) => assert.deepEqual(axis(each), axis(series[0]), "axes differ"));
    }
  }
  return { ...tree, series };
}
