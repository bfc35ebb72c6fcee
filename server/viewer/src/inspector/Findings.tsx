// What the server found to have cost the most time.
import type { Finding } from "../api/answers";
import { formatDuration } from "../lib/format";
import { useAction, useLoad } from "../lib/load";
import { Pending, Problem } from "../lib/widgets";
import { questionFor, subjectOf, traceKeyOf } from "../state/places";
import { useSession, type Session } from "../state/session";
import { Some } from "./Item";

const FIRST_SHOWN = 4;

/** A late rank has no thread to blame. The path starts from a step that waited for it, in another rank if one is open. */
async function visitWaiter(session: Session, finding: Finding) {
  const { traces } = session.experiment;
  const { rows: [[place, tid, ts, end] = []] } = await session.api.sql({
    query: `select trace, tid, ts, end_ts from calls where depth = 0 and not label and tid > 0 and ts < ${finding.end} and end_ts >= ${finding.end}
      order by trace = ${finding.trace_index ?? 0}, dur desc limit 1`,
  });
  if (tid === undefined) session.visit(finding, subjectOf(finding));
  else session.investigate({ tid: String(tid), trace: traces[Number(place)]?.name, place: Number(place) }, { start: BigInt(ts ?? 0), end: BigInt(end ?? 0) });
}

const isOfRank = ({ tid, rank }: Finding) => tid === undefined && rank !== undefined;

async function visit(session: Session, finding: Finding) {
  if (isOfRank(finding)) return visitWaiter(session, finding);
  const subject = subjectOf(finding);
  const { span, trace_id } = subject;
  const trace = traceKeyOf(subject, session.experiment.traces);
  // A finding may cover many spans, and then names the slowest.
  session.investigate(subject, span ? await session.api.explain({ span, trace_id, trace, max_steps: 1 }) : finding, finding.call);
}

export function Findings() {
  const session = useSession();
  const loaded = useLoad((signal) => session.api.findings({}, signal), [session]);
  const { data } = loaded;
  const action = useAction();
  return (
    <section aria-label="Findings">
      <h2>Findings{data?.findings.length === 0 && <span class="plain">nothing stands out</span>}</h2>
      {!data ? <Pending of={loaded} /> : (
        <Some first={FIRST_SHOWN}>
          {data.findings.map((finding, i) => (
            <button key={i} type="button" class="item finding" onClick={() => action.run(() => visit(session, finding))}>
              <span class="sentence">{finding.title}</span>
              <span class="line muted">
                <span>costs <b>{formatDuration(finding.cost, 1)}</b>{finding.count > 1 && ` in ${finding.count} places`} {finding.inferred && <span class="badge">inferred</span>}</span>
                <span class="cue">{isOfRank(finding) || questionFor(subjectOf(finding), finding) ? "Why?" : "Show"}</span>
              </span>
            </button>
          ))}
        </Some>
      )}
      {data?.truncated && <p class="muted">These are only the costliest.</p>}
      <Problem text={action.error} />
    </section>
  );
}
