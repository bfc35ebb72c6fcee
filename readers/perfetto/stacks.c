#include "readers/perfetto/stacks.h"

enum { MAX_STACK_BYTES = 1 << 20 };

void tw_read_interned(struct tw_perfetto *in, struct tw_message *message,
                      enum tw_interned_kind kind, uint64_t id)
{
    tw_message_read(message, id ? tw_perfetto_interned(in, kind, id) : TW_STR(""), &in->malformed);
}

static struct tw_str file_name_of(struct tw_str path)
{
    const char *slash = path.size ? memrchr(path.data, '/', path.size) : NULL;

    return slash ? tw_str_between(slash + 1, tw_str_end(path)) : path;
}

static uint64_t module_key(struct tw_str build_id, struct tw_str path)
{
    return tw_hash(build_id.size ? build_id : file_name_of(path), TW_HASH_STABLE);
}

enum { MODULE_PATH = 1, MODULE_BUILD_ID = 2, MODULE_SYMBOL = 3, ADDRESS = 1, LINE = 2 };

void tw_survey_symbols(struct tw_perfetto *in, const struct tw_message *module)
{
    uint64_t key = module_key(tw_bytes(module, MODULE_BUILD_ID), tw_bytes(module, MODULE_PATH));
    struct tw_message symbol;

    for (struct tw_wire walk = tw_message_walk(module, MODULE_SYMBOL);
         tw_wire_find(&walk, MODULE_SYMBOL);) {
        tw_message_read(&symbol, walk.bytes, module->malformed);
        tw_perfetto_remember_text(in, TW_KNOWN_SYMBOL, key, tw_uint(&symbol, ADDRESS), walk.bytes);
    }
}

static void add_frame(struct tw_perfetto *in, struct tw_str name)
{
    if (in->text.size)
        tw_buffer_add_byte(&in->text, '\n');
    tw_buffer_add_str(&in->text, name);
}

/* An AddressSymbols has a line for each inlined function, the innermost first. */
static bool add_symbol_frames(struct tw_perfetto *in, struct tw_str symbol)
{
    enum { FUNCTION = 1, MAX_INLINED = 256 };
    struct tw_str names[MAX_INLINED];
    struct tw_message line;
    size_t count = 0;

    for (struct tw_wire walk = tw_wire_of(symbol, &in->malformed);
         count < MAX_INLINED && tw_wire_find(&walk, LINE);) {
        tw_message_read(&line, walk.bytes, &in->malformed);
        names[count] = tw_bytes(&line, FUNCTION);
        count += names[count].size > 0;
    }
    for (size_t i = count; i-- > 0;)
        add_frame(in, names[i]);
    return count;
}

/* A frame with no symbol is named after its file, so that its samples add up. */
static void add_unnamed_frame(struct tw_perfetto *in, const struct tw_message *frame)
{
    enum { FRAME_MAPPING = 3, FRAME_ADDRESS = 4, BUILD_ID = 2, PATH = 7 };
    struct tw_message mapping;

    tw_read_interned(in, &mapping, TW_INTERNED_MAPPING, tw_uint(frame, FRAME_MAPPING));
    struct tw_numbers parts = tw_numbers_of(&mapping, PATH, false);
    struct tw_str file = TW_STR("unknown");
    const struct tw_interned *build_id =
        tw_sequence_find(in->sequence, TW_INTERNED_BUILD_ID, tw_uint(&mapping, BUILD_ID));

    for (uint64_t part; tw_numbers_next(&parts, &part);)
        file = tw_perfetto_interned(in, TW_INTERNED_PATH, part);
    uint64_t key = module_key(
        build_id ? tw_perfetto_recall(in, tw_interned_bytes(in->sequence, build_id)) : TW_STR(""),
        file);

    if (add_symbol_frames(
            in, tw_perfetto_known_text(in, TW_KNOWN_SYMBOL, key, tw_uint(frame, FRAME_ADDRESS))))
        return;
    add_frame(in, TW_STR("["));
    tw_buffer_printf(&in->text, "%.*s]", TW_STR_ARG(file));
}

static tw_name end_stack(struct tw_perfetto *in)
{
    in->malformed |= in->text.size >= MAX_STACK_BYTES;
    return tw_batch_intern(in->batch,
                           in->text.size ? tw_buffer_str(&in->text) : TW_STR("[unknown]"));
}

tw_name tw_interned_stack(struct tw_perfetto *in, uint64_t id)
{
    enum { STACK_FRAME = 2, FRAME_FUNCTION = 2 };
    struct tw_message stack;
    struct tw_message frame;

    tw_survey(in); /* Symbols are appended to a finished trace. */
    tw_read_interned(in, &stack, TW_INTERNED_CALLSTACK, id);
    struct tw_numbers frames = tw_numbers_of(&stack, STACK_FRAME, false);

    in->text.size = 0;
    for (uint64_t each; in->text.size < MAX_STACK_BYTES && tw_numbers_next(&frames, &each);) {
        tw_read_interned(in, &frame, TW_INTERNED_FRAME, each);
        uint64_t function = tw_uint(&frame, FRAME_FUNCTION);
        struct tw_str name =
            function ? tw_perfetto_interned(in, TW_INTERNED_FUNCTION, function) : TW_STR("");

        if (name.size)
            add_frame(in, name);
        else
            add_unnamed_frame(in, &frame);
    }
    return end_stack(in);
}

tw_name tw_inline_stack(struct tw_perfetto *in, struct tw_str bytes)
{
    enum { FRAME = 1, FUNCTION = 1 };
    struct tw_message frame;

    in->text.size = 0;
    for (struct tw_wire walk = tw_wire_of(bytes, &in->malformed);
         in->text.size < MAX_STACK_BYTES && tw_wire_find(&walk, FRAME);) {
        tw_message_read(&frame, walk.bytes, &in->malformed);
        struct tw_str name = tw_bytes(&frame, FUNCTION);

        add_frame(in, name.size ? name : TW_STR("[unknown]"));
    }
    return end_stack(in);
}

void tw_add_stack_sample(struct tw_perfetto *in, const struct tw_stack_sample *sample,
                         struct tw_weight weight, int64_t declared)
{
    if (weight.amount <= 0)
        return;
    struct tw_event *event =
        tw_batch_add(in->batch, sample->ts_ns, tw_batch_constant(in->batch, "perf_sample"));

    event->kind = TW_EVENT_SAMPLE;
    event->variant = weight.unit;
    event->flags = TW_EVENT_DERIVED;
    event->tid = sample->task.tid;
    event->pid = sample->task.pid;
    if (sample->task.has_inner_tid)
        tw_place_event(in, event, sample->task);
    event->cpu = (int16_t)(sample->cpu < TW_MAX_CPUS ? (int)sample->cpu : TW_NO_CPU);
    event->sample.stack = sample->stack;
    event->sample.measure = weight.measure;
    event->sample.declared = declared;
    event->sample.weight = weight.amount;
}
