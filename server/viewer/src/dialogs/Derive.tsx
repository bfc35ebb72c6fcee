// A form for whatever can be derived from an output, made from its JSON Schema.
import { useState } from "preact/hooks";
import { decode } from "../api/json";
import type { ConfigurationType, Output, Schema } from "../api/types";
import { useAction, useLoad } from "../lib/load";
import { Choice, Pending, Problem, submitting } from "../lib/widgets";
import { dialog, followAddress } from "../state/page";
import { useSession } from "../state/session";

const isStructured = (schema: Schema) => schema.type === "array" || schema.type === "object";

function valueOf(text: string, schema: Schema): unknown {
  const types = [schema.type].flat();
  if (schema.type === "array" && !text.trim().startsWith("[")) return text.split("\n").filter(Boolean);
  if (types.includes("integer") && /^\s*-?\d+\s*$/.test(text)) return BigInt(text);
  if (isStructured(schema)) return JSON.parse(text);
  return types.includes("boolean") || types.includes("number") ? decode(text) : text;
}

function Field({ name, schema, isRequired }: { name: string; schema: Schema; isRequired: boolean }) {
  const options = schema.type === "boolean" ? ["true", "false"] : schema.enum;
  const common = { name: `parameter.${name}`, required: isRequired };
  return (
    <label>
      <span>{name} <span class="muted">{schema.description}{!isRequired && " (optional)"}</span></span>
      {options ? <select {...common}>{["", ...options].map((option) => <option key={option}>{option}</option>)}</select>
        : isStructured(schema) || name === "source" ? <textarea {...common} rows={4} spellcheck={false} placeholder={isStructured(schema) ? "JSON" : undefined} />
        : <input {...common} type="text" />}
    </label>
  );
}

function Form({ parent, type }: { parent: Output; type: ConfigurationType }) {
  const session = useSession();
  const action = useAction();
  const fields = Object.entries(type.schema.properties ?? {});

  async function derive(form: FormData) {
    const text = (name: string) => form.get(name) as string;
    const given = fields.filter(([name]) => text(`parameter.${name}`));
    const parameters = Object.fromEntries(given.map(([name, schema]) => [name, valueOf(text(`parameter.${name}`), schema)]));
    const made = await session.api.output(parent).derive(text("name"), type.id, parameters);
    // An output with nothing to show is a setting, such as an offset, and may change all the others.
    if (made.type === "NONE") return followAddress();
    await session.refreshOutputs();
    session.open(made);
    dialog.value = undefined;
  }

  return (
    <form class="fields" onSubmit={(event) => submitting(() => action.run(() => derive(new FormData(event.currentTarget))))(event)}>
      <p>{type.description}</p>
      <label>Name<input type="text" name="name" required defaultValue={type.name} /></label>
      {fields.map(([name, schema]) => <Field key={name} name={name} schema={schema} isRequired={!!type.schema.required?.includes(name)} />)}
      <Problem text={action.error} />
      <p class="actions"><button type="submit" class="primary">Create</button></p>
    </form>
  );
}

export function Derive({ parent }: { parent: Output }) {
  const { api } = useSession();
  const types = useLoad(api.output(parent).configTypes, [parent.id]);
  const [chosen, setChosen] = useState<string>();
  const type = types.data?.find(({ id }) => id === chosen) ?? types.data?.[0];
  if (!types.data || !type) return <Pending of={types} />;
  return (
    <>
      {types.data.length > 1 && <Choice label="Kind" value={type.id} options={types.data.map(({ id, name }) => [id, name])} onChange={setChosen} />}
      <Form key={type.id} parent={parent} type={type} />
    </>
  );
}
