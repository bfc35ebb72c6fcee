/* Sampled call stacks: of `linux.perf`, of Chrome's profiler, and of any other. They are not
 * counted as events. */
#include "readers/perfetto/stacks.h"

static int64_t place_of_measure(size_t number)
{
    return number ? (int64_t)number : -1;
}

static struct tw_weight one_sample(struct tw_perfetto *in)
{
    return (struct tw_weight){ tw_batch_constant(in->batch, "samples"), TW_UNIT_COUNT, 1 };
}

void tw_read_perf_sample(struct tw_perfetto *in, struct tw_str bytes)
{
    enum { CPU = 1, PID = 2, TID = 3, STACK = 4, COUNT = 6, LOST = 17, SKIPPED = 18 };
    enum { OUT_OF_SCOPE = 4 }; /* Of a process that was not asked for. */
    struct tw_message message;

    tw_message_read(&message, bytes, &in->malformed);
    struct tw_stack_sample sample = {
        .task = { (int32_t)tw_uint(&message, PID), (int32_t)tw_uint(&message, TID) },
        .cpu = tw_uint(&message, CPU),
    };

    if (tw_has(&message, LOST))
        tw_add_lost_events(in->batch, (int64_t)sample.cpu, tw_int(&message, LOST),
                           TW_BYTE(in->offset))
            ->variant = TW_LOST_OTHER;
    /* Counters that are polled belong to no thread. */
    if (!tw_has(&message, TID) && tw_has(&message, COUNT))
        tw_unread_count(in->unread, in->packet, in->offset);
    if (!tw_has(&message, TID) || !in->has_time || tw_uint(&message, SKIPPED) == OUT_OF_SCOPE)
        return;
    struct tw_weight weights[TW_MAX_SAMPLED_COUNTERS];
    size_t count = tw_weigh_sample(in, &message, weights);

    sample.stack = tw_interned_stack(in, in->lacks_state ? 0 : tw_uint(&message, STACK));
    sample.ts_ns = tw_perfetto_time(in, in->time);
    for (size_t i = 0; i < count; i++)
        tw_add_stack_sample(in, &sample, weights[i], place_of_measure(i));
}

/* The sequence's thread descriptor tells whose they are, and the time that the steps count from. */
void tw_read_streamed_samples(struct tw_perfetto *in, struct tw_str bytes)
{
    enum { STACK = 1, STEP_US = 2, NS_PER_US = 1000 };
    struct tw_stack_sample sample = { .task = in->sequence->task, .cpu = TW_MAX_CPUS };
    struct tw_message message;

    tw_message_read(&message, bytes, &in->malformed);
    struct tw_numbers stacks = tw_numbers_of(&message, STACK, false);
    struct tw_numbers steps = tw_numbers_of(&message, STEP_US, false);

    if (sample.task.tid == TW_NO_ID)
        sample.task = tw_track_owner(in, in->sequence->default_track);
    if (in->lacks_state || sample.task.tid == TW_NO_ID) {
        tw_perfetto_warn(in, TW_WARN_LOST_STATE);
        return;
    }
    for (uint64_t stack, step; tw_numbers_next(&stacks, &stack) && tw_perfetto_has_room(in);) {
        if (!tw_numbers_next(&steps, &step)) {
            in->malformed = true;
            return;
        }
        in->sequence->now_us += step;
        sample.ts_ns = tw_perfetto_time(
            in, (struct tw_reading){ TW_CLOCK_MONOTONIC, in->sequence->now_us * NS_PER_US });
        sample.stack = tw_interned_stack(in, stack);
        tw_add_stack_sample(in, &sample, one_sample(in), 0);
    }
}

/* A StackSample has each of its parts in one field, or else the part's interned id in the next. */
static void read_part(struct tw_perfetto *in, struct tw_message *part,
                      const struct tw_message *sample, unsigned number, enum tw_interned_kind kind)
{
    if (tw_has(sample, number))
        tw_message_enter(part, sample, number);
    else
        tw_read_interned(in, part, kind, tw_uint(sample, number + 1));
}

static struct tw_weight weigh(struct tw_perfetto *in, const struct tw_message *counter,
                              uint64_t amount)
{
    enum { NAME = 2, UNIT = 3, MULTIPLIER = 5, NANOSECONDS = 1, BYTES = 4 };
    uint64_t unit = tw_uint(counter, UNIT);
    struct tw_str name = tw_bytes(counter, NAME);
    struct tw_weight weight = { tw_batch_intern(in->batch, name.size ? name : TW_STR("weight")),
                                unit == NANOSECONDS ? TW_UNIT_NS
                                : unit == BYTES     ? TW_UNIT_BYTES
                                                    : TW_UNIT_COUNT };

    if (__builtin_mul_overflow(amount, TW_MAX(tw_uint(counter, MULTIPLIER), 1), &weight.amount)) {
        in->malformed = true;
        weight.amount = 0;
    }
    return weight;
}

static void add_followers(struct tw_perfetto *in, const struct tw_stack_sample *sample,
                          const struct tw_message *message, const struct tw_message *defaults)
{
    enum { COUNTER = 12, COUNTER_ID = 13, WEIGHT = 14, DEFAULT_COUNTER = 3 };
    unsigned number = tw_has(message, COUNTER) ? COUNTER : DEFAULT_COUNTER;
    struct tw_wire given = tw_message_walk(number == COUNTER ? message : defaults, number);
    struct tw_numbers ids = tw_numbers_of(message, COUNTER_ID, false);
    struct tw_numbers amounts = tw_numbers_of(message, WEIGHT, false);
    struct tw_message counter;
    uint64_t amount;
    uint64_t id;

    for (size_t i = 1; i < TW_MAX_SAMPLED_COUNTERS && tw_numbers_next(&amounts, &amount); i++) {
        if (tw_numbers_next(&ids, &id)) {
            tw_read_interned(in, &counter, TW_INTERNED_SAMPLE_COUNTER, id);
        } else if (tw_wire_find(&given, number)) {
            tw_message_read(&counter, given.bytes, &in->malformed);
        } else {
            in->malformed = true;
            return;
        }
        tw_add_stack_sample(in, sample, weigh(in, &counter, amount), place_of_measure(i));
    }
}

void tw_read_stack_sample(struct tw_perfetto *in, struct tw_str bytes)
{
    enum { TASK = 1, EXECUTION = 3, STACK = 5, STACK_ID = 6, COUNTER = 9, WEIGHT = 11 };
    enum { PID = 2, TID = 3, CPU = 2, DEFAULT_COUNTER = 2 };
    struct tw_stack_sample sample = { tw_packet_time(in) };
    struct tw_message message;
    struct tw_message defaults;
    struct tw_message part;

    tw_message_read(&message, bytes, &in->malformed);
    read_part(in, &part, &message, TASK, TW_INTERNED_SAMPLE_TASK);
    sample.task.pid = tw_has(&part, PID) ? (int32_t)tw_uint(&part, PID) : TW_NO_ID;
    sample.task.tid = (int32_t)tw_uint(&part, tw_has(&part, TID) ? TID : PID);
    read_part(in, &part, &message, EXECUTION, TW_INTERNED_SAMPLE_EXECUTION);
    sample.cpu = tw_has(&part, CPU) ? tw_uint(&part, CPU) : TW_MAX_CPUS;
    sample.stack = tw_has(&message, STACK) ? tw_inline_stack(in, tw_bytes(&message, STACK))
                                           : tw_interned_stack(in, tw_uint(&message, STACK_ID));
    tw_message_read(&defaults, tw_perfetto_recall(in, tw_buffer_str(&in->sequence->stack_defaults)),
                    &in->malformed);
    read_part(in, &part, &message, COUNTER, TW_INTERNED_SAMPLE_COUNTER);
    if (!part.present)
        tw_message_enter(&part, &defaults, DEFAULT_COUNTER);
    tw_add_stack_sample(in, &sample,
                        tw_has(&message, WEIGHT) ? weigh(in, &part, tw_uint(&message, WEIGHT))
                                                 : one_sample(in),
                        -1);
    add_followers(in, &sample, &message, &defaults);
}
