import { formatDuration, plural } from "../lib/format";
import { useLoad } from "../lib/load";
import { length } from "../lib/range";
import { Pending } from "../lib/widgets";
import { questionFor } from "../state/places";
import { useSession } from "../state/session";
import { findOutliers } from "./outliers";

export function SlowCalls() {
  const session = useSession();
  const loaded = useLoad((signal) => findOutliers(session, signal), [session]);
  if (loaded.data?.length === 0) return null;
  const longest = Math.max(...(loaded.data ?? []).map((outlier) => Number(length(outlier))));

  return (
    <section aria-label="Slow calls">
      <h2>Unusually slow calls</h2>
      {!loaded.data ? <Pending of={loaded} /> : loaded.data.map((outlier, i) => (
        <button key={i} type="button" class="item" onClick={() => session.investigate(outlier, outlier, outlier.depth)}>
          <span class="line"><b title={outlier.name}>{outlier.name}</b><span>{formatDuration(length(outlier), 1)}</span></span>
          <span class="meter"><i style={{ width: `${(100 * Number(length(outlier))) / longest}%` }} /></span>
          <span class="line muted">
            <span title={`Called ${plural(outlier.count, "time")}`}>
              {Number.isNaN(outlier.usual) ? plural(outlier.count, "call") : `others average ${formatDuration(outlier.usual, 1)}`}
              {outlier.trace && ` · ${outlier.trace}`}
              {outlier.thread && ` · ${outlier.thread}`}
            </span>
            <span class="cue">{questionFor(outlier, outlier) ? "Why?" : "Show"}</span>
          </span>
        </button>
      ))}
    </section>
  );
}
