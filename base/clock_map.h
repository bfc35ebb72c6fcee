/* The map from a trace's own times to its experiment's axis:
 *
 *     axis = own + offset + floor((own - origin) * drift / TW_DRIFT_ONE)
 *
 * It is exact, never falls, and stops at the bounds of time. All zeros is the identity.
 *
 * With a drift, now and then two own nanoseconds share one of the axis, or one of the axis is
 * skipped. So map both ends of an interval and subtract them; never add an own duration to a mapped
 * start. tw_clock_first_from() and tw_clock_last_until() invert comparisons exactly. */
#pragma once

#include "base/buffer.h"
#include "base/range.h"
#include "base/varint.h"

__extension__ typedef __int128 tw_i128;

enum { TW_DRIFT_BITS = 48 };

#define TW_DRIFT_ONE (INT64_C(1) << TW_DRIFT_BITS)
#define TW_DRIFT_MAX (TW_DRIFT_ONE / 2) /* Either way. */

/* The offset and the origin are valid times. */
struct tw_clock_map {
    int64_t offset_ns; /* At the origin. */
    int64_t drift;
    int64_t origin_ns; /* An own time. */
};

static inline bool tw_clock_is_identity(const struct tw_clock_map *map)
{
    return !(map->offset_ns | map->drift);
}

/* For people to read. */
static inline double tw_clock_drift_ppm(const struct tw_clock_map *map)
{
    return (double)map->drift * 1e6 / (double)TW_DRIFT_ONE;
}

/* The rare halves of the functions below. */
int64_t tw_clock_drifting_to_axis(const struct tw_clock_map *map, int64_t own_ns);
int64_t tw_clock_drifting_first_from(const struct tw_clock_map *map, int64_t axis_ns);

/* These take valid times, or one nanosecond beyond. */

static inline int64_t tw_clock_to_axis(const struct tw_clock_map *map, int64_t own_ns)
{
    return TW_UNLIKELY(map->drift) ? tw_clock_drifting_to_axis(map, own_ns)
                                   : tw_time_clamp(own_ns + map->offset_ns);
}

/* The first own time that is mapped to `axis_ns` or later, as if time had no bounds. So the result
 * may be no valid time. */
static inline int64_t tw_clock_first_from(const struct tw_clock_map *map, int64_t axis_ns)
{
    return TW_UNLIKELY(map->drift) ? tw_clock_drifting_first_from(map, axis_ns)
                                   : axis_ns - map->offset_ns;
}

/* Likewise the last that is mapped to `axis_ns` or earlier. */
static inline int64_t tw_clock_last_until(const struct tw_clock_map *map, int64_t axis_ns)
{
    return TW_UNLIKELY(map->drift) ? tw_clock_drifting_first_from(map, axis_ns + 1) - 1
                                   : axis_ns - map->offset_ns;
}

/* The valid own time that is current at an instant of the axis. */
static inline int64_t tw_clock_to_own(const struct tw_clock_map *map, int64_t axis_ns)
{
    return tw_time_clamp(tw_clock_last_until(map, axis_ns));
}

static inline struct tw_range tw_clock_range_to_axis(const struct tw_clock_map *map,
                                                     struct tw_range own)
{
    return (struct tw_range){ tw_clock_to_axis(map, own.start_ns),
                              tw_clock_to_axis(map, own.end_ns) };
}

/* The own times that are mapped into a range; for a skipped nanosecond, the one current then. */
struct tw_range tw_clock_range_to_own(const struct tw_clock_map *map, struct tw_range axis);

/* No interval that is shorter in own time lasts `axis_ns`, which is any number, on the axis. */
int64_t tw_clock_least_own_duration(const struct tw_clock_map *map, int64_t axis_ns);

/* From one trace's own time to another's. */
struct tw_clock_pair {
    struct tw_clock_map from, to;
};

int64_t tw_clock_convert(const struct tw_clock_pair *pair, int64_t from_ns);
int64_t tw_clock_convert_back(const struct tw_clock_pair *pair, int64_t to_ns);

static inline struct tw_range tw_clock_convert_range(const struct tw_clock_pair *pair,
                                                     struct tw_range from)
{
    return (struct tw_range){ tw_clock_convert(pair, from.start_ns),
                              tw_clock_convert(pair, from.end_ns) };
}

static inline struct tw_range tw_clock_convert_range_back(const struct tw_clock_pair *pair,
                                                          struct tw_range to)
{
    return (struct tw_range){ tw_clock_convert_back(pair, to.start_ns),
                              tw_clock_convert_back(pair, to.end_ns) };
}

/* For a child process. Decoding makes a valid map of any bytes. */
void tw_clock_encode(struct tw_buffer *out, const struct tw_clock_map *map);
struct tw_clock_map tw_clock_decode(struct tw_decoder *in);
