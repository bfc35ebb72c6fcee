/* An experiment: traces that are looked at together, on one time axis. It never changes: when one
 * of its traces is indexed again, a new one takes its place. Thread-safe. */
#pragma once

#include "analyses/engine/config.h"
#include "analyses/engine/engine.h"
#include "storage/catalog.h"

enum { TW_MAX_EXPERIMENT_TRACES = 256 };

struct tw_trace {
    struct tw_uuid uuid;
    char *name, *path;
    struct tw_index *index; /* NULL unless it is in an open experiment. */
    int64_t offset_ns;      /* Add it to a time of the trace to get the experiment's. */
};

struct tw_experiment {
    struct tw_uuid uuid;
    char *name;
    bool is_open;
    atomic_bool cancel; /* Set when it is deleted, to end its queries. */
    atomic_uint references;
    TW_ARRAY(struct tw_config *) configs; /* Oldest first. */
    size_t trace_count;
    struct tw_trace traces[];
};

/* Copies its arguments. With an engine it opens the traces; without, it is only a description. */
struct tw_experiment *tw_experiment_create(const char *name, const struct tw_trace_row *traces,
                                           size_t count, struct tw_engine *engine,
                                           struct tw_error *err);
struct tw_experiment *tw_experiment_retain(struct tw_experiment *experiment);
void tw_experiment_release(struct tw_experiment *experiment); /* Accepts NULL. */

/* The rest need an open experiment. */

/* Fails with TW_ERR_PENDING while any trace is being indexed. */
TW_NODISCARD bool tw_experiment_settle(struct tw_experiment *experiment, struct tw_error *err);

/* That, and also fails, with the reason, if the indexing of any trace failed. */
TW_NODISCARD bool tw_experiment_check(struct tw_experiment *experiment, struct tw_error *err);

/* From the first to the last time of the traces that are ready; zeros if there is none. */
struct tw_range tw_experiment_span(struct tw_experiment *experiment);
