#include "analyses/workspace/clocks/origins.h"

static const struct tw_aligner aligner = { .source = "origins", .is_stated = true };

size_t tw_earliest_origin(const struct tw_placement *traces, size_t count)
{
    size_t earliest = count;

    for (size_t i = 0; i < count; i++) {
        if (traces[i].origin_ns &&
            (earliest == count || traces[i].origin_ns < traces[earliest].origin_ns))
            earliest = i;
    }
    return earliest;
}

void tw_gather_origins(const struct tw_placement *traces, size_t count,
                       struct tw_clock_evidence *evidence)
{
    size_t earliest = tw_earliest_origin(traces, count);

    evidence->aligner = &aligner;
    for (size_t i = 0; i < count; i++) {
        if (traces[i].origin_ns)
            tw_evidence_coincides(
                evidence, (struct tw_moment){ i, 0 },
                (struct tw_moment){ earliest, traces[i].origin_ns - traces[earliest].origin_ns });
    }
}
