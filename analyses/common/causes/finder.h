/* A finder: what an analysis can point out without being asked. It is the member `findings` of the
 * descriptor. A false finding is worse than a missing one, so a healthy trace must get none.
 *
 *   tw_findings_add(search, &(struct tw_finding){
 *       .kind = "gpu_idle", .group = name, .cost_ns = idle_ns, .range = longest_gap,
 *       .place = tw_thread_place(search->trace, launcher), .wants_cause = true },
 *       "%s was idle for %s", name.data, tw_label_duration(idle_ns).text);
 *
 * gives "GPU 0 was idle for 1.2 s, mostly while python (4711) was in train > next_batch."
 *
 * Finding must cost much less than indexing, so work from summaries. */
#pragma once

#include "analyses/common/causes/source.h"

struct tw_findings;

/* One finder's look at one trace. Times are that trace's own. */
struct tw_finding_search {
    struct tw_experiment *experiment; /* It has settled. */
    const struct tw_trace *trace;
    const void *result;    /* Of the finder's analysis. */
    struct tw_range range; /* Only what touches it counts. */
    const atomic_bool *cancel;
    struct tw_findings *findings;
};

struct tw_finding {
    const char *kind; /* A literal, such as "slow_call". */
    int64_t cost_ns;  /* The time that would be saved without it. */
    /* The trace that it is in, or NULL for the one searched; a thread there gives it a `tid`. */
    struct tw_path_place place;
    struct tw_range range; /* Where to look, in the time of that trace. */
    bool has_rank;
    int64_t rank;
    /* Optional. Findings of one kind, trace and group become one: the costliest, with the sum of
     * their costs. */
    struct tw_str group;
    /* Optional, for a wait of a thread: a clause such as "waiting for a lock". If it is most of
     * another finding on that thread, it is told there in these words, and not listed itself. */
    struct tw_str as_part;
    /* The title goes on with what took the most of the critical path of `place` over `range`. */
    bool wants_cause;
    bool names_place; /* The title does, so the cause can call that thread "it". */
    bool is_inferred;
    struct tw_step_field fields[TW_MAX_STEP_FIELDS]; /* More members, such as `service`. */
};

/* Copies it. The title is one plain sentence that states the cost, with no full stop. Running out
 * of memory fails the search later. */
void tw_findings_add(const struct tw_finding_search *search, const struct tw_finding *finding,
                     const char *title_format, ...) TW_PRINTF(3, 4);

struct tw_finder {
    /* Optional. Whether a trace has anything for it, given the analysis's result. */
    bool (*applies)(const void *result);
    /* It looks at the whole experiment, and is called only for the first trace that it applies to.
     */
    bool spans_traces;
    bool (*find)(const struct tw_finding_search *search, struct tw_error *err);
};
