/* To build a segment index, the segments of all lists must be visited by start, but the lists are
 * not sorted that way. So they are read in windows of time that fit in memory, and each window is
 * bucket-sorted into equal slices of time. */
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
    bool
        is_crowded; /* A single instant with too many segments to hold. `segments` is then empty. */
    TW_ARRAY(struct tw_held_segment) segments;
    /* Indexes into `segments`, slice by slice, and TW_WINDOW_LOOKAHEAD more for prefetching. */
    TW_ARRAY(uint32_t) order;
    uint32_t slice_ends[TW_WINDOW_SLICES + 1]; /* In `order`. */
};

void tw_window_free(struct tw_window *window);

struct tw_window_reader {
    const struct tw_segment_list_set *lists;
    const atomic_bool *cancel;
    size_t limit; /* Of segments in a window. */
    struct tw_range unread;
    struct tw_range
        like; /* The next window is sized for a density of `like_count` in this range. */
    uint64_t like_count;
};

struct tw_window_reader tw_window_reader_of(const struct tw_segment_list_set *lists,
                                            const atomic_bool *cancel);

/* Reads the next window. Its `order` and `slice_ends` are left for tw_window_slice(). */
enum tw_step tw_window_read(struct tw_window_reader *reader, struct tw_window *window,
                            struct tw_error *err);

/* Fills `order` and `slice_ends`. It touches nothing but the window, so any thread may call it. */
TW_NODISCARD bool tw_window_slice(struct tw_window *window, struct tw_error *err);
