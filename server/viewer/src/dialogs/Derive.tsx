// A form for whatever can be derived from an output, made from its JSON Schema.
import { useState } from "preact/hooks";
import type { ConfigurationType, Output } from "../api/types";
import { useAction, useLoad } from "../lib/load";
import { Choice, Pending, Problem, submitting } from "../lib/widgets";
import { dialog, reopen } from "../state/page";
import { useSession } from "../state/session";
import { blankOf, FieldList, valuesOf } from "./Field";

const MARKER_SET = "tracewell.marker_set";

function Form({ parent, type }: { parent: Output; type: ConfigurationType }) {
  const session = useSession();
  const action = useAction();
  const [fields, setFields] = useState(() => blankOf(session, type.schema));
  const [name, setName] = useState(() => {
    let free = type.name;
    for (let number = 2; session.outputs.value.some((output) => output.parentId === parent.id && output.name === free); number++) free = `${type.name} ${number}`;
    return free;
  });

  async function derive() {
    const made = await session.api.output(parent).derive(name, type.id, valuesOf(session, type.schema, fields));
    // An output with nothing to show is a setting, such as an offset, and may change all the others.
    if (made.type === "NONE" && type.id !== MARKER_SET) return reopen();
    if (type.id === MARKER_SET) session.markerSet.value = (await session.api.markerSets()).model.findLast((set) => set.name === name)?.id ?? "";
    await session.refreshOutputs();
    session.open(made);
    dialog.value = undefined;
  }

  return (
    <form class="fields" onSubmit={submitting(() => action.run(derive))}>
      <p>{type.description}</p>
      <label class="field"><span>Title</span><input type="text" required value={name} onInput={(event) => setName(event.currentTarget.value)} /></label>
      <FieldList schema={type.schema} fields={fields} onChange={setFields} />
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
