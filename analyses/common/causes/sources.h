/* The sources of causes of one experiment. Each is opened for a trace when that is first needed. */
#pragma once

#include "analyses/common/causes/source.h"

struct tw_open_source {
    const struct tw_cause_source *source;
    void *state;
};

struct tw_trace_sources {
    bool is_open;
    const struct tw_processes *processes;   /* NULL unless the trace is ready. */
    TW_ARRAY(struct tw_open_source) ranked; /* By rising rank. */
};

/* Start with `experiment`, which must have settled, and `cancel`. Use from one thread at a time. */
struct tw_cause_sources {
    struct tw_experiment *experiment;
    const atomic_bool *cancel;
    struct tw_trace_sources *traces;
};

void tw_cause_sources_free(struct tw_cause_sources *sources);

/* Fails with TW_ERR_PENDING while an analysis that one needs is being built. */
const struct tw_trace_sources *tw_cause_sources_of(struct tw_cause_sources *sources,
                                                   const struct tw_trace *trace,
                                                   struct tw_error *err);

/* For work that goes through all traces, once it is done with one. If there are many, that one's
 * sources are closed until they are needed again. */
void tw_cause_sources_leave(struct tw_cause_sources *sources, const struct tw_trace *trace);

/* If `*place` is a thread that two traces have, makes it the kernel's and sets `*twin` to the
 * other. Otherwise `twin` gets no trace. */
TW_NODISCARD bool tw_cause_sources_pair(struct tw_cause_sources *sources,
                                        struct tw_path_place *place, struct tw_path_place *twin,
                                        struct tw_error *err);

/* The subject that best fits a request, in one trace or with NULL in any. Its place has no trace if
 * there is none. Both ranges are on the experiment's axis. */
TW_NODISCARD bool tw_cause_sources_choose(struct tw_cause_sources *sources,
                                          const struct tw_trace *trace,
                                          const struct tw_subject_request *request,
                                          struct tw_subject *subject, struct tw_error *err);

/* Between a trace's own time and the experiment's. */

static inline int64_t tw_axis_time(const struct tw_trace *trace, int64_t own_ns)
{
    const struct tw_clock_map clock = tw_trace_clock(trace);

    return tw_clock_to_axis(&clock, tw_time_clamp(own_ns));
}

static inline int64_t tw_own_time(const struct tw_trace *trace, int64_t axis_ns)
{
    const struct tw_clock_map clock = tw_trace_clock(trace);

    return tw_clock_to_own(&clock, axis_ns);
}

static inline struct tw_range tw_axis_range(const struct tw_trace *trace, struct tw_range own)
{
    return (struct tw_range){ tw_axis_time(trace, own.start_ns), tw_axis_time(trace, own.end_ns) };
}

static inline struct tw_range tw_own_range(const struct tw_trace *trace, struct tw_range axis)
{
    return (struct tw_range){ tw_own_time(trace, axis.start_ns), tw_own_time(trace, axis.end_ns) };
}
