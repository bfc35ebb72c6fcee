/* The recorded threads and programs, from task.txt, and which function an address was in.
 * A session is one program's life in a process: it begins at an exec, and a fork inherits it. */
#pragma once

#include "readers/uftrace/modules.h"

struct tw_uftrace_task {
    int64_t pid;             /* Or TW_NO_ID. */
    int64_t parent, fork_ns; /* Of a forked process; else 0. */
    uint32_t last_session;   /* Of a process: a number in `sessions`, or 0. */
    struct tw_range records; /* The times of its first and last so far. */
    bool has_more_records;
    size_t open_calls; /* After the last. */
};

/* What a process had mapped during a stretch of time. */
struct tw_uftrace_view {
    uint32_t session; /* Or 0. */
    uint32_t library; /* The last that the session had opened by then, or 0. */
    int64_t until_ns;
    struct tw_str program;
};

enum { TW_UFTRACE_CACHE_SLOTS = 1 << 13 };

/* Start it zeroed. The arrays count from 1. */
struct tw_uftrace_tasks {
    struct tw_uftrace_folder *folder;
    struct tw_buffer text;
    struct tw_map task_numbers, session_numbers;
    TW_ARRAY(struct tw_uftrace_task) all;
    TW_ARRAY(struct tw_uftrace_session) sessions;
    TW_ARRAY(struct tw_uftrace_mapping) mappings;
    struct tw_uftrace_modules modules;
    tw_name script_module;
    struct tw_uftrace_found {
        uint64_t address;
        uint32_t session, library;
        struct tw_uftrace_function *function;
    } cache[TW_UFTRACE_CACHE_SLOTS];
};

TW_NODISCARD bool tw_uftrace_tasks_load(struct tw_uftrace_tasks *tasks,
                                        struct tw_uftrace_folder *folder, struct tw_error *err);
void tw_uftrace_tasks_free(struct tw_uftrace_tasks *tasks);

/* The first gives NULL for a tid that is not known, and the second makes it.
 * They are valid until the next is made. */
struct tw_uftrace_task *tw_uftrace_task_find(const struct tw_uftrace_tasks *tasks, int64_t tid);
struct tw_uftrace_task *tw_uftrace_task_for(struct tw_uftrace_tasks *tasks, int64_t tid,
                                            struct tw_error *err);

struct tw_uftrace_view tw_uftrace_view_at(const struct tw_uftrace_tasks *tasks, int64_t pid,
                                          int64_t ts_ns);

/* For tw_uftrace_function_at(). It fills `found`. */
TW_RARE struct tw_uftrace_function *
tw_uftrace_find_function(struct tw_uftrace_tasks *tasks, const struct tw_uftrace_view *view,
                         uint64_t address, struct tw_uftrace_found *found, struct tw_error *err);

/* NULL if there is none, with `err` set only if reading failed. */
static inline struct tw_uftrace_function *tw_uftrace_function_at(struct tw_uftrace_tasks *tasks,
                                                                 const struct tw_uftrace_view *view,
                                                                 uint64_t address,
                                                                 struct tw_error *err)
{
    struct tw_uftrace_found *found =
        &tasks->cache[(address * TW_HASH_STABLE >> 32) % TW_UFTRACE_CACHE_SLOTS];

    return found->address == address && found->session == view->session &&
                   found->library == view->library
               ? found->function
               : tw_uftrace_find_function(tasks, view, address, found, err);
}
