/* The lowest and highest values of a state system's numeric attributes, for each run of some
 * hundred intervals. With them, a chart finds the exact extremes between its samples while it reads
 * only the intervals around each. A value that is no number counts as 0. */
#pragma once

#include "storage/state/state.h"

/* Summarises those attributes under `pattern` (see tw_state_match(); NULL for all) that ever hold a
 * number. A store holds one such summary; it may be the state system's own. */
TW_NODISCARD bool tw_peaks_write(struct tw_store *store, const struct tw_state *state,
                                 const char *pattern, const atomic_bool *cancel,
                                 struct tw_error *err);

struct tw_numeric_attr {
    tw_attr attr;
    tw_block_id groups; /* TW_NO_BLOCK if it has too few intervals to need any. */
};

/* Thread-safe. */
struct tw_peaks {
    const struct tw_state *state;
    struct tw_store *store;
    TW_ARRAY(struct tw_numeric_attr) attrs; /* Rising. */
};

/* It borrows both arguments. */
struct tw_peaks *tw_peaks_open(struct tw_store *store, const struct tw_state *state,
                               struct tw_error *err);
void tw_peaks_destroy(struct tw_peaks *peaks); /* Accepts NULL. */

/* NULL unless it was summarised; any number is safe. */
const struct tw_numeric_attr *tw_peaks_find(const struct tw_peaks *peaks, uint32_t attr);

/* What an attribute did in a stretch of time. */
struct tw_swing {
    double before;          /* Its value as the stretch began. */
    double lowest, highest; /* Of the values that it was given, or with none both `before`. */
};

/* Sets `swings[i]` for the time after `edges[i]`, up to and including `edges[i + 1]`. There are
 * `count` swings, and one more edge; the edges must rise. The last value holds up to and including
 * the end of the state system's span. */
TW_NODISCARD bool tw_peaks_sample(const struct tw_peaks *peaks,
                                  const struct tw_numeric_attr *numeric, const int64_t *edges,
                                  size_t count, struct tw_swing *swings, struct tw_error *err);
