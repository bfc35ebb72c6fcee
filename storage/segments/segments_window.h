/* Lists are in no common order, so a segment index reads them in windows of time that fit in
 * memory. */
#pragma once

#include "storage/segments/segments.h"

enum { TW_WINDOW_SLICES = 4096, TW_WINDOW_LOOKAHEAD = 16 };

struct tw_held_segment {
    int64_t start_ns, end_ns;
    uint32_t key;
};

/* The segments that start within `starts`. Zeroed, it is ready to be read into. */
struct tw_window {
    struct tw_range starts;
    bool is_crowded; /* It is a single instant with too many to hold, and so holds none. */
    TW_ARRAY(struct tw_held_segment) segments;
    /* Their places by slice of time, and TW_WINDOW_LOOKAHEAD more that are safe to prefetch. */
    TW_ARRAY(uint32_t) order;
    uint32_t slice_ends[TW_WINDOW_SLICES + 1]; /* In `order`. */
};

void tw_window_free(struct tw_window *window);

struct tw_window_reader {
    const struct tw_segment_list_set *lists;
    const atomic_bool *cancel;
    size_t limit; /* Of segments in a window. */
    struct tw_range unread;
    struct tw_range like; /* The next window is planned by the density of `like_count` in this. */
    uint64_t like_count;
};

struct tw_window_reader tw_window_reader_of(const struct tw_segment_list_set *lists,
                                            const atomic_bool *cancel);

/* Replaces the window with the next, but for its `order` and `slice_ends`. */
enum tw_step tw_window_read(struct tw_window_reader *reader, struct tw_window *window,
                            struct tw_error *err);

/* Fills those two. It touches nothing but the window. */
TW_NODISCARD bool tw_window_slice(struct tw_window *window, struct tw_error *err);
