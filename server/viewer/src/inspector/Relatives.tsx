// The selection's caller and callees, what caused it, and what it caused.
import { useAction } from "../lib/load";
import { Problem } from "../lib/widgets";
import { useSession } from "../state/session";
import { Item, Some } from "./Item";

const FIRST_SHOWN = 5;

export function Relatives() {
  const { data, error } = useSession().relatives.value;
  const action = useAction();
  const groups = data?.groups.filter(([, members]) => members.length) ?? [];
  if (!error && !groups.length) return null;
  return (
    <section aria-label="Links">
      {groups.map(([title, members]) => (
        <div key={title} role="group" aria-label={title}>
          <h2>{title}</h2>
          <Some first={FIRST_SHOWN}>
            {members.map(({ visit, ...shown }, i) => <Item key={i} {...shown} onClick={() => action.run(() => Promise.resolve(visit()))} />)}
          </Some>
        </div>
      ))}
      {data?.isTruncated && <p class="muted">The tables <code>links</code> and <code>calls</code> have the rest.</p>}
      <Problem text={error ?? action.error} />
    </section>
  );
}
