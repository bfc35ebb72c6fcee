/* A GPU's counters, its frequency and its memory. */
#include <inttypes.h>
#include <stdio.h>

#include "readers/perfetto/readings.h"

enum { SPEC = 1, SPEC_ID = 1, SPEC_NAME = 2, NUMERATOR = 7, DENOMINATOR = 8, DIRECTION = 11 };
enum { LOOKS_FORWARD = 2, MAX_UNITS = 8 };

// clang-format off
static const char *const units[] = {
    NULL, "bit", "kbit", "Mbit", "Gbit", "Tbit", "Pbit", "bytes", "kB", "MB", "GB", "TB", "PB",
    "Hz", "kHz", "MHz", "GHz", "THz", "PHz", "ns", "µs", "ms", "s", "min", "h", "vertices",
    "pixels", "triangles", "mW", "W", "kW", "J", "V", "A", "°C", "°F", "K", "%", "primitives",
    "fragments", "instructions",
};
// clang-format on

/* Leaves the unit, such as "bytes/s", in the scratch key. */
static struct tw_str unit_of(struct tw_perfetto *in, const struct tw_message *spec)
{
    in->key.size = 0;
    for (unsigned side = NUMERATOR; side <= DENOMINATOR; side++) {
        struct tw_numbers parts = tw_numbers_of(spec, side, false);
        uint64_t unit;

        for (size_t i = 0; i < MAX_UNITS && tw_numbers_next(&parts, &unit); i++) {
            const char *before = side == DENOMINATOR ? "/" : in->key.size ? "·" : "";

            if (unit && unit < TW_ARRAY_LEN(units))
                tw_buffer_printf(&in->key, "%s%s", before, units[unit]);
        }
    }
    return tw_buffer_str(&in->key);
}

/* `scope` is 0 for a descriptor that all sequences share. */
static void learn_specs(struct tw_perfetto *in, uint64_t scope, struct tw_str descriptor)
{
    struct tw_message spec;

    for (struct tw_wire walk = tw_wire_of(descriptor, &in->malformed); tw_wire_find(&walk, SPEC);) {
        tw_message_read(&spec, walk.bytes, &in->malformed);
        tw_perfetto_remember_text(in, TW_KNOWN_GPU_COUNTER, scope, tw_uint(&spec, SPEC_ID),
                                  walk.bytes);
    }
}

/* A counter holds its value from its time on, but a GPU's value is of the interval that ends at its
 * time. The first interval's start is not known, so that one lasts a nanosecond. */
static int64_t interval_start(struct tw_perfetto *in, uint64_t counter, uint64_t gpu,
                              int64_t end_ns)
{
    int64_t last_ns = (int64_t)tw_perfetto_known(in, TW_KNOWN_GPU_READ_AT, counter, gpu);

    tw_perfetto_remember(in, TW_KNOWN_GPU_READ_AT, counter, gpu, (uint64_t)end_ns);
    return last_ns && last_ns < end_ns ? last_ns : end_ns - (end_ns > 0);
}

static void read_counter(struct tw_readout readout, uint64_t scope, uint64_t gpu,
                         const struct tw_message *counter)
{
    enum { ID = 1, WHOLE = 2, REAL = 3 };
    struct tw_perfetto *in = readout.in;
    uint64_t id = tw_uint(counter, ID);
    struct tw_message spec;
    char name[256];

    if (!tw_has(counter, WHOLE) && !tw_has(counter, REAL))
        return;
    tw_message_read(&spec, tw_perfetto_known_text(in, TW_KNOWN_GPU_COUNTER, scope, id),
                    &in->malformed);
    struct tw_str given = tw_bytes(&spec, SPEC_NAME);
    int size = given.size
                   ? snprintf(name, sizeof name, "%.*s", (int)TW_MIN(given.size, 200), given.data)
                   : snprintf(name, sizeof name, "GPU counter %" PRIu64, id);

    if (gpu)
        snprintf(name + size, sizeof name - (size_t)size, " (GPU %" PRIu64 ")", gpu);
    readout.track_id = tw_hash_pair(id, scope ? in->packet->sequence : 0, TW_HASH_STABLE);
    if (tw_uint(&spec, DIRECTION) != LOOKS_FORWARD)
        readout.ts_ns = interval_start(in, readout.track_id, gpu, readout.ts_ns);
    if (tw_has(counter, REAL))
        tw_add_real_reading(&readout, tw_str_of(name), unit_of(in, &spec),
                            tw_wire_real(tw_uint(counter, REAL)));
    else
        tw_add_reading(&readout, tw_str_of(name), unit_of(in, &spec), tw_int(counter, WHOLE));
}

void tw_read_gpu_counters(struct tw_perfetto *in, struct tw_str bytes)
{
    enum { DESCRIPTOR = 1, COUNTER = 2, GPU = 3, DESCRIPTOR_ID = 4, INTERNED_DESCRIPTOR = 2 };
    struct tw_message event;
    struct tw_message inner;
    uint64_t scope = 0;

    tw_message_read(&event, bytes, &in->malformed);
    uint64_t gpu = tw_uint(&event, GPU);

    learn_specs(in, 0, tw_bytes(&event, DESCRIPTOR));
    if (tw_has(&event, DESCRIPTOR_ID)) {
        tw_message_read(
            &inner,
            tw_perfetto_interned(in, TW_INTERNED_GPU_COUNTERS, tw_uint(&event, DESCRIPTOR_ID)),
            &in->malformed);
        scope = tw_hash(inner.whole, TW_HASH_STABLE) | 1;
        gpu = tw_has(&inner, GPU) ? tw_uint(&inner, GPU) : gpu;
        learn_specs(in, scope, tw_bytes(&inner, INTERNED_DESCRIPTOR));
    }
    if (!tw_has(&event, COUNTER))
        return;
    const struct tw_readout readout = tw_packet_readout(in);

    for (struct tw_wire walk = tw_message_walk(&event, COUNTER);
         readout.ts_ns != TW_TIME_LOST && tw_wire_find(&walk, COUNTER);) {
        tw_message_read(&inner, walk.bytes, &in->malformed);
        read_counter(readout, scope, gpu, &inner);
    }
}

/* The packets and the tracepoints of these two have the same fields. */

void tw_add_gpu_memory(struct tw_perfetto *in, int64_t ts_ns, struct tw_str bytes)
{
    enum { GPU = 1, PID = 2, SIZE = 3 };
    struct tw_readout readout = { in, ts_ns };
    struct tw_message total;

    tw_message_read(&total, bytes, &in->malformed);
    readout.pid = (int32_t)tw_uint(&total, PID);
    tw_readout_prefix(&readout, "gpu%" PRIu64 ".", tw_uint(&total, GPU));
    tw_add_reading(&readout, TW_STR("memory"), TW_STR("bytes"), tw_int(&total, SIZE));
}

void tw_add_gpu_frequency(struct tw_perfetto *in, int64_t ts_ns, struct tw_str bytes)
{
    enum { GPU = 1, KHZ = 2 };
    struct tw_readout readout = { in, ts_ns };
    struct tw_message change;

    tw_message_read(&change, bytes, &in->malformed);
    tw_readout_prefix(&readout, "gpu%" PRIu64 ".", tw_uint(&change, GPU));
    tw_add_reading(&readout, TW_STR("frequency"), TW_STR("kHz"), tw_int(&change, KHZ));
}

void tw_read_gpu_memory(struct tw_perfetto *in, struct tw_str bytes)
{
    tw_add_gpu_memory(in, tw_packet_time(in), bytes);
}

void tw_read_gpu_frequency(struct tw_perfetto *in, struct tw_str bytes)
{
    tw_add_gpu_frequency(in, tw_packet_time(in), bytes);
}
