/* An experiment: traces that are looked at together, on one time axis. Thread-safe.
 *
 * It is immutable. When a trace is indexed again, or a configuration comes or goes, a new version
 * replaces it, and queries that hold the old one run on undisturbed. Each query holds a handle: a
 * shallow copy with its own `cancel` flag, so that it can be ended alone.
 *
 * All live versions and handles are linked in a ring, so that deleting the experiment cancels them
 * all. Say query Q starts on version 1, a user adds an offset, and query R starts on version 2: the
 * ring is 1, Q's handle, 2, R's handle. Version 1 is freed when Q ends. */
#pragma once

#include "analyses/engine/config.h"
#include "analyses/engine/engine.h"
#include "base/clock_map.h"
#include "storage/catalog/catalog.h"

enum { TW_MAX_EXPERIMENT_TRACES = 4096 };

/* What moves traces along the time axis, besides the offsets of users. */
enum tw_alignment_mode {
    TW_ALIGN_AUTO,   /* Evidence that their clocks differ. */
    TW_ALIGN_STARTS, /* That; and traces that nothing ties to the first start when it does. */
    TW_ALIGN_OFF,
};

struct tw_trace {
    struct tw_uuid uuid;
    char *name, *path;
    struct tw_uuid folder; /* These two are as in its row of the catalog. */
    char *fingerprint;
    struct tw_index *index;           /* NULL unless it is in an open experiment. */
    int64_t user_offset_ns;           /* The sum of its configured offsets. */
    struct tw_experiment *experiment; /* The version that it is of; never a handle. */
    size_t number;                    /* Its place there. */
};

typedef TW_ARRAY(struct tw_config *) tw_configs;

void tw_configs_free(tw_configs *configs);                                     /* Releases each. */
struct tw_config **tw_configs_find(const tw_configs *configs, const char *id); /* Or NULL. */

struct tw_spans {
    struct tw_range whole; /* As tw_experiment_span() gives it. */
    struct tw_range
        main; /* Of the first trace that has times, and all that overlap it, directly or not. */
};

struct tw_experiment {
    struct tw_uuid uuid;
    char *name;
    bool is_open;
    atomic_bool cancel; /* Set when it is deleted, to end its queries. */
    atomic_uint references;
    struct tw_experiment *original;  /* Of a handle: the version that it copies. */
    struct tw_experiment *next_live; /* In the ring of versions and handles. */
    _Atomic int64_t used_ms;
    tw_configs configs;           /* Oldest first. */
    struct tw_builders *builders; /* For those. */
    bool omits_time_base;         /* As in its row of the catalog. */
    enum tw_alignment_mode alignment_mode;
    struct tw_alignment *alignment; /* NULL unless it is open. */
    int64_t collected_ms;           /* When the library last looked at its traces; see library.c. */
    /* Kept here, since versions with different offsets share one alignment. */
    atomic_bool has_spans;
    struct tw_spans spans;
    size_t trace_count;
    struct tw_trace traces[];
};

/* Copies its arguments, but for the row's list of traces. With an engine it opens the traces;
 * without, it is only a description. */
struct tw_experiment *tw_experiment_create(const struct tw_experiment_row *row,
                                           const struct tw_trace_row *traces, size_t count,
                                           struct tw_engine *engine, struct tw_error *err);
struct tw_experiment *tw_experiment_retain(struct tw_experiment *experiment);
void tw_experiment_release(struct tw_experiment *experiment); /* Accepts NULL. */

/* The same traces anew, without the configurations: opened by `engine`, or closed without one. */
struct tw_experiment *tw_experiment_remake(const struct tw_experiment *experiment,
                                           struct tw_engine *engine, struct tw_error *err);

/* Its traces as they are, for describing it. Holding this is no use of the experiment. */
struct tw_experiment *tw_experiment_snapshot(struct tw_experiment *experiment,
                                             struct tw_error *err);

/* Makes a new one the next version of `previous`, so that they are cancelled together. */
void tw_experiment_succeed(struct tw_experiment *experiment, struct tw_experiment *previous);

/* Returns a handle, which is released like any reference. */
struct tw_experiment *tw_experiment_lend(struct tw_experiment *experiment, struct tw_error *err);

bool tw_experiment_has_trace(const struct tw_experiment *experiment, const char *uuid);

/* Appends a reference to each of its configurations of this type. */
TW_NODISCARD bool tw_experiment_list_configs(const struct tw_experiment *experiment,
                                             const struct tw_config_type *type, tw_configs *configs,
                                             struct tw_error *err);

/* Ends its builds, and the queries of all its versions and handles. If it is `deleted`, the files
 * of its configurations go too. */
void tw_experiment_cancel(struct tw_experiment *experiment, bool deleted);

/* The rest need an open experiment. */

/* When it was last used or worked on, or INT64_MAX if anyone but the caller holds a version of it,
 * or it is being indexed. */
int64_t tw_experiment_idle_since_ms(struct tw_experiment *experiment);

/* Fails with TW_ERR_PENDING while any trace is being indexed, or the clocks are being aligned. */
TW_NODISCARD bool tw_experiment_settle(struct tw_experiment *experiment, struct tw_error *err);

/* That, and also fails, with the reason, if the indexing of any trace failed. */
TW_NODISCARD bool tw_experiment_check(struct tw_experiment *experiment, struct tw_error *err);

/* From a trace's own times to the axis of its settled experiment. Ask once, and keep it for the
 * query. */
struct tw_clock_map tw_trace_clock(const struct tw_trace *trace);

/* The part of that which is no alignment: the offsets of users, less an omitted time base. */
int64_t tw_trace_time_offset_ns(const struct tw_trace *trace);

/* The span of a ready trace, on its experiment's time axis. */
struct tw_range tw_trace_span(const struct tw_trace *trace);

/* From the first to the last time of the traces that are ready; zeros if there is none. */
struct tw_range tw_experiment_span(struct tw_experiment *experiment);
