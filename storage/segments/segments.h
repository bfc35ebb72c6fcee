/* Segments: spans of time with a key, such as calls with their call path. They may overlap, and be
 * of zero length.
 *
 * They are stored in lists, such as one for each thread. A list is a tree of blocks, each of which
 * records the time that it covers. A block above the leaves may also have a summary, the statistics
 * of each key under it, if that is much smaller than its segments. A query merges summaries, and
 * decodes leaves only at the edges of its range. Segments may be added in any order, but the nearer
 * that is to time order, the faster queries are. */
#pragma once

#include "storage/segments/sums.h"
#include "storage/store/store.h"

struct tw_segment {
    int64_t start_ns, end_ns;
    uint32_t key;
    uint32_t owner; /* The writer gives `owner` and `value` their meaning. Zeros take no space. */
    int64_t value;
};

/* Refers to a stored list, or to a subtree of one. Zeroed, it is empty. */
struct tw_segment_list {
    tw_block_id block, summary;
    struct tw_range span; /* From the first start to the last end. */
    uint64_t count;
    int64_t last_start_ns;
};

void tw_segment_list_encode(const struct tw_segment_list *list, struct tw_buffer *out);
struct tw_segment_list tw_segment_list_decode(struct tw_decoder *in);

/* Writes one list after another. Use from one thread at a time. */
struct tw_segment_list_writer;

/* Every segment is also added to `totals`, unless that is NULL. */
struct tw_segment_list_writer *
tw_segment_list_writer_create(struct tw_store *store, struct tw_sums *totals, struct tw_error *err);

/* For samples: segments of no length, which are summed by their `value`, from 0 to TW_TIME_MAX. Ask
 * such a list with TW_EDGES_WEIGHTED. */
struct tw_segment_list_writer *tw_segment_list_writer_create_weighted(struct tw_store *store,
                                                                      struct tw_sums *totals,
                                                                      struct tw_error *err);

/* Leaves out the summaries, for lists that are only scanned. */
struct tw_segment_list_writer *tw_segment_list_writer_create_plain(struct tw_store *store,
                                                                   struct tw_error *err);
void tw_segment_list_writer_destroy(struct tw_segment_list_writer *writer); /* Accepts NULL. */
TW_NODISCARD bool tw_segment_list_add(struct tw_segment_list_writer *writer,
                                      const struct tw_segment *segment, struct tw_error *err);

/* Ends the list. The next segment starts another. */
TW_NODISCARD bool tw_segment_list_finish(struct tw_segment_list_writer *writer,
                                         struct tw_segment_list *list, struct tw_error *err);

enum tw_edges {
    TW_EDGES_WHOLE,    /* A segment that touches the range counts whole. */
    TW_EDGES_CLIPPED,  /* Only its part in the range does; one that merely meets it is left out. */
    TW_EDGES_WEIGHTED, /* One that lies in the range counts with its `value`. */
};

/* Adds one segment by the rule of TW_EDGES_CLIPPED. */
static inline void tw_sums_add_clipped(struct tw_sums *sums, const struct tw_segment *segment,
                                       struct tw_range range)
{
    int64_t start_ns = TW_MAX(segment->start_ns, range.start_ns);
    int64_t end_ns = TW_MIN(segment->end_ns, range.end_ns);

    if (start_ns < end_ns || (start_ns == end_ns && segment->start_ns == segment->end_ns)) {
        struct tw_sum sum = tw_sum_of(start_ns, end_ns);

        tw_sums_add(sums, segment->key, &sum);
    }
}

struct tw_segment_list_query {
    struct tw_store *store;
    struct tw_range range;
    enum tw_edges edges;
    size_t key_limit; /* Above every key. */
    const atomic_bool *cancel;
};

/* Adds the list's segments in the range to `sums`. Thread-safe. */
TW_NODISCARD bool tw_segment_list_sum(const struct tw_segment_list *list,
                                      const struct tw_segment_list_query *query,
                                      struct tw_sums *sums, struct tw_error *err);

/* Lists that are read together, such as the calls of all threads. */
struct tw_segment_list_set {
    struct tw_store *store;
    size_t list_count;
    size_t stored_key_limit, key_limit; /* Above every key, before and after `translate`. */
    int64_t longest_ns;                 /* Of the segments that a density shows. */
    uint64_t cache_serial;              /* Of storage/store/block_cache.h, or 0. */
    const void *context;
    const struct tw_segment_list *(*list)(const void *context, size_t number);
    /* Optional. Rewrites anything but the times of segments that were read from a list. */
    void (*translate)(const void *context, size_t number, struct tw_segment *segments,
                      size_t count);
};

/* Passes to `take` the segments that touch `range` and start at `first_start_ns` or later. `take`
 * may narrow both as it goes. */
struct tw_segment_scan {
    struct tw_range range;
    int64_t first_start_ns;
    const atomic_bool *cancel;
    bool (*take)(struct tw_segment_scan *scan, const struct tw_segment *segments, size_t count,
                 struct tw_error *err);
    void *context;
    /* The gap: segments that start at `gap_start_ns` or later, but before `gap_end_ns`, are
     * skipped. */
    int64_t gap_start_ns, gap_end_ns;
    uint64_t read_count; /* Counts the segments that are read, wanted or not. */
};

static inline void tw_segment_scan_stop(struct tw_segment_scan *scan)
{
    scan->range = (struct tw_range){ INT64_MAX, INT64_MIN };
}

/* A `take` that adds them, whole, to the struct tw_sums in `context`. */
bool tw_sums_take_segments(struct tw_segment_scan *scan, const struct tw_segment *segments,
                           size_t count, struct tw_error *err);

/* Goes list by list, each in the order written. Thread-safe. */
TW_NODISCARD bool tw_segment_list_set_scan(const struct tw_segment_list_set *set,
                                           struct tw_segment_scan *scan, struct tw_error *err);
