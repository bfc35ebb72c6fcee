// Runs a Lua script on the server. Its results are derived outputs like any other.
import { useState } from "preact/hooks";
import type { Output } from "../api/types";
import { useAction } from "../lib/load";
import { Empty, Problem } from "../lib/widgets";
import { findKnown } from "../state/outputs";
import { useSession, type Session } from "../state/session";
import { Editor } from "./Editor";

const EXAMPLE = `-- A row for each CPU, with the thread that it runs.
for event in trace:events("sched_switch") do
  local row = state:attribute("CPU " .. event.cpu)
  local is_idle = event.fields.next_tid == 0
  local thread = event.fields.next_comm
  state:set(row, event.time, not is_idle and thread or nil)
end
`;

const sourceOf = (output: Output) => output.configuration?.parameters.source;

/** A script of the same name is replaced, but only by one that the server accepts. */
async function runScript(session: Session, parent: Output, name: string, source: string) {
  const { derive } = session.api.output(parent);
  const old = session.outputs.value.find((output) => output.parentId === parent.id && output.name === name);
  try {
    if (old) {
      const trial = await derive(`${name} (${Date.now()})`, "tracewell.lua", { source });
      await session.api.output(trial).remove();
      await session.api.output(old).remove();
    }
    const made = await derive(name, "tracewell.lua", { source });
    // The new one may have the id of the old, whose views must go first.
    if (old) session.outputs.value = session.outputs.value.filter((output) => output !== old && output.parentId !== old.id);
    session.open(made);
    await session.api.output(made).tree({});
  } finally {
    await session.refreshOutputs();
  }
}

export function Script() {
  const session = useSession();
  const parent = findKnown(session.outputs.value, "scripts");
  const [name, setName] = useState("My script");
  const action = useAction();
  if (!parent) return <Empty>This server was built without Lua.</Empty>;

  const text = session.script.value ?? EXAMPLE;
  const scripts = session.outputs.value.filter((output) => output.parentId === parent.id);
  const childrenOf = (script: Output) => session.outputs.value.filter((output) => output.parentId === script.id);

  function edit(script: Output) {
    session.script.value = String(sourceOf(script));
    setName(script.name);
  }

  return (
    <div class="workbench">
      <Editor
        label="Lua script" text={text} busy={action.busy} onInput={(typed) => (session.script.value = typed)}
        onRun={() => action.run(() => runScript(session, parent, name, text))}
      >
        <label class="check">Name <input type="text" required value={name} onInput={(event) => setName(event.currentTarget.value)} /></label>
      </Editor>
      <div class="scripts">
        <Problem text={action.error} />
        {!scripts.length && !action.error && <Empty>A script reads the events and sets states, which appear on the timeline.</Empty>}
        {scripts.map((script) => (
          <p key={script.id} class="actions">
            <b>{script.name}</b>
            {[script, ...childrenOf(script)].map((output) => (
              <button key={output.id} type="button" onClick={() => session.open(output)}>{output === script ? "States" : output.name}</button>
            ))}
            {typeof sourceOf(script) === "string" && <button type="button" class="link" onClick={() => edit(script)}>Edit</button>}
          </p>
        ))}
      </div>
    </div>
  );
}
