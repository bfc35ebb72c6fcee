#include "base/clock_map.h"

#include "base/assert.h"

static int64_t within(tw_i128 value, int64_t bound)
{
    return value < -bound ? -bound : value > bound ? bound : (int64_t)value;
}

/* GCC and Clang shift a negative number arithmetically, which rounds down. */
static tw_i128 drifted(tw_i128 value, int64_t drift)
{
    return value + (value * drift >> TW_DRIFT_BITS);
}

TW_RARE int64_t tw_clock_drifting_to_axis(const struct tw_clock_map *map, int64_t own_ns)
{
    TW_ASSERT(map->drift >= -TW_DRIFT_MAX && map->drift <= TW_DRIFT_MAX);
    return within(drifted((tw_i128)own_ns - map->origin_ns, map->drift) + map->origin_ns +
                      map->offset_ns,
                  TW_TIME_MAX);
}

TW_RARE int64_t tw_clock_drifting_first_from(const struct tw_clock_map *map, int64_t axis_ns)
{
    tw_i128 scaled = ((tw_i128)axis_ns - map->offset_ns - map->origin_ns) * TW_DRIFT_ONE;
    int64_t rate = TW_DRIFT_ONE + map->drift;
    tw_i128 rounded_up = scaled / rate + (scaled % rate > 0);

    return within(map->origin_ns + rounded_up, INT64_MAX);
}

struct tw_range tw_clock_range_to_own(const struct tw_clock_map *map, struct tw_range axis)
{
    struct tw_range own = { tw_time_clamp(tw_clock_first_from(map, axis.start_ns)),
                            tw_clock_to_own(map, axis.end_ns) };

    if (axis.start_ns <= axis.end_ns)
        own.start_ns = TW_MIN(own.start_ns, own.end_ns);
    return own;
}

int64_t tw_clock_least_own_duration(const struct tw_clock_map *map, int64_t axis_ns)
{
    const struct tw_clock_map rate = { .drift = map->drift };

    /* Rounding its two ends can add a nanosecond. */
    return map->drift && axis_ns > 0 ? tw_clock_first_from(&rate, axis_ns - 1) : axis_ns;
}

static int64_t convert(const struct tw_clock_map *from, const struct tw_clock_map *to,
                       int64_t ts_ns)
{
    if (!(from->drift | to->drift))
        return tw_time_clamp(ts_ns + tw_time_clamp(from->offset_ns - to->offset_ns));
    /* Traces on one clock agree to the nanosecond, which a trip over the axis could round. */
    if (from->offset_ns == to->offset_ns && from->drift == to->drift &&
        from->origin_ns == to->origin_ns)
        return tw_time_clamp(ts_ns);
    return tw_clock_to_own(to, tw_clock_to_axis(from, ts_ns));
}

int64_t tw_clock_convert(const struct tw_clock_pair *pair, int64_t from_ns)
{
    return convert(&pair->from, &pair->to, from_ns);
}

int64_t tw_clock_convert_back(const struct tw_clock_pair *pair, int64_t to_ns)
{
    return convert(&pair->to, &pair->from, to_ns);
}

void tw_clock_encode(struct tw_buffer *out, const struct tw_clock_map *map)
{
    tw_buffer_add_signed(out, map->offset_ns);
    tw_buffer_add_signed(out, map->drift);
    tw_buffer_add_signed(out, map->origin_ns);
}

struct tw_clock_map tw_clock_decode(struct tw_decoder *in)
{
    struct tw_clock_map map;

    map.offset_ns = tw_time_clamp(tw_decode_signed(in));
    map.drift = within(tw_decode_signed(in), TW_DRIFT_MAX);
    map.origin_ns = tw_time_clamp(tw_decode_signed(in));
    return map;
}
