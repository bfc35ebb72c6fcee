/* The runs of a comparison. Each is boiled down to its figures by path when it is added, so its
 * experiment can be closed before the next is opened. Use from one thread at a time. */
#pragma once

#include "analyses/callgraph/collect.h"
#include "analyses/callgraph/matching.h"

struct tw_run {
    const char *name;
    enum tw_graph_side side;
    struct tw_warning damage; /* Its count is 0 in a whole run. */
    struct tw_buffer figures; /* For tw_run_next(). */
};

/* Start with the first two members set. The request's `range` applies to the new runs, and its
 * `tids` to the first; of the others, the threads with the same names count. */
struct tw_runs {
    struct tw_graph_request request;
    bool with_async_spans;

    TW_ARRAY(struct tw_run) runs;
    size_t counts[TW_SIDE_COUNT];
    /* The paths of all runs, under their own names and with no weights; and the measure. */
    struct tw_graph paths;
    TW_ARRAY(struct tw_presence) presence; /* By path. */
    struct tw_names thread_names;
    int64_t granularity_ns; /* The baseline's tracer left out shorter calls; or 0. */
    bool is_unfit;          /* The last failure was that a run cannot be compared or judged. */
};

void tw_runs_free(struct tw_runs *runs);

/* Adds an indexed experiment as one run. All new runs come before the baseline's, and the first
 * settles the measure. `name` is borrowed. */
TW_NODISCARD bool tw_runs_add(struct tw_runs *runs, const char *name, enum tw_graph_side side,
                              struct tw_experiment *experiment, struct tw_error *err);

/* Sets `is_unfit`, and fails with a message that names the run and the cause. */
bool tw_runs_refuse(struct tw_runs *runs, const char *name, const char *cause,
                    struct tw_error *err);

/* Fails for a run that could not be opened; as that does if the trace is to blame. */
bool tw_runs_fail(struct tw_runs *runs, const char *name, const struct tw_error *cause,
                  struct tw_error *err);

static inline struct tw_str tw_runs_measure(const struct tw_runs *runs)
{
    return tw_graph_measure_name(&runs->paths, runs->paths.measure);
}

/* Gives `graph` the measure of `from`. */
TW_NODISCARD bool tw_take_measure(struct tw_graph *graph, const struct tw_graph *from,
                                  struct tw_error *err);

/* Reads a path and its times from a decoder of a run's figures. False at the end. */
bool tw_run_next(struct tw_decoder *figures, uint32_t *path, struct tw_graph_times *times);
