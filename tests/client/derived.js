// The "+" button of VS Code: configuration types, their schemas, and the outputs that they make.
import assert from "node:assert/strict";
import Ajv from "ajv/dist/2020.js";
import { QueryHelper, bare, checkTypes } from "./session.js";

/** Checks `parameters` by the four keywords that VS Code keeps of a schema. */
function compile({ properties = {}, required, oneOf, additionalProperties }) {
  return new Ajv({ strict: true }).compile(
    { type: "object", properties, required, oneOf, additionalProperties });
}

/** The types that the experiment offers, each with its output and the editor's check. */
export async function offers(session) {
  const found = [];
  for (const parent of session.outputs.filter((output) => output.capabilities?.canCreate)) {
    const types = await bare(session.ask("fetchOutputConfigurationTypes", parent));
    assert.ok(types.length, `the "+" of ${parent.id} offers nothing`);
    for (const type of types) {
      checkTypes(type, { id: "string", name: "string", description: "string", schema: "object" });
      assert.deepEqual(await bare(session.ask("fetchOutputConfigurationType", parent, type.id)), type);
      new Ajv({ strict: true }).compile(type.schema);
      found.push({ parent, type, isValid: compile(type.schema) });
    }
  }
  return found;
}

/** Returns the new descriptor, followed by all others that came with it. */
export async function create(session, { parent, type, isValid }, parameters) {
  assert.ok(isValid(parameters), `the editor refuses: ${JSON.stringify(isValid.errors)}`);
  const name = `My ${type.name}`;
  const query = QueryHelper.outputConfigurationQuery(name, type.description, type.id, parameters);
  const before = session.outputs.map((output) => output.id);
  const made = await bare(session.ask("createDerivedOutput", parent, query));
  assert.equal(made.parentId, parent.id);
  assert.equal(made.capabilities.canDelete, true);
  assert.equal(made.configuration.name, name);

  const repeated = await session.ask("createDerivedOutput", parent, query);
  assert.equal(repeated.getStatusCode(), 400);
  checkTypes(repeated.getErrorResponse(), { title: "string" });

  await session.list();
  await session.refresh();
  const added = session.outputs.filter((output) => !before.includes(output.id));
  assert.deepEqual(added.find((output) => output.id === made.id), made);
  return [made, ...added.filter((output) => output.id !== made.id)];
}

export async function remove(session, added) {
  const [made] = added;
  const removed = await bare(session.ask("deleteDerivedOutput", { id: made.parentId }, made.id));
  assert.equal(removed.id, made.id);
  await session.list();
  await session.refresh();
  assert.ok(!session.outputs.some((output) => added.some(({ id }) => id === output.id)));
}
