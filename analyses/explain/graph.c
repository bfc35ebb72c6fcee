#include "analyses/explain/graph.h"

#include <ctype.h>
#include <stdio.h>

#include "analyses/common/views/rows.h"
#include "analyses/explain/layout.h"

enum look {
    RUNNING,
    PREEMPTED,
    BLOCKED,
    UNKNOWN,
    TIMER,
    BLOCK_DEVICE,
    NETWORK,
    INTERRUPTED,
    IPI,
    IDLE,
    QUEUED,
    WAKEUP,
    INFERRED_WAKEUP,
    LOOKS
};

static const struct tw_style styles[LOOKS] = {
    [RUNNING] = { "RUNNING", "Running", 0x339900, 1 },
    [PREEMPTED] = { "PREEMPTED", "Waiting", 0xc86400, 1 },
    [BLOCKED] = { "BLOCKED", "Waiting", 0xdc143c, 1 },
    [UNKNOWN] = { "UNKNOWN", "Waiting", 0x403b33, 1 },
    [TIMER] = { "TIMER", "Waiting", 0x336699, 1 },
    [BLOCK_DEVICE] = { "BLOCK_DEVICE", "Waiting", 0x6600cc, 1 },
    [NETWORK] = { "NETWORK", "Waiting", 0xff9bff, 1 },
    [INTERRUPTED] = { "INTERRUPTED", "Waiting", 0xffdc00, 1 },
    [IPI] = { "IPI", "Waiting", 0x6666cc, 1 },
    [IDLE] = { "IDLE", "Waiting", 0xc8c8c8, 1 },
    [QUEUED] = { "QUEUED", "Waiting", 0xe6a23c, 1 },
    [WAKEUP] = { "DEFAULT", "Arrows", 0x403b33, 0.1 },
    [INFERRED_WAKEUP] = { "INFERRED", "Arrows", 0xa0a0a0, 0.1 },
};

static void send_styles(struct tw_sink *sink)
{
    for (size_t i = 0; i < LOOKS; i++)
        sink->style(sink, &styles[i]);
}

static void label_row(const struct tw_view *view, const struct tw_path_row *row,
                      struct tw_buffer *label)
{
    tw_buffer_clear(label);
    tw_buffer_printf(label, "[%.*s%s", TW_STR_ARG(row->name), row->tid.type ? "," : "");
    tw_cell_format(row->tid, label);
    tw_buffer_add_byte(label, ']');
    if (row->trace != tw_view_trace_number(view, view->trace))
        tw_buffer_printf(label, " in %s", view->experiment->traces[row->trace].name);
}

static bool send_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_path_layout *built = view->built;
    struct tw_entry root = tw_root_entry(view);
    struct tw_buffer label = { 0 };

    sink->entry(sink, &root);
    for (size_t i = 0; i < built->rows.count && !label.failed; i++) {
        const struct tw_path_row *row = &built->rows.items[i];

        label_row(view, row, &label);
        struct tw_entry entry = {
            .id = (int32_t)row->entry,
            .parent = TW_ROOT_ENTRY,
            .span = tw_view_own_range(view, built->explanation.subject.range),
            .has_data = true,
            .labels = { tw_buffer_str(&label) },
            .metadata = { { "Exec_Name", row->name, 0 },
                          { row->tid.type == TW_CELL_INTEGER ? "TID" : NULL,
                            .number = row->tid.integer } },
        };

        sink->entry(sink, &entry);
    }
    bool ok = tw_buffer_check(&label, err);

    tw_buffer_free(&label);
    return ok;
}

/* How many changes happen by `ts_ns`. */
static size_t count_by(const tw_row_changes *changes, int64_t ts_ns)
{
    size_t low = 0;

    for (size_t high = changes->count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (changes->items[middle].ts_ns <= ts_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The first of the window's evenly spaced instants from `ts_ns` on, which is within it. */
static int64_t next_instant(struct tw_window window, int64_t ts_ns)
{
    int64_t width_ns = window.range.end_ns - window.range.start_ns;
    int64_t cell_ns = TW_MAX(width_ns / TW_MAX(window.samples, 1), 1);

    return tw_add_saturating(ts_ns,
                             (cell_ns - (ts_ns - window.range.start_ns) % cell_ns) % cell_ns);
}

static const char *style_of(enum tw_step_state state, struct tw_str cause)
{
    static const enum look of_state[TW_STATE_COUNT] = { RUNNING, PREEMPTED, BLOCKED, UNKNOWN,
                                                        RUNNING, IDLE,      QUEUED,  NETWORK };
    static const enum look of_cause[TW_CAUSE_COUNT] = {
        [TW_CAUSE_TIMER] = TIMER,     [TW_CAUSE_BLOCK_DEVICE] = BLOCK_DEVICE,
        [TW_CAUSE_NETWORK] = NETWORK, [TW_CAUSE_SCHEDULER] = INTERRUPTED,
        [TW_CAUSE_IPI] = IPI,
    };

    for (enum tw_cause each = 0; cause.size && each < TW_CAUSE_COUNT; each++) {
        if (of_cause[each] && tw_str_equal(cause, tw_str_of(tw_cause_name(each))))
            return styles[of_cause[each]].key;
    }
    return styles[of_state[state]].key;
}

/* A step is labelled with its innermost call, or else with its system call. One that is inferred
 * says so, in `label`, and is half as high. */
static struct tw_look look_of(const struct tw_path_layout *built, uint32_t step,
                              struct tw_buffer *label)
{
    struct tw_look look = { 0 };

    if (step == TW_NO_STEP)
        return look;
    struct tw_step_text text = tw_layout_text(built, step);
    struct tw_cell syscall = tw_step_field_find(text.fields, "syscall");

    look.style = style_of(tw_layout_kind(built, step)->state, text.cause);
    if (syscall.type)
        look.label = syscall.text;
    while (tw_decoder_left(&text.calls))
        look.label = tw_decode_sized(&text.calls);
    if (tw_layout_kind(built, step)->is_inferred) {
        tw_buffer_clear(label);
        tw_buffer_add_str(label, look.label);
        tw_buffer_add_str(label, look.label.size ? TW_STR(" (inferred)") : TW_STR("(inferred)"));
        look.label = tw_buffer_str(label);
        look.height = 0.5;
    }
    return look;
}

static void send_row(const struct tw_path_layout *built, const tw_row_changes *row,
                     struct tw_window window, struct tw_sink *sink)
{
    size_t first = TW_MAX(count_by(row, window.range.start_ns), 1) - 1;
    size_t end = TW_MIN(count_by(row, window.range.end_ns), row->count - 1);
    bool is_whole = window.is_exhaustive || end <= first + window.samples;
    struct tw_buffer label = { 0 };

    for (size_t at = first; at < end;) {
        int64_t end_ns = row->items[at + 1].ts_ns;
        struct tw_look look = look_of(built, row->items[at].step, &label);

        sink->state(sink, row->items[at].ts_ns, end_ns, &look);
        at = is_whole ? at + 1 : count_by(row, next_instant(window, end_ns)) - 1;
    }
    tw_buffer_free(&label);
}

static const tw_row_changes *find_row(const struct tw_path_layout *built, uint32_t entry)
{
    uint32_t number = tw_map_get(&built->entry_rows, entry, 0);

    return number ? &built->rows.items[number - 1].changes : NULL;
}

static bool send_rows(const struct tw_view *view, const uint32_t *entries, size_t count,
                      struct tw_window window, struct tw_sink *sink, struct tw_error *err)
{
    for (size_t i = 0; i < count; i++) {
        const tw_row_changes *row = find_row(view->built, entries[i]);

        if (!row)
            continue;
        if (!tw_go_on(view->cancel, err))
            return false;
        sink->row(sink, entries[i]);
        send_row(view->built, row, window, sink);
    }
    return true;
}

static bool send_arrows(const struct tw_view *view, struct tw_window window, struct tw_sink *sink,
                        struct tw_error *err)
{
    const struct tw_path_layout *built = view->built;
    size_t first = count_by(&built->moves, window.range.start_ns - 1);
    size_t end = count_by(&built->moves, window.range.end_ns);

    (void)err;
    for (size_t at = first; at < end;) {
        const struct tw_row_change move = built->moves.items[at];
        const struct tw_step_kind *from = tw_layout_kind(built, move.step - 1);
        const struct tw_step_kind *to = tw_layout_kind(built, move.step);

        sink->arrow(sink, tw_layout_row(built, move.step - 1)->entry,
                    tw_layout_row(built, move.step)->entry,
                    (struct tw_range){ move.ts_ns, move.ts_ns },
                    styles[from->is_inferred || to->is_inferred ? INFERRED_WAKEUP : WAKEUP].key);
        at = end <= first + window.samples
                 ? at + 1
                 : count_by(&built->moves, next_instant(window, move.ts_ns + 1) - 1);
    }
    return true;
}

static void send_if_any(struct tw_sink *sink, const char *key, struct tw_str value)
{
    if (value.size)
        sink->detail(sink, tw_str_of(key), value);
}

/* A field is shown under its key with a capital, such as "Device". */
static void send_fields(struct tw_sink *sink, struct tw_decoder fields, struct tw_buffer *scratch)
{
    for (struct tw_step_field field; tw_step_field_next(&fields, &field);) {
        struct tw_label key;

        snprintf(key.text, sizeof key.text, "%c%s", toupper(field.key[0]), field.key + 1);
        scratch->size = 0;
        tw_cell_format(field.value, scratch);
        send_if_any(sink, strcmp(field.key, "syscall") == 0 ? "System call" : key.text,
                    tw_buffer_str(scratch));
    }
    scratch->size = 0;
}

static bool send_tooltip(const struct tw_view *view, struct tw_element element,
                         struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_path_layout *built = view->built;
    const tw_row_changes *row = find_row(built, element.entry);
    size_t count = row && element.type == TW_ELEMENT_STATE ? count_by(row, element.ts_ns) : 0;
    uint32_t step = count ? row->items[count - 1].step : TW_NO_STEP;

    if (step == TW_NO_STEP)
        return true;
    struct tw_step_text text = tw_layout_text(built, step);
    const struct tw_critical_path *path = &built->explanation.path;
    const struct tw_step_kind *kind = tw_layout_kind(built, step);
    struct tw_buffer calls = { 0 };

    send_if_any(sink, "State", tw_str_of(tw_step_state_names[kind->state]));
    send_if_any(sink, kind->state == TW_STATE_BLOCKED ? "Woken by" : "Cause", text.cause);
    send_fields(sink, text.fields, &calls);
    send_fields(sink, tw_step_ids_of(path, &path->steps.items[step]), &calls);
    tw_step_text_join_calls(&text, &calls);
    send_if_any(sink, "Calls", tw_buffer_str(&calls));
    if (tw_layout_kind(built, step)->is_inferred)
        tw_sink_detail(sink, "Inferred", "yes");
    if (path->is_truncated && step == 0)
        tw_sink_detail(sink, "Truncated", "the path is too long: give it an earlier end");
    bool ok = tw_buffer_check(&calls, err);

    tw_buffer_free(&calls);
    return ok;
}

static const struct tw_output_class output = {
    .id = "tracewell.critical_path",
    .name = "Critical Path",
    .description = "What a thread, call or span waited for, down to a timer, a device or work",
    .type = TW_OUTPUT_TIME_GRAPH,
    .analysis = &tw_processes_analysis,
    .styles = send_styles,
    .tree = send_tree,
    .rows = send_rows,
    .arrows = send_arrows,
    .tooltip = send_tooltip,
};

/* clang-format off */
#define TEXT(key, description)                                                                     \
    "\"" key "\":{\"type\":\"string\",\"description\":\"" description "\"},"

static const char schema[] =
    "{\"type\":\"object\",\"additionalProperties\":false,\"properties\":{"
    "\"tid\":{\"type\":\"integer\",\"minimum\":1,\"description\":\"The thread to follow\"},"
    TEXT("thread", "Or its name")
    TEXT("call", "Follow the longest call of this name")
    "\"call_id\":{\"type\":\"integer\",\"description\":\"Or the call with this id\"},"
    TEXT("span", "Or the span with this id")
    TEXT("trace_id", "The request that the span belongs to")
    "\"start\":" TW_SCHEMA_TIME("In nanoseconds; by default, when the thread is first seen") ","
    "\"end\":" TW_SCHEMA_TIME("In nanoseconds; by default, the end of its life") ","
    TW_SCHEMA_TRACE "}}";
/* clang-format on */

static const struct tw_config_type critical_path_type = {
    .id = "tracewell.critical_path",
    .name = "Critical Path",
    .description = "Follow a thread, a call or a span through everything that it waited for",
    .schema = schema,
    .check = tw_path_layout_check,
    .outputs = (const struct tw_output_class *const[]){ &output, NULL },
    .build = tw_path_layout_build,
    .destroy = tw_path_layout_destroy,
};

const struct tw_output_class tw_critical_paths_output = {
    .id = "tracewell.explanations",
    .name = "Critical Paths",
    .description = "See what a thread, a call or a span waited for",
    .type = TW_OUTPUT_NONE,
    .config_types = (const struct tw_config_type *const[]){ &critical_path_type, NULL },
};
