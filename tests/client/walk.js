// Opens traces as one experiment and shows every view, with the viewer's own client and requests.
//
//     node walk.js URL CONFIGURATIONS TRACE...
//
// CONFIGURATIONS is a JSON object of parameters by type id; each is made where it is offered, shown
// and deleted. Prints what the views held as JSON, with times as strings, and exits with 1 if an
// answer broke one of the viewer's rules.
import assert from "node:assert/strict";
import { genericChart, timeChart } from "./charts.js";
import { create, offers, remove } from "./derived.js";
import { Session, checkTypes, once } from "./session.js";
import { table } from "./table.js";
import { timeGraph } from "./time_graph.js";
import { dataTree } from "./trees.js";

const VIEWS = {
  TIME_GRAPH: timeGraph,
  GANTT_CHART: timeGraph,
  TREE_TIME_XY: timeChart,
  TREE_GENERIC_XY: genericChart,
  TABLE: table,
  DATA_TREE: dataTree,
  NONE: () => ({}),
};
const OVERVIEW = "org.eclipse.tracecompass.internal.tmf.core.histogram.HistogramDataProvider";
const NO_MARKER_SET = "-1";

const faults = [];

/** Notes a failure and goes on, so that one walk finds all of them. */
async function attempt(what, action) {
  try {
    return await action();
  } catch (error) {
    faults.push({ what, message: error.message.slice(0, 600) });
    console.error(what, error.stack);
    return undefined;
  }
}

async function show(session, output, markerSet = NO_MARKER_SET) {
  const held = await attempt(output.id, async () => {
    assert.ok(Object.hasOwn(VIEWS, output.type), `no view has the type ${output.type}`);
    const model = await once(session.ask("fetchAnnotationsCategories", output, markerSet));
    checkTypes(model, { annotationCategories: "array" });
    return VIEWS[output.type](session, output,
                              { categories: model.annotationCategories, markerSet });
  });
  return { ...output, ...held };
}

function checkOverview(views) {
  const overview = views.find((view) => view.id === OVERVIEW);
  assert.deepEqual([overview?.name, overview?.type], ["Histogram", "TREE_TIME_XY"]);
  assert.ok(overview.entries.some((entry) => entry.isDefault), "the overview is blank");
}

/** A configuration that makes no view changes the others, so those are shown again. */
async function derive(session, offer, parameters) {
  const added = await create(session, offer, parameters);
  const made = added.filter((output) => output.type !== "NONE");
  const markerSet = session.markerSets.at(-1)?.id;
  const shown = made.length ? made : session.outputs;
  const views = await Promise.all(shown.map((output) => show(session, output, markerSet)));
  await remove(session, added);
  return views;
}

async function walk(url, configurations, paths) {
  const session = new Session(url);
  await session.open(paths);
  const { experiment } = session;
  const views = await Promise.all(session.outputs.map((output) => show(session, output)));
  await attempt("the overview", () => checkOverview(views));
  const offered = await attempt("configuration types", () => offers(session)) ?? [];
  const derived = {};
  for (const offer of offered) {
    const { id } = offer.type;
    if (configurations[id])
      derived[id] = await attempt(id, () => derive(session, offer, configurations[id]));
  }
  await session.close();
  return { experiment, views, offered: offered.map(({ type }) => type.id), derived };
}

// The client says on standard output why it drops a model.
console.log = console.error;
const [url, configurations, ...paths] = process.argv.slice(2);
const report = await attempt("the experiment", () => walk(url, JSON.parse(configurations), paths));
process.stdout.write(JSON.stringify(
  { ...report, faults }, (_, value) => typeof value === "bigint" ? String(value) : value));
process.exitCode = faults.length ? 1 : 0;
