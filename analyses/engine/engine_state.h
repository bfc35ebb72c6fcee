/* What the files of the engine share.
 *
 * An index is in one of these states, and only ever moves to the right:
 *
 *     loading --> building --> ready or failed --> outdated
 *        '----------------------^
 *
 * Loading opens the files that are on disk. If one is missing, the index joins the builders' queue.
 * Each derived analysis has a task of its own, so it can still be deferred, running or failed when
 * the index is ready. A ready index never changes. If its source grows, or a query meets damage, it
 * is marked as outdated and the next user of the trace gets a new one, while those who hold the old
 * one finish on it. The last to release it frees it.
 *
 * For example, a query fails on a bad block of kernel.sqlite. tw_index_needs_repair() marks the
 * index `outdated` and `awaits_check`. The workspace opens the experiment again, and so makes a new
 * index with `checks` 1. That reads every block, rebuilds kernel.sqlite from the event store, and
 * becomes ready. The query, which was parked meanwhile, runs again on it.
 *
 * Locks are taken in this order, and none but the folder's is held across a build:
 *
 *     the uploads' -> the workspace's -> the engine's -> a pool's
 *     an index folder's (flock, also between processes) -> the engine's
 *
 * So the workspace may call the engine, but the engine tells of changes only through its `changed`
 * callback, with no lock held. */
#pragma once

#include <pthread.h>

#include "analyses/engine/engine.h"
#include "analyses/engine/index_files.h"
#include "base/os/files.h"
#include "base/os/pool.h"

/* Each size has builders of its own, so that no trace waits for a much larger one. */
enum tw_trace_size { TW_SMALL_TRACE, TW_MEDIUM_TRACE, TW_LARGE_TRACE, TW_TRACE_SIZES };

/* The opening of the index itself, or the building of one derived analysis. */
struct tw_task {
    enum { TW_TASK_DEFERRED, TW_TASK_RUNNING, TW_TASK_DONE, TW_TASK_FAILED } state;
    struct tw_job job;
    struct tw_index *index;
    struct tw_error *failure; /* Read it with tw_task_failure(). Most tasks never need the room. */
};

/* The engine's lock guards the counts, the times, the flags and the tasks. What a task builds is
 * read only after the task is seen to be done. */
struct tw_index {
    struct tw_engine *engine;
    struct tw_index *next;
    struct tw_trace_row trace;
    unsigned users, running_tasks;
    unsigned rank;           /* Of its jobs. */
    enum tw_trace_size size; /* Known once it has been loaded. */
    bool is_loading;         /* It is not known yet whether anything must be built. */
    bool outdated;           /* The next user of its trace gets a new one. */
    bool doubted;       /* A child program met damage, in this index or in another of its query. */
    bool awaits_check;  /* It is outdated, and the index that replaces it must read every block. */
    unsigned checks;    /* How many indexes of the trace in a row, with this one, had that check. */
    int64_t settled_ms; /* When its last task ended. */
    int64_t retry_ms;   /* From when a failure that may pass deserves another try, or 0. */
    atomic_bool cancel;
    struct tw_progress progress;
    struct tw_task opening, deriving[TW_MAX_ANALYSES];
    struct tw_stamp stamp; /* Of what was at its path when it was opened. */
    enum tw_source_state source;
    bool changed_while_read;
    _Atomic int64_t time_base_ns;
    struct tw_index_files files;
};

struct tw_engine {
    struct tw_engine_options options;
    struct tw_path data_folder;
    struct tw_budget budget;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    /* Apart, so that an index that exists never waits for imports. All are NULL once stopped. */
    struct tw_pool *loaders, *builders[TW_TRACE_SIZES];
    struct tw_index *indexes;
    struct tw_engine_counts counts;
};

/* Of a task that has failed. It lives as long as the index. */
const struct tw_error *tw_task_failure(const struct tw_task *task);

/* These need the engine's lock. */
void tw_index_start_opening(struct tw_index *index);
void tw_index_start_deriving(struct tw_index *index, struct tw_task *task);
bool tw_index_is_suspect(const struct tw_index *index);

/* Gives up the engine's lock, and frees the index if nothing needs it any more. */
void tw_index_unlock_and_reap(struct tw_index *index);
