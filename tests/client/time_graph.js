// Time graphs and flame graphs: styles, tree, states, annotations, arrows, tooltips and filters.
import assert from "node:assert/strict";
import { QueryHelper, checkDistinct, checkTypes, once, zooms } from "./session.js";
import { fetchTree } from "./trees.js";

const PIXELS = 800;
const ROWS_ON_SCREEN = 40;
const MOST_SCREENS = 5;
const MOST_HOVERS = 6;
const SYMBOLS = ["circle", "cross", "plus", "diamond", "triangle", "inverted-triangle"];

/** At most `count` of the items, evenly spread. */
function spread(items, count) {
  const step = Math.ceil(items.length / count);
  return items.filter((_, at) => at % step === 0);
}

function checkValues(values) {
  for (const [key, value] of Object.entries(values)) {
    if (key.endsWith("color")) assert.match(value, /^#[\da-f]{6}$/i);
    if (key === "opacity" || key === "height")
      assert.ok(typeof value === "number" && value >= 0 && value <= 1, `${key} is ${value}`);
  }
}

class TimeGraph {
  constructor(session, output) {
    Object.assign(this, { session, output, tooltips: [] });
  }

  ask(method, query) {
    return once(this.session.ask(method, this.output, query));
  }

  /** The values that a style paints with. */
  resolve(style) {
    checkTypes(style, { values: "object" });
    const inherited = (style.parentKey?.split(",") ?? []).map((key) => {
      assert.ok(Object.hasOwn(this.styles, key), `the unknown style ${key} paints black`);
      return this.resolve(this.styles[key]);
    });
    checkValues(style.values);
    return Object.assign({}, ...inherited, style.values);
  }

  async load([origin, end]) {
    this.styles = (await this.ask("fetchStyles", QueryHelper.query())).styles;
    checkTypes(this, { styles: "object" });
    Object.values(this.styles).forEach((style) => this.resolve(style));
    this.tree = await fetchTree(this.session, "fetchTimeGraphTree", this.output,
                                QueryHelper.timeRangeQuery(origin, end));
    this.ids = new Set(this.tree.entries.map((entry) => entry.id));
    this.tree.entries.forEach((entry) => checkTypes(entry, { start: "bigint", end: "bigint" }));
    if (this.ids.size)
      assert.equal(this.tree.entries[0].start, origin, "the first entry misplaces the arrows");
    if (this.output.type === "GANTT_CHART")
      assert.ok(this.tree.entries.every((entry) => entry.end <= end), "the graph is cut off");
  }

  checkStates(states, [start, end]) {
    states.forEach((state, at) => {
      checkTypes(state, { start: "bigint", end: "bigint" });
      const where = `the state ${state.start}..${state.end}`;
      assert.ok(state.start <= state.end, `${where} is reversed`);
      assert.ok(state.start <= end && state.end >= start, `${where} is outside ${start}..${end}`);
      assert.ok(!at || states[at - 1].end <= state.start, `${where} overlaps the one before`);
      assert.notEqual(state.tags, 0);
      if (state.style)
        assert.ok(this.resolve(state.style)["background-color"], `${where} has no colour`);
      else assert.equal(state.label, undefined, `${where} has a label, but is invisible`);
    });
  }

  async states(range, ids, more) {
    const query = QueryHelper.selectionTimeRangeQuery(...range, PIXELS, ids, more);
    const model = await this.ask("fetchTimeGraphStates", query);
    checkTypes(model, { rows: "array" });
    checkDistinct(model.rows.map((row) => row.entryId), "row");
    for (const row of model.rows) {
      checkTypes(row, { entryId: "number", states: "array" });
      assert.ok(ids.includes(row.entryId), `nobody asked for the row ${row.entryId}`);
      this.checkStates(row.states, range);
    }
    return model.rows;
  }

  checkAnnotation(annotation, ids) {
    checkTypes(annotation, { time: "bigint", duration: "bigint", style: "object" });
    assert.equal(annotation.type, "CHART");
    const values = this.resolve(annotation.style);
    assert.ok(values.color, "an annotation has no colour");
    if (annotation.entryId === -1) return;
    assert.ok(ids.includes(annotation.entryId), "an annotation is on a row that is not shown");
    assert.ok(SYMBOLS.includes(values["symbol-type"]), "an annotation is invisible");
  }

  async annotations(range, ids, categories, markerSet) {
    const model = await this.ask("fetchAnnotations", QueryHelper.selectionTimeRangeQuery(
      ...range, PIXELS, ids,
      { requested_marker_categories: categories, requested_marker_set: markerSet }));
    checkTypes(model, { annotations: "object" });
    return Object.entries(model.annotations).flatMap(([category, annotations]) => {
      // The viewer only shows this key, which may differ in case to get past the parser.
      assert.ok(categories.some((asked) => asked.toLowerCase() === category.toLowerCase()),
                `nobody asked for the category ${category}`);
      annotations.forEach((annotation) => this.checkAnnotation(annotation, ids));
      return annotations.map((annotation) => ({ category, ...annotation }));
    });
  }

  async arrows(range) {
    const arrows = await this.ask("fetchTimeGraphArrows",
                                  QueryHelper.timeRangeQuery(...range, PIXELS));
    for (const arrow of arrows) {
      checkTypes(arrow, { start: "bigint", end: "bigint", style: "object" });
      assert.ok(this.ids.has(arrow.sourceId) && this.ids.has(arrow.targetId), "a loose arrow");
    }
    return arrows;
  }

  async hover(entryId, element) {
    const tooltip = await this.ask("fetchTimeGraphTooltip", QueryHelper.selectionTimeQuery(
      [element.time], [entryId], { requested_element: element }));
    for (const key of Object.keys(tooltip)) checkTypes(tooltip, { [key]: "string" });
    assert.notEqual(tooltip.Duration, "", "the viewer's own duration is blanked");
    this.tooltips.push(tooltip);
  }

  /** Hovers over states, the grey holes between them, and annotations. */
  async hoverAround(rows, annotations) {
    const shown = [], holes = [];
    for (const { entryId, states } of rows) {
      states.forEach(({ start, end, style }, at) => {
        if (style) shown.push([entryId, start, end]);
        if (states[at + 1]?.start > end) holes.push([entryId, end, states[at + 1].start]);
      });
    }
    for (const [id, time, end] of [...spread(shown, MOST_HOVERS), ...spread(holes, 1)])
      await this.hover(id, { elementType: "state", time, duration: end - time });
    for (const { entryId, time, duration } of spread(annotations, MOST_HOVERS))
      await this.hover(entryId, { elementType: "annotation", time, duration, entryId });
  }

  /** Types a label into the search box (key 1), then commits it (key 4). */
  async search(range, rows) {
    const isWord = (state) => /^\w+$/.test(state.label ?? "");
    const row = rows.find(({ states }) => states.some(isWord));
    if (!row) return undefined;
    const wanted = row.states.find(isWord);
    for (const [key, strategy] of [[1, "SAMPLED"], [1, "DEEP"], [4, "SAMPLED"], [4, "DEEP"]]) {
      const filtered = async (text) => (await this.states(range, [row.entryId], {
        filter_query_parameters: { filter_expressions_map: { [key]: [text] }, strategy },
      })).flatMap(({ states }) => states);
      const states = await filtered(`label matches ^${wanted.label}$`);
      assert.ok(states.some(({ start, label }) => start === wanted.start && label === wanted.label));
      for (const state of states) {
        if (state.label === wanted.label) assert.equal(state.tags, undefined);
        else if (state.style) assert.ok(key === 1 && state.tags === 1, "a mismatch is not dimmed");
      }
      assert.ok((await filtered("label ==")).every((state) => !state.tags), "a half-typed filter");
    }
    return wanted.label;
  }

  screens() {
    const ids = [...this.ids], screens = [];
    while (ids.length) screens.push(ids.splice(0, ROWS_ON_SCREEN));
    return spread(screens, MOST_SCREENS);
  }
}

/** The viewer asks for a quarter more on each side than it shows. */
function widen([start, end]) {
  return [start - (end - start) / 4n, end + (end - start) / 4n];
}

export async function timeGraph(session, output, { categories, markerSet }) {
  const { start, end } = session.experiment;
  const axis = output.type === "GANTT_CHART" ? [0n, end - start] : [start, end];
  const graph = new TimeGraph(session, output);
  const seen = [];
  await graph.load(axis);
  for (const range of zooms(...axis).map(widen)) {
    const rows = [], annotations = [];
    for (const ids of graph.screens()) {
      const screen = await Promise.all([graph.states(range, ids),
                                        graph.annotations(range, ids, categories, markerSet)]);
      rows.push(...screen[0]);
      annotations.push(...screen[1]);
    }
    seen.push({ range, rows, annotations, arrows: await graph.arrows(range) });
  }
  const [whole] = seen;
  await graph.hoverAround(whole.rows, whole.annotations);
  const searched = await graph.search(whole.range, whole.rows);
  return { ...graph.tree, ...whole, searched, tooltips: graph.tooltips };
}
