/* Call stacks sampled by the recorder's `linux.perf` source. They are not counted as events. */
#include "readers/perfetto/decoder.h"

enum { SAMPLE_CPU = 1, SAMPLE_PID = 2, SAMPLE_TID = 3, SAMPLE_STACK = 4, SAMPLE_LOST = 17 };
enum {
    SAMPLE_COUNT = 6,
    SAMPLE_SKIPPED = 18,
    SKIPPED_OUT_OF_SCOPE = 4 /* Of a process that was not asked for. */
};
enum { STACK_FRAME = 2, FRAME_FUNCTION = 2, FRAME_MAPPING = 3, MAPPING_PATH = 7 };
enum { MAX_STACK_BYTES = 1 << 20 };

static void read_interned(struct tw_perfetto *in, struct tw_message *message,
                          enum tw_interned_kind kind, uint64_t id)
{
    tw_message_read(message, id ? tw_perfetto_interned(in, kind, id) : TW_STR(""), &in->malformed);
}

/* A frame with no symbol is named after its file, so that its samples add up. */
static void add_frame_name(struct tw_perfetto *in, uint64_t id)
{
    struct tw_message frame;
    struct tw_message mapping;

    read_interned(in, &frame, TW_INTERNED_FRAME, id);
    uint64_t function = tw_uint(&frame, FRAME_FUNCTION);
    struct tw_str name =
        function ? tw_perfetto_interned(in, TW_INTERNED_FUNCTION, function) : TW_STR("");

    if (name.size) {
        tw_buffer_add_str(&in->text, name);
        return;
    }
    read_interned(in, &mapping, TW_INTERNED_MAPPING, tw_uint(&frame, FRAME_MAPPING));
    struct tw_numbers parts = tw_numbers_of(&mapping, MAPPING_PATH, false);

    name = TW_STR("unknown");
    for (uint64_t part; tw_numbers_next(&parts, &part);)
        name = tw_perfetto_interned(in, TW_INTERNED_PATH, part);
    tw_buffer_printf(&in->text, "[%.*s]", TW_STR_ARG(name));
}

static tw_name name_of_stack(struct tw_perfetto *in, uint64_t id)
{
    struct tw_message stack;

    read_interned(in, &stack, TW_INTERNED_CALLSTACK, id);
    struct tw_numbers frames = tw_numbers_of(&stack, STACK_FRAME, false);

    in->text.size = 0;
    for (uint64_t frame; in->text.size < MAX_STACK_BYTES && tw_numbers_next(&frames, &frame);) {
        if (in->text.size)
            tw_buffer_add_byte(&in->text, '\n');
        add_frame_name(in, frame);
    }
    in->malformed |= in->text.size >= MAX_STACK_BYTES;
    return tw_batch_intern(in->batch,
                           in->text.size ? tw_buffer_str(&in->text) : TW_STR("[unknown]"));
}

void tw_read_stack_sample(struct tw_perfetto *in, struct tw_str bytes)
{
    struct tw_message sample;

    tw_message_read(&sample, bytes, &in->malformed);
    uint64_t cpu = tw_uint(&sample, SAMPLE_CPU);

    if (tw_has(&sample, SAMPLE_LOST))
        tw_add_lost_events(in->batch, (int64_t)cpu, tw_int(&sample, SAMPLE_LOST),
                           TW_BYTE(in->offset))
            ->variant = TW_LOST_OTHER;
    /* Counters that are polled belong to no thread. */
    if (!tw_has(&sample, SAMPLE_TID) && tw_has(&sample, SAMPLE_COUNT))
        tw_unread_count(&in->unread, &in->packet, in->offset);
    if (!tw_has(&sample, SAMPLE_TID) || !in->has_time ||
        tw_uint(&sample, SAMPLE_SKIPPED) == SKIPPED_OUT_OF_SCOPE)
        return;
    struct tw_weight weights[TW_MAX_SAMPLED_COUNTERS];
    size_t count = tw_weigh_sample(in, &sample, weights);
    tw_name stack = name_of_stack(in, in->lacks_state ? 0 : tw_uint(&sample, SAMPLE_STACK));
    int64_t ts_ns = tw_perfetto_time(in, in->time);

    for (size_t i = 0; i < count; i++) {
        if (!weights[i].amount)
            continue;
        struct tw_event *event =
            tw_batch_add(in->batch, ts_ns, tw_batch_constant(in->batch, "perf_sample"));

        event->kind = TW_EVENT_SAMPLE;
        event->variant = weights[i].unit;
        event->flags = TW_EVENT_DERIVED;
        event->tid = (int32_t)tw_uint(&sample, SAMPLE_TID);
        event->pid = (int32_t)tw_uint(&sample, SAMPLE_PID);
        event->cpu = (int16_t)(cpu < TW_MAX_CPUS ? (int)cpu : TW_NO_CPU);
        event->sample.stack = stack;
        event->sample.measure = weights[i].measure;
        event->sample.declared = i ? (int64_t)i : -1;
        event->sample.weight = weights[i].amount;
    }
}
