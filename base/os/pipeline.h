/* Runs three stages over a stream of items on several threads, keeping the items' order. */
#pragma once

#include "base/error.h"

enum { TW_PIPELINE_MAX_THREADS = 8, TW_PIPELINE_MAX_SLOTS = 2 * TW_PIPELINE_MAX_THREADS };

/* An item lives in one of the caller's slots, numbered below TW_PIPELINE_MAX_SLOTS, from its
 * `produce` to its last `consume`. Any stage may run on any thread, and beside the other stages. */
struct tw_pipeline {
    void *context;
    /* One at a time. */
    enum tw_step (*produce)(void *context, size_t slot, struct tw_error *err);
    /* Optional. Many at a time. */
    bool (*transform)(void *context, size_t slot, struct tw_error *err);
    /* One at a time, in the order produced. */
    bool (*consume)(void *context, size_t slot, struct tw_error *err);
    /* Optional. After `consume`, and before the next item's, it is called for each part below
     * `part_count`, many at a time. */
    bool (*consume_part)(void *context, size_t slot, size_t part, struct tw_error *err);
    size_t part_count;
    /* How many items may be under way: few if they are large, many if their cost is uneven. With 0
     * it goes by the number of threads. */
    size_t slot_count;
    /* Optional. While items pile up before `consume`, free threads call it, many at a time, until
     * it returns false. Each call should be short. */
    bool (*help)(void *context);
};

/* Uses the calling thread and up to `threads - 1` more. Stops at the first failure. */
TW_NODISCARD bool tw_pipeline_run(const struct tw_pipeline *pipeline, unsigned threads,
                                  const atomic_bool *cancel, struct tw_error *err);

/* Calls `work` for each number below `count`, on up to `threads` threads. The calls start in rising
 * order, and stop at the first failure. */
TW_NODISCARD bool tw_run_each(size_t count, unsigned threads,
                              bool (*work)(void *context, size_t number, struct tw_error *err),
                              void *context, struct tw_error *err);
