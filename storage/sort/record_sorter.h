/* Sorts any number of records by a key, stably, in bounded memory. What does not fit is written to
 * a scratch file in sorted runs, which are then merged. Use from one thread at a time. */
#pragma once

#include "base/error.h"
#include "base/str.h"

struct tw_sort_key {
    uint64_t high, low;
};

struct tw_sorted_record {
    struct tw_sort_key key;
    struct tw_str bytes;
};

struct tw_record_sorter;

/* It holds about `run_bytes` in memory, and at the least a few KiB for each run while it merges.
 * `folder` must outlive it. */
struct tw_record_sorter *tw_record_sorter_create(const char *folder, size_t run_bytes,
                                                 struct tw_error *err);
void tw_record_sorter_destroy(struct tw_record_sorter *sorter); /* Accepts NULL. */

TW_NODISCARD bool tw_record_sorter_add(struct tw_record_sorter *sorter, struct tw_sort_key key,
                                       struct tw_str bytes, struct tw_error *err);

/* Gives the records by rising key, each valid until the next call. None may be added after it. */
enum tw_step tw_record_sorter_next(struct tw_record_sorter *sorter, struct tw_sorted_record *record,
                                   struct tw_error *err);
