// Every output that the server lists.
import { useState } from "preact/hooks";
import type { Output } from "../api/types";
import { useAction, useLoad } from "../lib/load";
import { Choice, Empty, IconButton, Problem } from "../lib/widgets";
import { canWrite } from "../state/access";
import { splitName } from "../state/outputs";
import { dialog, reopen } from "../state/page";
import { useSession } from "../state/session";
import { Derive } from "./Derive";
import { Dialog } from "./Dialog";

const KINDS: Record<Output["type"], string> = {
  TIME_GRAPH: "Timeline", GANTT_CHART: "Graph", TREE_TIME_XY: "Chart", TREE_GENERIC_XY: "Chart",
  DATA_TREE: "Figures", TABLE: "Table", NONE: "",
};

function groupsOf(outputs: Output[], filter: string): [string, Output[]][] {
  const groups = new Map<string, Output[]>([["General", []]]);
  const has = (text: string) => text.toLowerCase().includes(filter.toLowerCase());
  const named = outputs.filter(({ name }) => has(name));
  for (const output of named.length ? named : outputs.filter(({ description }) => has(description))) {
    const parent = outputs.find(({ id }) => id === output.parentId);
    const group = parent ? `Made from ${parent.name}` : output.type === "NONE" ? "Make your own" : (splitName(output).group ?? "General");
    groups.set(group, [...(groups.get(group) ?? []), output]);
  }
  const rank = (members: Output[]) => (members[0]?.parentId ? 2 : members[0]?.type === "NONE" ? 3 : members.some(({ type }) => type === "TIME_GRAPH") ? 0 : 1);
  return [...groups].filter(([, members]) => members.length).sort(([, a], [, b]) => rank(a) - rank(b));
}

export function Views() {
  const session = useSession();
  const [filter, setFilter] = useState("");
  const [parent, setParent] = useState<Output>();
  const action = useAction();
  // Others may have added some.
  useLoad(() => session.refreshOutputs(), []);
  const markerSets = useLoad(session.api.markerSets, []).data?.model ?? [];
  const groups = groupsOf(session.outputs.value.filter(({ type }) => type !== "NONE" || canWrite.value), filter);
  const close = () => (dialog.value = undefined);

  function choose(output: Output) {
    if (output.type === "NONE") return output.capabilities?.canCreate && setParent(output);
    session.open(output);
    return close();
  }

  const remove = (output: Output) => action.run(async () => {
    if (!confirm(`Delete "${output.name}" for everyone who uses this server?`)) return;
    await session.api.output(output).remove();
    session.close(output.id);
    if (output.type === "NONE") reopen();
    else await session.refreshOutputs();
  });

  if (parent) return <Dialog key="derive" title={`New from ${parent.name}`} onClose={() => setParent(undefined)}><Derive parent={parent} /></Dialog>;
  return (
    <Dialog title="Add a view" onClose={close}>
      <input
        type="text" placeholder="Filter" aria-label="Filter views" value={filter} onInput={(event) => setFilter(event.currentTarget.value)}
        onKeyDown={(event) => {
          const first = groups[0]?.[1][0];
          if (event.key !== "Enter" || !first) return;
          event.preventDefault();
          choose(first);
        }}
      />
      <Problem text={action.error} />
      {!groups.length && <Empty>No view has such a name.</Empty>}
      {groups.map(([group, outputs]) => (
        <section key={group} aria-label={group}>
          <h2>{group}</h2>
          <div class="list">
            {outputs.map((output) => (
              <div key={output.id}>
                <button type="button" onClick={() => choose(output)}>
                  <span>{splitName(output).name}</span>
                  <small title={output.description}>{output.description}</small>
                  <em>{session.views.value.includes(output.id) ? "Open" : KINDS[output.type]}</em>
                </button>
                {canWrite.value && output.capabilities?.canCreate && <IconButton icon="add" label={`New from ${output.name}`} onClick={() => setParent(output)} />}
                {canWrite.value && output.capabilities?.canDelete && <IconButton icon="trash" label={`Delete ${output.name}`} onClick={() => remove(output)} />}
              </div>
            ))}
          </div>
        </section>
      ))}
      {markerSets.length > 0 && (
        <Choice
          label="Markers on time graphs" value={session.markerSet.value} onChange={(id) => (session.markerSet.value = id)}
          options={[["", "None"], ...markerSets.map(({ id, name }): [string, string] => [id, name])]}
        />
      )}
    </Dialog>
  );
}
