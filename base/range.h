/* Time: int64 nanoseconds, which never pass through a double. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Times lie within these bounds, so that any difference fits in an int64_t. */
#define TW_TIME_MAX ((INT64_C(1) << 62) - 1)
#define TW_TIME_MIN (-TW_TIME_MAX)

/* Both ends are included. */
struct tw_range {
    int64_t start_ns, end_ns;
};

#define TW_ALL_TIME ((struct tw_range){ TW_TIME_MIN, TW_TIME_MAX })

static inline bool tw_time_is_valid(int64_t ts_ns)
{
    return ts_ns >= TW_TIME_MIN && ts_ns <= TW_TIME_MAX;
}

static inline int64_t tw_time_clamp(int64_t ts_ns)
{
    return ts_ns < TW_TIME_MIN ? TW_TIME_MIN : ts_ns > TW_TIME_MAX ? TW_TIME_MAX : ts_ns;
}

/* For sums of durations: stops at the largest value. */
static inline int64_t tw_add_saturating(int64_t sum, int64_t more)
{
    int64_t result;

    return __builtin_add_overflow(sum, more, &result) ? INT64_MAX : result;
}
