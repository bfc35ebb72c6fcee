/* What the kernel knows of the threads that made calls: from their own trace, or else from another
 * trace of the experiment that covers the same time on the same host. */
#pragma once

#include "analyses/callstack/stacks.h"
#include "analyses/kernel/user_threads.h"

struct tw_kernel_source {
    struct tw_view view;         /* As Thread Status sees that trace. */
    struct tw_clock_pair clocks; /* From the time of the calls to that trace's. */
    uint32_t *same_tid;          /* By thread number: the next lifetime of its tid, or 0. */
    struct tw_user_threads *user_threads;
};

/* For one request. Start with `view` and `stacks` set, and free it whatever happens. */
struct tw_kernel_rows {
    const struct tw_view *view;
    const struct tw_stacks *stacks;
    bool is_prepared;
    const struct tw_processes *processes;      /* Of the view's trace. */
    TW_ARRAY(struct tw_kernel_source) sources; /* The view's own trace first. */
    struct tw_map first_lifetimes;             /* By tid and source. */
};

struct tw_kernel_thread {
    const struct tw_kernel_source *source;
    tw_thread_number number;
    tw_attr attr;
};

/* Only the first call does anything. Those below need it. */
TW_NODISCARD bool tw_kernel_rows_prepare(struct tw_kernel_rows *rows, struct tw_error *err);
void tw_kernel_rows_free(struct tw_kernel_rows *rows);

bool tw_kernel_thread_find(const struct tw_kernel_rows *rows, const struct tw_stack *stack,
                           struct tw_kernel_thread *found);

/* These send nothing for a thread that the kernel does not know. */
TW_NODISCARD bool tw_kernel_row_send(const struct tw_kernel_rows *rows,
                                     const struct tw_stack *stack, struct tw_window window,
                                     struct tw_sink *sink, struct tw_error *err);
TW_NODISCARD bool tw_kernel_row_describe(const struct tw_kernel_rows *rows,
                                         const struct tw_stack *stack, int64_t ts_ns,
                                         struct tw_sink *sink, struct tw_error *err);

/* The entry id of a stack's row, and back; any number is safe. */
uint32_t tw_kernel_row_id(const struct tw_stacks *stacks, const struct tw_stack *stack);
const struct tw_stack *tw_kernel_row_stack(const struct tw_stacks *stacks, uint32_t entry);
