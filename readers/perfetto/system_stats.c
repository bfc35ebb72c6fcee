/* The statistics of a whole machine, polled from /proc and /sys. Running totals stay totals. */
#include <inttypes.h>
#include <stdio.h>

#include "readers/perfetto/readings.h"
#include "readers/perfetto/system_stats.inc"

enum {
    MEMINFO = 1,
    VMSTAT = 2,
    CPU_TIMES = 3,
    IRQ = 6,
    SOFTIRQ = 8,
    DEVICE_FREQUENCY = 10,
    CPU_FREQUENCY = 11,
    FREE_BLOCKS = 12,
    DISK = 13,
    PRESSURE = 14,
    THERMAL_ZONE = 15,
    CPU_IDLE = 16,
    GPU_FREQUENCY = 17,
    SLAB = 18,
};
enum { KEY = 1, VALUE = 2 }; /* Of most entries. */
enum { KB = 1024, SECTOR = 512, NS_PER_US = 1000, NS_PER_MS = 1000000 };

static const struct tw_counter_field totals[] = {
    { 4, "forks", "count" }, { 5, "irqs", "count" }, { 7, "softirqs", "count" }, { 0 }
};

static const struct tw_counter_field cpu_times[] = {
    { 2, "user", "ns" },    { 3, "nice", "ns" },    { 4, "system", "ns" },
    { 5, "idle", "ns" },    { 6, "io_wait", "ns" }, { 7, "irq", "ns" },
    { 8, "softirq", "ns" }, { 9, "steal", "ns" },   { 0 },
};

static const struct tw_counter_field disk[] = {
    { 2, "read", "bytes", SECTOR },
    { 3, "read_time", "ns", NS_PER_MS },
    { 4, "written", "bytes", SECTOR },
    { 5, "write_time", "ns", NS_PER_MS },
    { 6, "discarded", "bytes", SECTOR },
    { 7, "discard_time", "ns", NS_PER_MS },
    { 8, "flushes", "count" },
    { 9, "flush_time", "ns", NS_PER_MS },
    { 0 },
};

static const char *const pressure_keys[] = { NULL,      "cpu.some",    "cpu.full",   "io.some",
                                             "io.full", "memory.some", "memory.full" };

/* The prefix is the counter's whole name. */
static void add_value(const struct tw_readout *readout, const struct tw_message *entry,
                      const char *unit, int64_t scale)
{
    tw_add_readings(readout, entry,
                    (const struct tw_counter_field[]){ { VALUE, "", unit, scale }, { 0 } });
}

/* A key that is newer than its list goes by its number. */
static void name_by_key(struct tw_readout *readout, const char *family, uint64_t key,
                        const char *const *keys, size_t count)
{
    if (key && key < count)
        tw_readout_prefix(readout, "%s.%s", family, keys[key]);
    else
        tw_readout_prefix(readout, "%s.%" PRIu64, family, key);
}

static void read_idle_times(struct tw_readout *readout, const struct tw_message *cpu)
{
    struct tw_message state;

    for (struct tw_wire walk = tw_message_walk(cpu, VALUE); tw_wire_find(&walk, VALUE);) {
        tw_message_read(&state, walk.bytes, cpu->malformed);
        tw_readout_prefix(readout, "cpu%" PRIu64 ".idle.%.*s", tw_uint(cpu, KEY),
                          TW_STR_ARG(tw_bytes(&state, KEY)));
        add_value(readout, &state, "ns", NS_PER_US);
    }
}

/* A counter for each number in a list, named by its place between the prefix and `suffix`. */
static void read_list(const struct tw_readout *readout, const struct tw_message *message,
                      unsigned number, const char *suffix, const char *unit)
{
    struct tw_numbers values = tw_numbers_of(message, number, false);
    char name[48];
    size_t place = 0;

    for (uint64_t value; place < TW_MAX_CPUS && tw_numbers_next(&values, &value); place++) {
        snprintf(name, sizeof name, "%zu%s", place, suffix);
        tw_add_reading(readout, tw_str_of(name), tw_str_of(unit), (int64_t)value);
    }
}

static void read_entry(struct tw_readout *readout, uint32_t kind, const struct tw_message *entry)
{
    enum { ZONE = 2, BLOCKS_BY_ORDER = 3, ZONE_TYPE = 3, SLAB_PAGES = 2, SLAB_COUNT = 3 };
    uint64_t key = tw_uint(entry, KEY);
    struct tw_str name = tw_bytes(entry, KEY);

    switch (kind) {
    case MEMINFO:
        name_by_key(readout, "meminfo", key, meminfo_keys, TW_ARRAY_LEN(meminfo_keys));
        add_value(readout, entry, "bytes", KB);
        break;
    case VMSTAT:
        name_by_key(readout, "vmstat", key, vmstat_keys, TW_ARRAY_LEN(vmstat_keys));
        add_value(readout, entry, NULL, 1);
        break;
    case PRESSURE:
        name_by_key(readout, "pressure", key, pressure_keys, TW_ARRAY_LEN(pressure_keys));
        add_value(readout, entry, "ns", 1);
        break;
    case CPU_TIMES:
        tw_readout_prefix(readout, "cpu%" PRIu64 ".time.", key);
        tw_add_readings(readout, entry, cpu_times);
        break;
    case IRQ:
    case SOFTIRQ:
        tw_readout_prefix(readout, "%s.%" PRId64, kind == IRQ ? "irqs" : "softirqs", (int64_t)key);
        add_value(readout, entry, "count", 1);
        break;
    case DEVICE_FREQUENCY:
        tw_readout_prefix(readout, "devfreq.%.*s", TW_STR_ARG(name));
        add_value(readout, entry, NULL, 1);
        break;
    case FREE_BLOCKS:
        tw_readout_prefix(readout, "buddyinfo.%.*s.%.*s.order", TW_STR_ARG(name),
                          TW_STR_ARG(tw_bytes(entry, ZONE)));
        read_list(readout, entry, BLOCKS_BY_ORDER, "", "count");
        break;
    case DISK:
        tw_readout_prefix(readout, "disk.%.*s.", TW_STR_ARG(name));
        tw_add_readings(readout, entry, disk);
        break;
    case THERMAL_ZONE:
        tw_readout_prefix(readout, "%.*s.%.*s", TW_STR_ARG(name),
                          TW_STR_ARG(tw_bytes(entry, ZONE_TYPE)));
        add_value(readout, entry, "°C", 1);
        break;
    case CPU_IDLE:
        read_idle_times(readout, entry);
        break;
    case SLAB:
        tw_readout_prefix(readout, "slab.");
        tw_add_reading(readout, name, TW_STR("pages"),
                       (int64_t)(tw_uint(entry, SLAB_PAGES) * tw_uint(entry, SLAB_COUNT)));
        break;
    default:
        tw_unread_count(readout->in->unread, readout->in->packet, readout->in->offset);
    }
}

void tw_read_system_stats(struct tw_perfetto *in, struct tw_str bytes)
{
    struct tw_readout readout = tw_packet_readout(in);
    struct tw_message stats;
    struct tw_message entry;

    tw_message_read(&stats, bytes, &in->malformed);
    tw_add_readings(&readout, &stats, totals);
    tw_readout_prefix(&readout, "cpu");
    read_list(&readout, &stats, CPU_FREQUENCY, ".frequency", "kHz");
    tw_readout_prefix(&readout, "gpu");
    read_list(&readout, &stats, GPU_FREQUENCY, ".polled_frequency", "MHz");
    for (struct tw_wire walk = tw_wire_of(bytes, &in->malformed); tw_wire_next(&walk);) {
        if (walk.type != TW_WIRE_BYTES || walk.number == CPU_FREQUENCY ||
            walk.number == GPU_FREQUENCY)
            continue;
        tw_message_read(&entry, walk.bytes, &in->malformed);
        read_entry(&readout, walk.number, &entry);
    }
}
