/* What the files of the workspace share. The functions need its lock to be held. */
#pragma once

#include <pthread.h>

#include "analyses/workspace/config_store.h"
#include "analyses/workspace/library.h"
#include "analyses/workspace/upkeep.h"
#include "base/os/files.h"

struct tw_upkeep {
    struct tw_workspace_limits limits;
    struct tw_workspace_gauges totals;
    bool is_running;
    pthread_t thread;
    pthread_cond_t stopping;
};

/* How the indexing of a trace ended. */
struct tw_outcome {
    struct tw_uuid trace;
    int64_t bytes, duration_ns, events;
    char format[32];
    char *error; /* Or NULL. */
};

typedef TW_ARRAY(struct tw_outcome) tw_outcomes;

/* It has a connection of its own, so that a search holds up nothing else. Its lock is taken before
 * the workspace's. */
struct tw_library {
    pthread_mutex_t lock;
    struct tw_catalog *catalog;
    bool is_surveyed;
};

struct tw_workspace {
    pthread_mutex_t lock;
    struct tw_engine *engine;
    struct tw_catalog *catalog;
    struct tw_builders *builders;
    struct tw_path configs_folder; /* With a folder for each experiment that needs one. */
    int folder_lock;
    bool cancelled;
    tw_trace_rows traces;
    tw_experiments experiments;
    struct tw_upkeep upkeep;
    struct tw_library library;
    tw_outcomes outcomes; /* Those that the catalog does not have yet. */
};

/* These fail with TW_ERR_NOT_FOUND. */
struct tw_trace_row *tw_workspace_find_trace(struct tw_workspace *workspace, const char *uuid,
                                             struct tw_error *err);
struct tw_experiment **tw_workspace_find_experiment(struct tw_workspace *workspace,
                                                    const char *uuid, struct tw_error *err);

/* Drops the traces that the catalog no longer has, and appends them to `dropped`, which must have
 * room. Their `folder` is emptied if another trace shares it. */
void tw_workspace_drop_traces(struct tw_workspace *workspace, tw_uuids *uuids,
                              tw_trace_rows *dropped);

/* Adds to `outcomes` those of its traces that have come to one since the last call. */
void tw_workspace_collect_outcomes(struct tw_workspace *workspace,
                                   struct tw_experiment *experiment);

/* Puts an open form of the experiment, with the configurations now in the catalog, in the place of
 * `*known`. The caller releases the one returned, which was there, after unlocking. */
struct tw_experiment *tw_workspace_reopen(struct tw_workspace *workspace,
                                          struct tw_experiment **known, struct tw_error *err);

/* Makes sure that one more experiment may be open, or fails with TW_ERR_BUSY. The caller releases
 * the one that was closed for it, if any, after unlocking. */
TW_NODISCARD bool tw_workspace_make_room(struct tw_workspace *workspace,
                                         struct tw_experiment **displaced, struct tw_error *err);

/* Collects the outcomes of all experiments, and stores them. The lock must not be held. */
void tw_workspace_store_outcomes(struct tw_workspace *workspace);

/* These two are for while nobody else uses the workspace, and need no lock. */
void tw_workspace_remove_leftovers(struct tw_workspace *workspace);
void tw_workspace_stop_upkeep(struct tw_workspace *workspace);

/* Gives a new experiment its configurations and offsets. What was built for `previous` is kept if
 * it still holds, and otherwise retired. */
TW_NODISCARD bool tw_workspace_configure(struct tw_workspace *workspace,
                                         struct tw_experiment *experiment,
                                         const struct tw_experiment *previous,
                                         struct tw_error *err);
