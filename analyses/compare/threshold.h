/* How much a path may grow. A zeroed threshold is not set. */
#pragma once

#include "base/error.h"
#include "base/text/units.h"

struct tw_threshold {
    double percent;
    int64_t growth[TW_UNIT_BYTES + 1]; /* By unit. */
    unsigned units;                    /* A bit for each that has a limit. */
    bool is_set;
};

/* Reads "10%", "1.5ms", "4MiB", or a count such as "2500" or "3M", into that part of it. */
TW_NODISCARD bool tw_threshold_parse(struct tw_threshold *threshold, const char *text,
                                     struct tw_error *err);

static inline bool tw_threshold_has(const struct tw_threshold *threshold, enum tw_unit unit)
{
    return threshold->units & 1u << unit;
}

/* Whether `growth` is more than every limit. Any growth from nothing passes a percentage. */
static inline bool tw_threshold_is_passed(const struct tw_threshold *threshold, enum tw_unit unit,
                                          int64_t growth, int64_t before)
{
    return growth > threshold->growth[unit] &&
           100 * (double)growth > threshold->percent * (double)before;
}
