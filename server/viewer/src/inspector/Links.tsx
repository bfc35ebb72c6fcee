// What caused the selected call, and what it caused: flows, GPU launches and binder transactions.
import type { LinkEnd, Links as CallLinks } from "../api/types";
import { formatDuration } from "../lib/format";
import { useAction, useLoad } from "../lib/load";
import { metadataOf } from "../lib/tree";
import { Problem } from "../lib/widgets";
import { useSession, type Picked, type Session } from "../state/session";

const MAX_LINKS = 10;

/** A state does not carry its call's id, so that is looked up by its place. */
async function linksOf({ api, experiment }: Session, { entry, state, trace }: Picked, signal: AbortSignal): Promise<CallLinks | undefined> {
  const [tid, pid, depth] = ["TID", "PID", "DEPTH"].map((key) => metadataOf(entry, key));
  if (!state || !tid || !depth) return undefined;
  const { rows } = await api.sql({ query: `select id, tid, pid, trace from calls where ts = ${state.start} and depth = ${Number(depth)}` }, signal);
  const call = rows.find((row) => String(row[1]) === tid && (!pid || String(row[2]) === pid) && (!trace || experiment.traces[Number(row[3])]?.name === trace));
  return call && api.links({ call_id: call[0], max_links: MAX_LINKS }, signal);
}

async function visit(session: Session, { call, tid, trace, ts }: LinkEnd) {
  const rows = call === undefined || call === null ? [] : (await session.api.sql({ query: `select ts, dur, depth from calls where id = ${call}` })).rows;
  const [from, duration, depth] = rows[0] ?? [];
  const start = BigInt(from ?? ts);
  session.visit({ start, end: start + BigInt(duration ?? 0) }, { tid: tid?.toString(), trace, depth: rows.length ? Number(depth) : undefined, at: start });
}

export function Links() {
  const session = useSession();
  const picked = session.picked.value;
  const { data, error } = useLoad(picked?.isTime ? (signal) => linksOf(session, picked, signal) : undefined, [picked]);
  const action = useAction();
  if (!error && !data?.incoming.length && !data?.outgoing.length) return null;

  const list = (title: string, links: CallLinks["incoming"] | undefined, end: "from" | "to") => !!links?.length && (
    <>
      <h2>{title}</h2>
      {links.map((link, i) => (
        <button key={i} type="button" class="item" onClick={() => action.run(() => visit(session, link[end]))}>
          <b class="clipped">{link[end].name ?? link.name ?? "Outside every call"}</b>
          <span class="muted">{link.kind} · {formatDuration(BigInt(link.to.ts) - BigInt(link.from.ts), 1)} {end === "from" ? "earlier" : "later"}</span>
        </button>
      ))}
    </>
  );
  return (
    <section aria-label="Links">
      {list("Caused by", data?.incoming, "from")}
      {list("Leads to", data?.outgoing, "to")}
      {data?.truncated && <p class="muted">The table <code>links</code> has the rest.</p>}
      <Problem text={error ?? action.error} />
    </section>
  );
}
