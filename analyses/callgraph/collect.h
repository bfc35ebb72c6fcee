/* Gathers the call graph of an experiment, and of the baseline that it is compared with. */
#pragma once

#include "analyses/callgraph/graph.h"
#include "analyses/callgraph/split.h"
#include "analyses/workspace/experiment.h"

struct tw_graph_request {
    struct tw_range range; /* Calls are clipped to it. It does not apply to the baseline. */
    /* An array of integers or strings, or NULL for all. Of the baseline, the threads with the same
     * names count. */
    const json_t *tids;
    const struct tw_trace *trace; /* One of the experiment's, or NULL for all. */
    const char *script;           /* The name of one whose stacks stand for the calls, or NULL. */
    const char *measure;          /* NULL for the default. */
    /* Optional. With `tids` it takes the names of those threads; without, only threads whose names
     * it has count. */
    struct tw_names *thread_names;
    struct tw_split_rules split_by;
    bool splits_all_spans; /* With `split_by`, async spans count even if they lack the field. */
    enum tw_grouping grouping;
    bool by_name; /* Groups are named without their ids, as they are with a baseline. */
    bool inverted;
    bool merges_numbered; /* See tw_symbols_merge_numbered(). */
};

/* False for an unknown word. */
bool tw_grouping_parse(const char *word, enum tw_grouping *grouping);

/* Reads "group_by", like the getters of base/text/params.h. */
TW_NODISCARD bool tw_param_grouping(const json_t *params, enum tw_grouping *grouping,
                                    struct tw_error *err);

/* The same for "split_by", a string or a list of them. `rules` borrows from `params`. */
TW_NODISCARD bool tw_param_split_rules(const json_t *params, struct tw_split_rules *rules,
                                       struct tw_error *err);

/* Fills the empty `graph`, which the caller frees whatever the result. `baseline` may be NULL.
 * A trace that has only other measures is left out, with a warning.
 * Fails with TW_ERR_PENDING while anything that it needs is being built. */
TW_NODISCARD bool tw_graph_collect(struct tw_graph *graph, struct tw_experiment *experiment,
                                   struct tw_experiment *baseline,
                                   const struct tw_graph_request *request, struct tw_error *err);
