/* A segment index: finds the segments of many lists (segments.h) by time or by rank, and sums them
 * over any range, without reading them all. A segment's rank is its place in the order of starts.
 * The segments stay in their lists; the index holds only counts and summaries.
 *
 * Cells. The time axis is cut into cells, in each of which about 2048 segments start. A cell
 * records its first and last start, and the rank at which it ends.
 *
 * Summaries. Cells are grouped into runs of 1, 4, 16... cells. A run's summary has the statistics
 * and a histogram of the durations of each key. It is stored only if it is much smaller than the
 * segments that it stands for. Whatever no summary covers is read from the lists.
 *
 * For example, with ten cells of 2048 segments:
 *
 *     level 2   [                0-9                  ]
 *     level 1   [     0-3     ] [     4-7     ] [ 8-9 ]
 *     level 0   [0] [1] [2] [3] [4] [5] [6] [7] [8] [9]
 *     range              |---------------------------|
 *
 * The statistics of that range merge three summaries: 3, 4-7 and 8. Only the segments of cells 2
 * and 9, and earlier ones that reach into the range, are read from the lists. Row 5000 of a table
 * lies in cell 2, which has the ranks 4096 to 6143, so only that cell is read and sorted.
 *
 * docs/storage-format.md has the bytes. */
#pragma once

#include "storage/segments/segments.h"

enum {
    TW_SEGMENT_INDEX_LEVELS = 16,
    TW_SEGMENT_INDEX_FAN_OUT = 4, /* How many runs make up one of the next level. */
    TW_DURATION_STEPS =
        256, /* The bins of a summary's histogram, from 0 to the longest duration. */
};

struct tw_segment_index_cell {
    struct tw_range starts; /* Of its first and last segment. Those of two cells never meet. */
    uint64_t end_rank;      /* How many segments it and all earlier cells hold. */
};

/* Thread-safe once it is open. Zeroed, it can be freed. */
struct tw_segment_index {
    struct tw_segment_list_set lists;
    struct tw_store *store;
    TW_ARRAY(struct tw_segment_index_cell) cells;
    /* By level and run. TW_NO_BLOCK for a run that has no summary. */
    TW_ARRAY(tw_block_id) summaries[TW_SEGMENT_INDEX_LEVELS];
};

/* Writes the segment index of `lists` to `store`, under the name `part`. */
TW_NODISCARD bool tw_segment_index_build(const struct tw_segment_list_set *lists,
                                         struct tw_store *store, const char *part, unsigned threads,
                                         const atomic_bool *cancel, struct tw_error *err);

/* `index` must be zeroed, and `lists` the same as it was built from. Free it even if this fails. */
TW_NODISCARD bool tw_segment_index_open(struct tw_segment_index *index,
                                        const struct tw_segment_list_set *lists,
                                        struct tw_store *store, const char *part,
                                        struct tw_error *err);
void tw_segment_index_free(struct tw_segment_index *index);

/* A step, the width of a histogram's bin, is 2 to this power in nanoseconds. */
static inline unsigned tw_duration_step_bits(int64_t longest_ns)
{
    return longest_ns < TW_DURATION_STEPS ? 0 : 56 - (unsigned)__builtin_clzll(longest_ns);
}

/* The rank of a cell's first segment. `cell` may be one past the last. */
static inline uint64_t tw_segment_index_rank(const struct tw_segment_index *index, size_t cell)
{
    return cell ? index->cells.items[cell - 1].end_rank : 0;
}

static inline uint64_t tw_segment_index_count(const struct tw_segment_index *index)
{
    return tw_segment_index_rank(index, index->cells.count);
}

/* The first cell with a segment that starts at `ts_ns` or later, or one past the last. */
size_t tw_segment_index_cell_at(const struct tw_segment_index *index, int64_t ts_ns);

/* An upper bound on how many segments start within the range. It is over by at most two cells. */
uint64_t tw_segment_index_estimate(const struct tw_segment_index *index, struct tw_range range);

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

/* A scan that may use summaries. Each segment that `scan` selects is delivered exactly once: either
 * by itself to `scan.take`, or counted in a summary that goes to `take_summary`. Leave the gap of
 * `scan` unset; the index uses it to skip what the summaries cover. */
struct tw_segment_index_scan {
    struct tw_segment_scan scan;
    /* If NULL, no summary is used. */
    bool (*take_summary)(void *context, const struct tw_summary *summary, struct tw_error *err);
    /* A summary of more segments than this is used only where there is no smaller one. */
    uint64_t preferred_count;
};

TW_NODISCARD bool tw_segment_index_scan(const struct tw_segment_index *index,
                                        const struct tw_segment_index_scan *scan,
                                        struct tw_error *err);

/* Adds the segments that touch the range, each whole, to `sums`. */
TW_NODISCARD bool tw_segment_index_sum(const struct tw_segment_index *index, struct tw_range range,
                                       const atomic_bool *cancel, struct tw_sums *sums,
                                       struct tw_error *err);

/* Reads segments in the order of their starts; of two with the same start, usually the longer
 * first. Start with `index` and `cancel` set. Use from one thread at a time. */
struct tw_segment_index_cursor {
    const struct tw_segment_index *index;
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
