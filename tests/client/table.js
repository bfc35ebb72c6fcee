// Tables: columns, pages of lines, going to a time, and searching both ways.
import assert from "node:assert/strict";
import { QueryHelper, checkDistinct, checkTypes, once } from "./session.js";

const PAGE = 200;
const HIGHLIGHT = 8;

class Table {
  constructor(session, output, columns) {
    Object.assign(this, { session, output, ids: columns.map((column) => column.id) });
    this.timeColumn = columns.findIndex((column) => column.name === "Timestamp ns");
    assert.notEqual(this.timeColumn, -1, "no column ties lines to the time selection");
  }

  timeOf(line) {
    assert.match(line.cells[this.timeColumn].content, /^-?\d+$/);
    return BigInt(line.cells[this.timeColumn].content);
  }

  async ask(query) {
    const model = await once(this.session.ask("fetchTableLines", this.output, query));
    checkTypes(model, { size: "number", lowIndex: "number", lines: "array" });
    assert.deepEqual(model.columnIds, this.ids);
    model.lines.forEach((line, at) => {
      checkTypes(line, { cells: "array" });
      assert.equal(line.index, model.lowIndex + at);
      assert.equal(line.cells.length, this.ids.length);
      line.cells.forEach((cell) => checkTypes(cell, { content: "string" }));
      assert.ok(!at || this.timeOf(model.lines[at - 1]) <= this.timeOf(line), "time goes back");
    });
    return model;
  }

  async page(index) {
    const model = await this.ask(
      QueryHelper.tableQuery(this.ids, index, PAGE, { table_search_expressions: {} }));
    assert.equal(model.lines.length, Math.max(0, Math.min(PAGE, model.size - index)));
    return model;
  }

  async find(index, text, direction) {
    const { lines } = await this.ask(QueryHelper.tableQuery(this.ids, index, 1, {
      table_search_expressions: { [this.ids[this.timeColumn]]: text },
      table_search_direction: direction,
    }));
    assert.ok(lines.every((line) => line.tags & HIGHLIGHT), "a match is not highlighted");
    return lines[0];
  }

  /** Reaches a line's time in each way that the viewer has. */
  async seek(line, size) {
    const time = this.timeOf(line);
    const { lines: [first] } = await this.ask(
      QueryHelper.timeQuery([time], { requested_table_count: 1 }));
    assert.ok(this.timeOf(first) === time && first.index <= line.index, `a selection at ${time}`);
    const next = await this.find(Math.max(0, first.index - PAGE), `^${time}$`, "NEXT");
    assert.equal(next?.index, first.index);
    const previous = await this.find(Math.min(size - 1, line.index + PAGE), `^${time}$`, "PREVIOUS");
    assert.ok(this.timeOf(previous) === time && previous.index >= line.index);
    assert.equal(await this.find(size - 1, "no such time", "NEXT"), undefined);
  }
}

export async function table(session, output) {
  const columns = await once(session.ask("fetchTableColumns", output, QueryHelper.query()));
  assert.ok(columns.length, "there are no columns");
  columns.forEach((column) => checkTypes(column, { id: "number", name: "string" }));
  checkDistinct(columns.map((column) => column.id), "column id");
  const view = new Table(session, output, columns);
  const { size, lines } = await view.page(0);
  for (const index of [Math.floor(size / 2), Math.max(0, size - 1), size]) {
    const page = await view.page(index);
    assert.equal(page.size, size);
    if (page.lines.length) await view.seek(page.lines[0], size);
  }
  const named = ({ cells }) => Object.fromEntries(
    cells.map((cell, at) => [columns[at].name, cell.content]));
  return { size, lines: lines.map(named) };
}
