import { formatDuration, plural } from "../lib/format";
import { useLoad } from "../lib/load";
import { length } from "../lib/range";
import { Pending } from "../lib/widgets";
import { questionFor, subjectOf } from "../state/places";
import { useSession } from "../state/session";
import { Item } from "./Item";

export function SlowCalls() {
  const session = useSession();
  const loaded = useLoad((signal) => session.api.slowCalls({}, signal), [session]);
  const calls = loaded.data?.calls;
  if (calls?.length === 0) return null;
  const longest = Math.max(1, ...(calls ?? []).map((call) => Number(length(call))));

  return (
    <section aria-label="Slow calls">
      <h2>Unusually slow calls</h2>
      {!calls ? <Pending of={loaded} /> : calls.map((call, i) => {
        const subject = subjectOf({ ...call, name: undefined });
        const usual = call.usual === undefined ? plural(call.count, "call") : `usually ${formatDuration(call.usual, 1)}`;
        return (
          <Item
            key={i} name={call.name} figure={formatDuration(length(call), 1)} share={Number(length(call)) / longest}
            note={[usual, session.experiment.traces.length > 1 && call.trace, call.thread].filter(Boolean).join(" · ")}
            cue={questionFor(subject, call) ? "Why?" : "Show"} onClick={() => session.investigate(subject, call, call.name)}
          />
        );
      })}
    </section>
  );
}
