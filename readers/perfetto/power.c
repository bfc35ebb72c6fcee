/* Batteries, and the energy that each power rail has used since boot. */
#include <inttypes.h>

#include "readers/perfetto/readings.h"

static const struct tw_counter_field battery_fields[] = {
    { 1, "charge", "µAh" }, { 3, "current", "µA" }, { 4, "current.average", "µA" },
    { 6, "energy", "µWh" }, { 7, "voltage", "µV" }, { 0 },
};

void tw_read_battery(struct tw_perfetto *in, struct tw_str bytes)
{
    enum { CAPACITY = 2, NAME = 5 };
    struct tw_readout readout = tw_packet_readout(in);
    struct tw_message battery;

    tw_message_read(&battery, bytes, &in->malformed);
    struct tw_str name = tw_bytes(&battery, NAME);

    tw_readout_prefix(&readout, "battery.%.*s%s", TW_STR_ARG(name), name.size ? "." : "");
    tw_add_readings(&readout, &battery, battery_fields);
    if (tw_has(&battery, CAPACITY))
        tw_add_real_reading(&readout, TW_STR("capacity"), TW_STR("%"),
                            tw_wire_float(tw_uint(&battery, CAPACITY)));
}

enum { RAIL = 1, ENERGY_DATA = 2, SESSION = 3, INDEX = 1 };

static void read_energy(struct tw_perfetto *in, uint64_t session, const struct tw_message *data)
{
    enum { TIME_MS = 2, ENERGY = 3, NS_PER_MS = 1000000 };
    uint64_t index = tw_uint(data, INDEX);
    struct tw_reading time = { TW_CLOCK_BOOTTIME, tw_uint(data, TIME_MS) * NS_PER_MS };
    struct tw_readout readout = { in, tw_has(data, TIME_MS) ? tw_perfetto_time(in, time)
                                                            : tw_packet_time(in) };
    struct tw_str rail = tw_perfetto_known_text(in, TW_KNOWN_RAIL, session, index);

    if (rail.size)
        tw_readout_prefix(&readout, "power.%.*s", TW_STR_ARG(rail));
    else
        tw_readout_prefix(&readout, "power.rail %" PRIu64, index);
    tw_add_reading(&readout, TW_STR(""), TW_STR("µJ"), tw_int(data, ENERGY));
}

void tw_read_power_rails(struct tw_perfetto *in, struct tw_str bytes)
{
    enum { RAIL_NAME = 2 };
    struct tw_message rails;
    struct tw_message entry;

    tw_message_read(&rails, bytes, &in->malformed);
    uint64_t session = tw_uint(&rails, SESSION);

    for (struct tw_wire walk = tw_message_walk(&rails, RAIL); tw_wire_find(&walk, RAIL);) {
        tw_message_read(&entry, walk.bytes, &in->malformed);
        tw_perfetto_remember_text(in, TW_KNOWN_RAIL, session, tw_uint(&entry, INDEX),
                                  tw_bytes(&entry, RAIL_NAME));
    }
    for (struct tw_wire walk = tw_message_walk(&rails, ENERGY_DATA);
         tw_wire_find(&walk, ENERGY_DATA);) {
        tw_message_read(&entry, walk.bytes, &in->malformed);
        read_energy(in, session, &entry);
    }
}
