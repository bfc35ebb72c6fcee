#include "analyses/common/causes/main_cause.h"

enum { CANDIDATES = 16, SHOWN_CALLS = 2, SHORT_NAME_BYTES = 80 };

static int64_t length_of(const struct tw_critical_path *path)
{
    return tw_array_last(&path->steps)->times.end_ns - path->steps.items[0].times.start_ns;
}

static struct tw_str calls_of(const struct tw_step_text *text)
{
    return (struct tw_str){ (const char *)text->calls.at, tw_decoder_left(&text->calls) };
}

/* Adds up the kinds with the place and state of `kind` whose calls begin with `calls`. */
static struct tw_main_cause add_up(const struct tw_critical_path *path, uint32_t kind,
                                   struct tw_str calls)
{
    const struct tw_step_kind *model = &path->kinds.items[kind];
    const struct tw_str name = tw_step_text_of(path, kind).name;
    struct tw_main_cause cause = { kind, calls };
    int64_t inferred_ns = 0;

    for (uint32_t i = 0; i < path->kinds.count; i++) {
        const struct tw_step_kind *each = &path->kinds.items[i];

        if (each->trace != model->trace || each->thread != model->thread ||
            each->state != model->state)
            continue;
        const struct tw_step_text text = tw_step_text_of(path, i);

        if (tw_str_equal(text.name, name) && tw_str_starts(calls_of(&text), calls)) {
            cause.total_ns += each->total_ns;
            inferred_ns += each->is_inferred ? each->total_ns : 0;
        }
    }
    cause.is_inferred = inferred_ns > cause.total_ns / 2;
    return cause;
}

bool tw_main_cause_find(const struct tw_critical_path *path, struct tw_main_cause *cause)
{
    *cause = (struct tw_main_cause){ 0 };
    for (size_t i = 0; i < TW_MIN(path->longest_kinds.count, CANDIDATES); i++) {
        uint32_t kind = path->longest_kinds.items[i];
        struct tw_main_cause each = add_up(path, kind, TW_STR(""));

        if (path->kinds.items[kind].state != TW_STATE_UNKNOWN && each.total_ns > cause->total_ns)
            *cause = each;
    }
    if (!cause->total_ns || cause->total_ns < length_of(path) / 4)
        return false;
    /* Go down the calls for as long as the sentence stays as strong. */
    const int64_t least_ns = length_of(path) / (cause->total_ns > length_of(path) / 2 ? 2 : 4);
    const struct tw_step_text text = tw_step_text_of(path, cause->kind);

    for (struct tw_decoder rest = text.calls; tw_decoder_left(&rest);) {
        tw_decode_sized(&rest);
        struct tw_main_cause deeper = add_up(
            path, cause->kind, tw_str_between((const char *)text.calls.at, (const char *)rest.at));

        if (deeper.total_ns <= least_ns)
            break;
        *cause = deeper;
    }
    return true;
}

void tw_add_short_name(struct tw_buffer *out, struct tw_str name)
{
    size_t size = TW_MIN(name.size, SHORT_NAME_BYTES);

    while (size && size < name.size && (name.data[size] & 0xc0) == 0x80)
        size--;
    tw_buffer_add(out, name.data, size);
    if (size < name.size)
        tw_buffer_add_str(out, TW_STR("..."));
}

/* As in PyTorch's "thread 4711 (python)", or uftrace's "[4711] worker". */
static bool starts_with_id(struct tw_str name, int64_t tid)
{
    int64_t number;

    return (tw_str_take(&name, TW_STR("thread ")) || tw_str_take_char(&name, '[')) &&
           tw_str_take_int(&name, &number) && number == tid;
}

void tw_add_place_name(struct tw_buffer *out, struct tw_str name, struct tw_cell tid)
{
    tw_add_short_name(out, name);
    if (!tid.type || (tid.type == TW_CELL_INTEGER && starts_with_id(name, tid.integer)))
        return;
    tw_buffer_add_str(out, name.size ? TW_STR(" (") : TW_STR("thread "));
    tw_cell_format(tid, out);
    tw_buffer_add_str(out, name.size ? TW_STR(")") : TW_STR(""));
}

static void add_innermost(struct tw_buffer *out, struct tw_str calls)
{
    struct tw_str last[SHOWN_CALLS] = { 0 };

    for (struct tw_decoder rest = tw_decoder_of(calls); tw_decoder_left(&rest);) {
        last[0] = last[1];
        last[1] = tw_decode_sized(&rest);
    }
    tw_add_short_name(out, last[0]);
    if (last[0].size)
        tw_buffer_add_str(out, TW_STR(" > "));
    tw_add_short_name(out, last[1]);
}

void tw_main_cause_describe(const struct tw_critical_path *path, const struct tw_main_cause *cause,
                            bool is_named, struct tw_buffer *out)
{
    static const char *const verbs[TW_STATE_COUNT] = {
        [TW_STATE_RUNNING] = "was running",
        [TW_STATE_RUNNABLE] = "waited for a CPU",
        [TW_STATE_BLOCKED] = "was blocked",
        [TW_STATE_ACTIVE] = "was busy",
        [TW_STATE_IDLE] = "was idle",
        [TW_STATE_QUEUED] = "waited for work to arrive",
        [TW_STATE_TRANSFER] = "waited for a transfer",
    };
    const struct tw_step_kind *kind = &path->kinds.items[cause->kind];
    const struct tw_step_text text = tw_step_text_of(path, cause->kind);
    const struct tw_cell disk = tw_step_field_find(text.fields, "disk");

    if (cause->total_ns > length_of(path) / 2)
        tw_buffer_printf(out, ", mostly while ");
    else
        tw_buffer_printf(out, ", %.0f%% of it while ",
                         100 * (double)cause->total_ns / (double)length_of(path));
    if (is_named || !(text.name.size || text.tid.type))
        tw_buffer_add_str(out, TW_STR("it"));
    else
        tw_add_place_name(out, text.name, text.tid);
    tw_buffer_printf(out, " %s",
                     kind->state == TW_STATE_ACTIVE && cause->calls.size ? "was"
                                                                         : verbs[kind->state]);
    if (kind->state == TW_STATE_BLOCKED && disk.type == TW_CELL_TEXT &&
        kind->total_ns > cause->total_ns / 2)
        tw_buffer_printf(out, " on disk %.*s", TW_STR_ARG(disk.text));
    if (cause->calls.size)
        tw_buffer_add_str(out, TW_STR(" in "));
    add_innermost(out, cause->calls);
    if (cause->is_inferred)
        tw_buffer_add_str(out, TW_STR(" (inferred)"));
}
