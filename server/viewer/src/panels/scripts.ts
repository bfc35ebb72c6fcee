// Running a Lua script on the server. Its results are derived outputs like any other.
import { parse } from "lossless-json";
import type { Output } from "../api/types";
import { messageOf } from "../lib/format";
import type { ScriptDraft, Session } from "../state/session";

const TYPE = "tracewell.lua";

/** Numbers keep their digits. */
function argumentsOf({ arguments: text }: ScriptDraft): unknown {
  try {
    return text.trim() ? parse(text) : undefined;
  } catch (error) {
    throw new Error(`The arguments are not JSON: ${messageOf(error)}`);
  }
}

/** The old version stays until the new one has run to its end. */
async function replace(session: Session, parent: Output, old: Output, parameters: object, onStart: (running: Output) => void) {
  const { timeout_ms, trace } = await session.api.output(old).script();
  const trial = await session.api.output(parent).derive(`${old.name} (trial ${Date.now()})`, TYPE, { ...parameters, timeout_ms, trace });
  onStart(trial);
  await session.api.output(trial).promote(old.id).catch(async (error) => {
    await session.api.output(trial).remove();
    throw error;
  });
  // It keeps its id, so its views must go and come again.
  session.outputs.value = session.outputs.value.filter((output) => output.id !== old.id && output.parentId !== old.id);
  session.open(old);
}

/** `onStart` gets the output that is running, and the id that the script will have. */
export async function runScript(session: Session, parent: Output, draft: ScriptDraft, onStart: (running: Output, id: string) => void): Promise<void> {
  const parameters = { source: draft.source, arguments: argumentsOf(draft) };
  await session.refreshOutputs();
  const old = session.outputs.value.find((output) => output.parentId === parent.id && output.name === draft.name);
  if (old && old.id !== draft.script && !confirm(`Replace the script "${old.name}", for everyone who uses this server?`)) return;
  try {
    if (old) return await replace(session, parent, old, parameters, (trial) => onStart(trial, old.id));
    const made = await session.api.output(parent).derive(draft.name, TYPE, parameters);
    onStart(made, made.id);
    await session.api.output(made).tree({});
    session.open(made);
  } finally {
    await session.refreshOutputs();
  }
}
