#include <inttypes.h>

#include "readers/perfetto/decoder.h"

enum { DEFAULTS_TIMEBASE = 1, DEFAULTS_FOLLOWER = 4, PERIOD = 1, FREQUENCY = 2 };
enum { SAMPLE_CPU = 1, TIMEBASE_COUNT = 6, FOLLOWER_COUNT = 7 };
enum { CPU_CLOCK = 1, TASK_CLOCK = 3, NS_PER_S = 1000000000 };

/* A timebase and a follower have the same fields under different numbers. */
struct event_fields {
    unsigned counter, tracepoint, raw, name;
};

static const struct event_fields timebase_fields = { 4, 3, 5, 10 };
static const struct event_fields follower_fields = { 1, 2, 3, 4 };

/* The values of PerfEvents.Counter, as perf names them. */
static const char *const counter_names[] = {
    [CPU_CLOCK] = "cpu-clock",
    "page-faults",
    "task-clock",
    "context-switches",
    "cpu-migrations",
    "minor-faults",
    "major-faults",
    "alignment-faults",
    "emulation-faults",
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
    "dummy",
};

/* A counter counts on one CPU from the start of the recording. Counter 0 is the timebase. */
struct tw_sampled_count {
    uint32_t sequence;
    uint16_t cpu, counter;
    uint64_t timebase, count;
};

static uint64_t series_of(const struct tw_sampled_count *reading)
{
    return (uint64_t)reading->sequence << 32 | (uint64_t)reading->cpu << 16 | reading->counter;
}

static int compare_counts(const void *left, const void *right)
{
    const struct tw_sampled_count *a = left;
    const struct tw_sampled_count *b = right;

    return series_of(a) != series_of(b) ? TW_COMPARE(series_of(a), series_of(b))
                                        : TW_COMPARE(a->timebase, b->timebase);
}

static size_t counts_of(uint64_t sequence, const struct tw_message *sample,
                        struct tw_sampled_count readings[TW_MAX_SAMPLED_COUNTERS])
{
    struct tw_numbers followers = tw_numbers_of(sample, FOLLOWER_COUNT, false);
    uint64_t timebase = tw_uint(sample, TIMEBASE_COUNT);
    uint64_t value = timebase;
    uint16_t count = 0;

    if (!tw_has(sample, TIMEBASE_COUNT))
        return 0;
    do {
        readings[count] =
            (struct tw_sampled_count){ (uint32_t)sequence, (uint16_t)tw_uint(sample, SAMPLE_CPU),
                                       count, timebase, value };
    } while (++count < TW_MAX_SAMPLED_COUNTERS && tw_numbers_next(&followers, &value));
    return count;
}

static void collect_counts(struct tw_perfetto *in, const struct tw_envelope *packet)
{
    struct tw_sampled_count readings[TW_MAX_SAMPLED_COUNTERS];
    struct tw_message sample;
    bool malformed = false;

    if (packet->kind != TW_PACKET_SAMPLE)
        return;
    tw_message_read(&sample, packet->data, &malformed);
    size_t count = counts_of(packet->sequence, &sample, readings);

    if (in->counts.all.count + count > TW_MAX_SAMPLED_COUNTS)
        tw_error_set(&in->err, TW_ERR_LIMIT, "the samples have more than %d counter values",
                     TW_MAX_SAMPLED_COUNTS);
    for (size_t i = 0; i < count && !in->err.code; i++) {
        if (!tw_array_push(&in->counts.all, readings[i]))
            tw_fail_memory(&in->err);
    }
}

/* Samples are written as their stacks are unwound, so the one before may come later in the file. */
static int64_t growth_of(struct tw_perfetto *in, const struct tw_sampled_count *reading)
{
    struct tw_sampled_counts *counts = &in->counts;

    if (!counts->is_filled) {
        counts->is_filled = true;
        tw_look_ahead(in, collect_counts);
        tw_survey(in);
        tw_array_sort(&counts->all, compare_counts);
    }
    const struct tw_sampled_count *at = counts->all.count
                                            ? bsearch(reading, counts->all.items, counts->all.count,
                                                      sizeof *reading, compare_counts)
                                            : NULL;
    uint64_t before = in->survey.lacks_start ? reading->count : 0;

    if (at && at > counts->all.items && series_of(at - 1) == series_of(at))
        before = at[-1].count;
    return (int64_t)TW_MIN(reading->count - TW_MIN(before, reading->count), INT64_MAX);
}

static void add_tracepoint_name(struct tw_buffer *out, struct tw_str name)
{
    tw_buffer_add_str(out, tw_str_take_until(&name, '/'));
    if (name.size)
        tw_buffer_printf(out, ":%.*s", TW_STR_ARG(name));
}

/* With no amount yet, and its name left in the scratch text. An event that names nothing is the
 * CPU's clock. */
static struct tw_weight measure_of(struct tw_perfetto *in, const struct tw_message *event,
                                   const struct event_fields *fields)
{
    enum { TRACEPOINT_NAME = 1, RAW_CONFIG = 2 };
    uint64_t counter = TW_MAX(tw_uint(event, fields->counter), CPU_CLOCK);
    struct tw_buffer *name = &in->text;
    struct tw_message inner;
    bool is_clock = false;

    name->size = 0;
    if (tw_has(event, fields->tracepoint)) {
        tw_message_enter(&inner, event, fields->tracepoint);
        add_tracepoint_name(name, tw_bytes(&inner, TRACEPOINT_NAME));
    } else if (!tw_has(event, fields->raw) && counter < TW_ARRAY_LEN(counter_names)) {
        tw_buffer_add_str(name, tw_str_of(counter_names[counter]));
        is_clock = counter == CPU_CLOCK || counter == TASK_CLOCK;
    } else if (tw_bytes(event, fields->name).size) {
        tw_buffer_add_str(name, tw_bytes(event, fields->name));
    } else if (tw_has(event, fields->raw)) {
        tw_message_enter(&inner, event, fields->raw);
        tw_buffer_printf(name, "r%" PRIx64, tw_uint(&inner, RAW_CONFIG));
    } else {
        tw_buffer_printf(name, "counter %" PRIu64, counter);
    }
    return (struct tw_weight){ tw_batch_intern(in->batch, tw_buffer_str(name)),
                               is_clock ? TW_UNIT_NS : TW_UNIT_COUNT };
}

/* The kernel keeps a clock's period fixed. To keep any other event at a frequency it changes the
 * period from sample to sample, so only the counts tell it. `reading` may be NULL. */
static struct tw_weight weigh_timebase(struct tw_perfetto *in, const struct tw_message *defaults,
                                       const struct tw_sampled_count *reading)
{
    struct tw_message timebase;

    tw_message_enter(&timebase, defaults, DEFAULTS_TIMEBASE);
    struct tw_weight weight = measure_of(in, &timebase, &timebase_fields);
    uint64_t frequency = tw_uint(&timebase, FREQUENCY);

    if (tw_int(&timebase, PERIOD) > 0)
        weight.amount = tw_int(&timebase, PERIOD);
    else if (frequency && weight.unit == TW_UNIT_NS)
        weight.amount = (int64_t)TW_MAX(NS_PER_S / frequency, 1);
    else if (reading && tw_has(defaults, DEFAULTS_TIMEBASE))
        weight.amount = growth_of(in, reading);
    else
        weight = (struct tw_weight){ tw_batch_constant(in->batch, "samples"), TW_UNIT_COUNT, 1 };
    return weight;
}

size_t tw_weigh_sample(struct tw_perfetto *in, const struct tw_message *sample,
                       struct tw_weight weights[TW_MAX_SAMPLED_COUNTERS])
{
    struct tw_sampled_count readings[TW_MAX_SAMPLED_COUNTERS];
    size_t reading_count = counts_of(in->packet->sequence, sample, readings);
    struct tw_message defaults;
    size_t count = 1;

    tw_message_read(&defaults,
                    tw_perfetto_recall(in, tw_buffer_str(&in->sequence->sample_defaults)),
                    &in->malformed);
    weights[0] = weigh_timebase(in, &defaults, reading_count ? readings : NULL);
    struct tw_wire walk = tw_message_walk(&defaults, DEFAULTS_FOLLOWER);

    for (; count < reading_count && tw_wire_find(&walk, DEFAULTS_FOLLOWER); count++) {
        struct tw_message follower;

        tw_message_read(&follower, walk.bytes, &in->malformed);
        weights[count] = measure_of(in, &follower, &follower_fields);
        weights[count].amount = growth_of(in, &readings[count]);
        for (size_t earlier = 0; earlier < count; earlier++) {
            /* Such as one counter in user space and in the kernel. */
            if (weights[earlier].measure == weights[count].measure) {
                tw_buffer_printf(&in->text, " (follower %zu)", count);
                weights[count].measure = tw_batch_intern(in->batch, tw_buffer_str(&in->text));
            }
        }
    }
    return count;
}
