// What the server found to have cost the most time.
import type { Finding } from "../api/types";
import { formatDuration } from "../lib/format";
import { useAction, useLoad } from "../lib/load";
import { Problem } from "../lib/widgets";
import { questionFor, type Subject } from "../state/places";
import { useSession, type Session } from "../state/session";

const subjectOf = ({ tid, trace, span, trace_id }: Finding): Subject => ({ tid: tid?.toString(), trace, span, trace_id });

async function visit(session: Session, finding: Finding) {
  const subject = subjectOf(finding);
  const { span, trace_id, trace } = subject;
  // A finding may cover many spans, and then names the slowest.
  session.investigate(subject, span ? await session.api.explain({ span, trace_id, trace, max_steps: 1 }) : finding);
}

export function Findings() {
  const session = useSession();
  const { data, error } = useLoad((signal) => session.api.findings({}, signal), [session]);
  const action = useAction();
  if (!error && !data?.findings.length) return null;
  return (
    <section aria-label="Findings">
      <h2>Findings</h2>
      {data?.findings.map((finding, i) => (
        <button key={i} type="button" class="item" onClick={() => action.run(() => visit(session, finding))}>
          <span class="sentence">{finding.title}</span>
          <span class="line muted">
            <span>costs {formatDuration(finding.cost, 1)}{finding.count > 1 && ` in ${finding.count} places`}{finding.inferred && " (inferred)"}</span>
            <span class="cue">{questionFor(subjectOf(finding), finding) ? "Why?" : "Show"}</span>
          </span>
        </button>
      ))}
      {data?.truncated && <p class="muted">These are only the costliest.</p>}
      <Problem text={error ?? action.error} />
    </section>
  );
}
