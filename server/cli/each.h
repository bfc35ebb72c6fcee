/* Works on many traces, each by itself, on all processors. One that fails does not stop the rest.
 */
#pragma once

#include "server/cli/offline.h"
#include "server/cli/operands.h"

struct tw_named_trace {
    const char *path;
    char *name;    /* What the column `source` says. */
    char *refusal; /* If it is a folder or an archive that could not be listed, why. */
};

/* No two have one name. A zeroed list is empty. */
struct tw_trace_list {
    TW_ARRAY(struct tw_named_trace) traces;
    struct tw_names names;
    struct tw_operand_traces found;
};

void tw_trace_list_free(struct tw_trace_list *list);

/* Adds a trace, or those in a folder or an archive, with `name` in the place of `path` in their
 * names. What should be a trace is listed even if it cannot be read. `path` is borrowed. */
TW_NODISCARD bool tw_trace_list_add(struct tw_trace_list *list,
                                    const struct tw_engine_options *options, const char *path,
                                    const char *name, struct tw_error *err);

/* The same for a command's operands, which are named as they were typed. */
TW_NODISCARD bool tw_trace_list_add_all(struct tw_trace_list *list,
                                        const struct tw_engine_options *options,
                                        const tw_words *operands, struct tw_error *err);

/* The work on one trace. */
struct tw_task {
    const struct tw_named_trace *trace;
    size_t number; /* Its place in the list. */
    void *result;  /* The command's own: `result_bytes`, zeroed at first. */

    struct tw_experiment *experiment; /* From tw_task_open(), until `work` returns. */
    struct tw_buffer notes;           /* From tw_task_open(): see tw_offline_list_notes(). */
    struct tw_error failure;          /* If `work` failed; otherwise its code is 0. */
    struct tw_engine *engine;
    bool is_done;
};

/* For `work`. It indexes the trace, unless that was done before. */
TW_NODISCARD bool tw_task_open(struct tw_task *task, struct tw_error *err);

struct tw_each {
    /* Runs on many threads at once. */
    bool (*work)(void *context, struct tw_task *task, struct tw_error *err);
    /* Runs on the caller's thread, in the order of the list, also for tasks that failed. If it
     * fails, the whole run does. */
    bool (*take)(void *context, struct tw_task *task, struct tw_error *err);
    void (*free_result)(void *result); /* Optional. */
    void *context;
    size_t result_bytes;
    unsigned ahead; /* How many results each thread may have waiting to be taken. */
    bool is_quiet;  /* Otherwise failures, warnings and progress go to standard error. */
};

/* Adds the number of tasks that failed to `failures`. */
TW_NODISCARD bool tw_each_run(const struct tw_each *each, const struct tw_trace_list *list,
                              const struct tw_engine_options *options, size_t *failures,
                              struct tw_error *err);

/* The exit status of a command whose run was `ok`, or not. It sets `err` for any failures. */
int tw_each_status(bool ok, size_t failures, size_t count, struct tw_error *err);
