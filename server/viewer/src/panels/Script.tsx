// The Script tab: an editor, beside the experiment's scripts.
import { StreamLanguage } from "@codemirror/language";
import { lua } from "@codemirror/legacy-modes/mode/lua";
import { useContext, useEffect, useState } from "preact/hooks";
import type { Output } from "../api/types";
import { useAction, useFollow } from "../lib/load";
import { Empty, Menu, Problem } from "../lib/widgets";
import { canWrite } from "../state/access";
import { findKnown, splitName } from "../state/outputs";
import { useSession, type ScriptDraft } from "../state/session";
import { IsShown } from "../state/view";
import { Editor } from "./Editor";
import { runScript } from "./scripts";

const LANGUAGE = StreamLanguage.define(lua);
const POLL_MS = 1000;
const EXAMPLE = `-- A row for each CPU, with the thread that it runs.
for event in trace:events("sched_switch") do
  local row = state:attribute("CPU " .. event.cpu)
  local is_idle = event.fields.next_tid == 0
  local thread = event.fields.next_comm
  state:set(row, event.time, not is_idle and thread or nil)
end
`;

function newDraft(scripts: Output[]): ScriptDraft {
  let name = "My script";
  for (let number = 2; scripts.some((script) => script.name === name); number++) name = `My script ${number}`;
  return { name, source: EXAMPLE, arguments: "" };
}

function Listed({ script }: { script: Output }) {
  const session = useSession();
  const api = session.api.output(script);
  const [polls, setPolls] = useState(0);
  const { data } = useFollow(api.script, [script, polls]);
  const action = useAction();
  const mayChange = useContext(IsShown) && (data?.status === "running" || data?.status === "unstarted");
  useEffect(() => {
    const timer = setTimeout(() => mayChange && setPolls(polls + 1), POLL_MS);
    return () => clearTimeout(timer);
  }, [data, mayChange]);

  const edit = () => action.run(async () => {
    const { source = "", arguments: given = "" } = await api.script();
    session.script.replace({ name: script.name, source, arguments: given === "{}" ? "" : given, script: script.id });
  });
  return (
    <div role="group" aria-label={script.name}>
      <p class="actions">
        <b>{script.name}</b>
        {[script, ...session.outputs.value.filter((output) => output.parentId === script.id)].map((output) => (
          <button key={output.id} type="button" onClick={() => session.open(output)}>{output === script ? "States" : splitName({ ...output, parentId: undefined }).name}</button>
        ))}
        {canWrite.value && data?.source && <button type="button" class="link" onClick={edit}>Edit</button>}
        {canWrite.value && data?.status === "running" && <button type="button" class="link" onClick={() => action.run(api.stop)}>Stop</button>}
        {data?.status === "failed" && <span class="badge failed" title={data.error}>failed</span>}
      </p>
      <Problem text={action.error} />
    </div>
  );
}

export function Script() {
  const session = useSession();
  const parent = findKnown(session.outputs.value, "scripts");
  const [running, setRunning] = useState<Output>();
  const [action, stopping] = [useAction(), useAction()];
  if (!parent) return <Empty>This server was built without Lua.</Empty>;

  const scripts = session.outputs.value.filter((output) => output.parentId === parent.id);
  const draft = session.script.now ?? newDraft(scripts);
  const change = (changed: Partial<ScriptDraft>) => session.script.type({ ...(session.script.now ?? draft), ...changed });
  const run = () => action.run(() => runScript(session, parent, draft, (output, script) => {
    setRunning(output);
    change({ script });
  }).finally(() => setRunning(undefined)));

  return (
    <div class="workbench">
      {canWrite.value && (
        <Editor
          label="Lua script" text={draft.source} language={LANGUAGE} busy={!!running} onInput={(source) => change({ source })}
          onRun={run} onStop={() => running && stopping.run(session.api.output(running).stop)}
        >
          <input type="text" required aria-label="Name" placeholder="Name" value={draft.name} onInput={(event) => change({ name: event.currentTarget.value })} />
          <input type="text" aria-label="Arguments" placeholder='Arguments: {"tid": 7}' spellcheck={false} value={draft.arguments} onInput={(event) => change({ arguments: event.currentTarget.value })} />
          <button type="button" class="quiet" onClick={() => session.script.replace(newDraft(scripts))}>New</button>
          <Menu label="Your drafts" items={session.script.earlier.map((each) => [`${each.name}: ${each.source.slice(0, 60)}`, () => session.script.replace(each)])} />
        </Editor>
      )}
      <div class="scripts">
        <Problem text={action.error ?? stopping.error} />
        {!scripts.length && !action.error && <Empty>A script reads the events and sets states, which appear on the timeline.</Empty>}
        {scripts.map((script) => <Listed key={script.id} script={script} />)}
      </div>
    </div>
  );
}
