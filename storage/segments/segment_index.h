/* A segment index of a set of lists: what is needed to rank its segments by start, and to sum or
 * plot any range of them, without reading them all. It stores no segment a second time.
 *
 * The segments are cut by start into cells of a few thousand. A run of 4^level cells has a summary
 * wherever that is much smaller than the run: each key's sums, and how its durations are spread.
 * What no summary covers, such as the edges of a range, is read from the lists. */
#pragma once

#include "storage/segments/segments.h"

enum {
    TW_SEGMENT_INDEX_LEVELS = 16,
    TW_DURATION_STEPS = 256, /* A summary knows durations to a step, of which this many span all. */
};

struct tw_segment_index_cell {
    struct tw_range starts; /* Of its first and last segment. Cells share no instant. */
    uint64_t end_rank;      /* How many segments it and all earlier cells hold. */
};

/* Thread-safe once it is open. Zeroed, it can be freed. */
struct tw_segment_index {
    struct tw_segment_list_set lists;
    struct tw_store *store;
    TW_ARRAY(struct tw_segment_index_cell) cells;
    TW_ARRAY(tw_block_id)
    summaries[TW_SEGMENT_INDEX_LEVELS]; /* By run; TW_NO_BLOCK where it has none. */
};

/* Writes the segment index of `lists` to `store`, under the name `part`. */
TW_NODISCARD bool tw_segment_index_build(const struct tw_segment_list_set *lists,
                                         struct tw_store *store, const char *part, unsigned threads,
                                         const atomic_bool *cancel, struct tw_error *err);

/* `segment_index` must be zeroed, and `lists` as they were for building. Free it whatever the
 * result. */
TW_NODISCARD bool tw_segment_index_open(struct tw_segment_index *segment_index,
                                        const struct tw_segment_list_set *lists,
                                        struct tw_store *store, const char *part,
                                        struct tw_error *err);
void tw_segment_index_free(struct tw_segment_index *segment_index);

/* A step lasts 2 to this power, in nanoseconds. */
static inline unsigned tw_duration_step_bits(int64_t longest_ns)
{
    return longest_ns < TW_DURATION_STEPS ? 0 : 56 - (unsigned)__builtin_clzll(longest_ns);
}

/* The rank of a cell's first segment. `cell` may be one past the last. */
static inline uint64_t tw_segment_index_rank(const struct tw_segment_index *segment_index,
                                             size_t cell)
{
    return cell ? segment_index->cells.items[cell - 1].end_rank : 0;
}

static inline uint64_t tw_segment_index_count(const struct tw_segment_index *segment_index)
{
    return tw_segment_index_rank(segment_index, segment_index->cells.count);
}

/* The first cell with a segment that starts at `ts_ns` or later, or one past the last. */
size_t tw_segment_index_cell_at(const struct tw_segment_index *segment_index, int64_t ts_ns);

/* No fewer than the segments that start within the range, and at most two cells more. */
uint64_t tw_segment_index_estimate(const struct tw_segment_index *segment_index,
                                   struct tw_range range);

/* How many segments of a key last from `step` steps to just under one more. */
struct tw_duration_count {
    uint32_t key, step;
    uint64_t count;
};

struct tw_summary {
    struct tw_sums sums;
    TW_ARRAY(struct tw_duration_count) durations; /* All but those shorter than a step. */
};

void tw_summary_free(struct tw_summary *summary);

/* Gives each segment that `scan`, which must have no gap, wants once: to its `take`, or as part of
 * a summary. */
struct tw_segment_index_scan {
    struct tw_segment_scan scan;
    /* If NULL, no summary is used. */
    bool (*take_summary)(void *context, const struct tw_summary *summary, struct tw_error *err);
    uint64_t
        preferred_count; /* A summary of more segments is used only if no smaller one exists. */
};

TW_NODISCARD bool tw_segment_index_scan(const struct tw_segment_index *segment_index,
                                        const struct tw_segment_index_scan *scan,
                                        struct tw_error *err);

/* Adds the segments that touch the range, each whole, to `sums`. */
TW_NODISCARD bool tw_segment_index_sum(const struct tw_segment_index *segment_index,
                                       struct tw_range range, const atomic_bool *cancel,
                                       struct tw_sums *sums, struct tw_error *err);

/* Reads segments by rising start; of two with one start, usually the longer first. Start with
 * `segment_index` and `cancel` set. Use from one thread at a time. */
struct tw_segment_index_cursor {
    const struct tw_segment_index *segment_index;
    const atomic_bool *cancel;
    uint64_t rank; /* Of the next segment. Set it to seek. */
    uint64_t loaded_rank;
    TW_ARRAY(struct tw_ranked_segment) loaded;
};

void tw_segment_index_cursor_free(struct tw_segment_index_cursor *cursor);

/* The segment is valid until the cursor moves. */
enum tw_step tw_segment_index_next(struct tw_segment_index_cursor *cursor,
                                   const struct tw_segment **segment, struct tw_error *err);

/* Moves before the first segment that starts at `ts_ns` or later. */
TW_NODISCARD bool tw_segment_index_seek_time(struct tw_segment_index_cursor *cursor, int64_t ts_ns,
                                             struct tw_error *err);
