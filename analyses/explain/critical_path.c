/* A row for each thread on the path, whose entry id is the thread's number. */
#include "analyses/explain/critical_path.h"

#include <inttypes.h>

#include "analyses/common/views/rows.h"
#include "analyses/explain/query.h"
#include "base/text/units.h"

#define NO_STEP UINT32_MAX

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
    [WAKEUP] = { "DEFAULT", "Arrows", 0x403b33, 0.1 },
    [INFERRED_WAKEUP] = { "INFERRED", "Arrows", 0xa0a0a0, 0.1 },
};

/* From this time on, until the next change, a row shows this step. Times are the trace's own. */
struct change {
    int64_t ts_ns;
    uint32_t step;
};

typedef TW_ARRAY(struct change) change_list;

struct built {
    struct tw_explanation explanation;
    TW_ARRAY(change_list) rows;        /* By thread number. The last change only ends the row. */
    TW_ARRAY(tw_thread_number) listed; /* The subject, and the rest as they join the path. */
    change_list moves;                 /* The steps that are on another thread than the last. */
};

static bool read_range(const json_t *params, struct tw_range *range, struct tw_error *err)
{
    *range = TW_ALL_TIME;
    return tw_param_time(params, "start", &range->start_ns, err) &&
           tw_param_time(params, "end", &range->end_ns, err) &&
           (range->start_ns <= range->end_ns || tw_param_reject("end", "after the start", err));
}

static bool check(const struct tw_question *question, struct tw_error *err)
{
    struct tw_subject subject;
    struct tw_range range;

    return read_range(question->params, &range, err) &&
           tw_subject_read(&subject, question, range, err);
}

static void destroy(void *data)
{
    struct built *built = data;

    for (size_t i = 0; i < built->rows.count; i++)
        free(built->rows.items[i].items);
    free(built->rows.items);
    free(built->listed.items);
    free(built->moves.items);
    tw_explanation_free(&built->explanation);
    free(built);
}

static const struct tw_step_kind *kind_of(const struct built *built, uint32_t step)
{
    return &built->explanation.kinds.items[built->explanation.steps.items[step].kind];
}

/* A change at the time of the last one replaces it. */
static bool add_change(change_list *row, struct change change)
{
    row->count -= row->count && tw_array_last(row)->ts_ns == change.ts_ns;
    return tw_array_push(row, change);
}

static bool add_row(struct built *built, tw_thread_number thread, int64_t start_ns)
{
    return built->rows.items[thread].count ||
           (tw_array_push(&built->listed, thread) &&
            add_change(&built->rows.items[thread], (struct change){ start_ns, NO_STEP }));
}

static bool lay_out(struct built *built, const struct tw_view *view)
{
    const struct tw_explanation *explanation = &built->explanation;
    const struct tw_range all = tw_view_own_range(view, explanation->subject.range);
    bool ok = tw_array_extend(&built->rows, explanation->subject.kernel->thread_attrs.count) &&
              add_row(built, explanation->subject.thread, all.start_ns);

    for (uint32_t step = 0; ok && step < explanation->steps.count; step++) {
        struct tw_range times = tw_view_own_range(view, explanation->steps.items[step].times);
        tw_thread_number thread = kind_of(built, step)->thread;
        change_list *row = &built->rows.items[thread];

        ok = add_row(built, thread, all.start_ns) &&
             add_change(row, (struct change){ times.start_ns, step }) &&
             add_change(row, (struct change){ times.end_ns, NO_STEP }) &&
             (!step || kind_of(built, step - 1)->thread == thread ||
              tw_array_push(&built->moves, (struct change){ times.start_ns, step }));
    }
    for (size_t i = 0; ok && i < built->listed.count; i++)
        ok = add_change(&built->rows.items[built->listed.items[i]],
                        (struct change){ all.end_ns, NO_STEP });
    return ok;
}

/* A trace that lacks the thread has no rows. */
static bool fill(struct built *built, const struct tw_view *view, struct tw_error *err)
{
    struct tw_subject subject;
    struct tw_range range;
    int64_t tid = 0;

    if (!read_range(view->params, &range, err) || !tw_param_integer(view->params, "tid", &tid, err))
        return false;
    if (!tw_subject_find(&subject, view->experiment, view->trace, tid, range, err))
        return err->code == TW_ERR_NOT_FOUND;
    if (range.start_ns == TW_TIME_MIN)
        subject.range.start_ns = TW_MIN(tw_subject_life(&subject).start_ns, subject.range.end_ns);
    if (range.end_ns == TW_TIME_MAX)
        subject.range.end_ns = TW_MAX(tw_subject_life(&subject).end_ns, subject.range.start_ns);
    return tw_explain(&built->explanation, view->experiment, &subject, TW_MAX_PATH_STEPS,
                      view->cancel, err) &&
           (lay_out(built, view) || tw_fail_memory(err));
}

static void *build(const struct tw_view *view, struct tw_error *err)
{
    struct built *built = tw_alloc(1, sizeof *built, err);

    if (!built || fill(built, view, err))
        return built;
    destroy(built);
    return NULL;
}

static bool applies(const void *kernel)
{
    return ((const struct tw_kernel_result *)kernel)->thread_attrs.count > 0;
}

static void send_styles(struct tw_sink *sink)
{
    for (size_t i = 0; i < LOOKS; i++)
        sink->style(sink, &styles[i]);
}

static bool send_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_processes *model = ((const struct tw_kernel_result *)view->result)->processes;
    const struct built *built = view->built;
    struct tw_entry root = tw_root_entry(view);
    struct tw_buffer label = { 0 };

    sink->entry(sink, &root);
    for (size_t i = 0; i < built->listed.count && !label.failed; i++) {
        const struct tw_thread *thread = tw_thread_at(model, built->listed.items[i]);
        struct tw_str name = tw_names_text(&model->names, thread->name);

        tw_buffer_clear(&label);
        tw_buffer_printf(&label, "[%s,%" PRId64 "]", name.data, thread->tid.number);
        struct tw_entry entry = {
            .id = (int32_t)built->listed.items[i],
            .parent = TW_ROOT_ENTRY,
            .span = tw_view_own_range(view, built->explanation.subject.range),
            .has_data = true,
            .labels = { tw_buffer_str(&label) },
            .metadata = { { "Exec_Name", name, 0 }, { "TID", .number = thread->tid.number } },
        };

        sink->entry(sink, &entry);
    }
    bool ok = tw_buffer_check(&label, err);

    tw_buffer_free(&label);
    return ok;
}

/* How many changes happen by `ts_ns`. */
static size_t count_by(const change_list *changes, int64_t ts_ns)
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

static const char *style_of(const struct tw_step_kind *kind)
{
    static const enum look of_activity[] = { RUNNING, PREEMPTED, BLOCKED, UNKNOWN };
    static const enum look of_cause[TW_CAUSE_COUNT] = {
        [TW_CAUSE_TIMER] = TIMER,     [TW_CAUSE_BLOCK_DEVICE] = BLOCK_DEVICE,
        [TW_CAUSE_NETWORK] = NETWORK, [TW_CAUSE_SCHEDULER] = INTERRUPTED,
        [TW_CAUSE_IPI] = IPI,         [TW_CAUSE_INTERRUPT] = BLOCKED,
    };

    return styles[kind->waker.cause ? of_cause[kind->waker.cause] : of_activity[kind->activity]]
        .key;
}

static struct tw_step_text text_of(const struct built *built, uint32_t step)
{
    return tw_explanation_text(&built->explanation, built->explanation.steps.items[step].kind);
}

/* A step is labelled with its innermost call, or else with its system call. One that is inferred
 * says so, in `label`, and is half as high. */
static struct tw_look look_of(const struct built *built, uint32_t step, struct tw_buffer *label)
{
    struct tw_look look = { 0 };

    if (step == NO_STEP)
        return look;
    struct tw_step_text text = text_of(built, step);

    look.style = style_of(kind_of(built, step));
    if (text.syscall.size)
        look.label = text.syscall;
    while (tw_decoder_left(&text.calls))
        look.label = tw_decode_sized(&text.calls);
    if (text.is_inferred) {
        tw_buffer_clear(label);
        tw_buffer_add_str(label, look.label);
        tw_buffer_add_str(label, look.label.size ? TW_STR(" (inferred)") : TW_STR("(inferred)"));
        look.label = tw_buffer_str(label);
        look.height = 0.5;
    }
    return look;
}

static void send_row(const struct built *built, const change_list *row, struct tw_window window,
                     struct tw_sink *sink)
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

static const change_list *find_row(const struct built *built, uint32_t entry)
{
    return entry < built->rows.count && built->rows.items[entry].count ? &built->rows.items[entry]
                                                                       : NULL;
}

static bool send_rows(const struct tw_view *view, const uint32_t *entries, size_t count,
                      struct tw_window window, struct tw_sink *sink, struct tw_error *err)
{
    for (size_t i = 0; i < count; i++) {
        const change_list *row = find_row(view->built, entries[i]);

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
    const struct built *built = view->built;
    size_t first = count_by(&built->moves, window.range.start_ns - 1);
    size_t end = count_by(&built->moves, window.range.end_ns);

    (void)err;
    for (size_t at = first; at < end;) {
        const struct change move = built->moves.items[at];
        const struct tw_step_kind *from = kind_of(built, move.step - 1);
        const struct tw_step_kind *to = kind_of(built, move.step);

        sink->arrow(sink, from->thread, to->thread, (struct tw_range){ move.ts_ns, move.ts_ns },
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

static bool send_tooltip(const struct tw_view *view, struct tw_element element,
                         struct tw_sink *sink, struct tw_error *err)
{
    const struct built *built = view->built;
    const change_list *row = find_row(built, element.entry);
    size_t count = row && element.type == TW_ELEMENT_STATE ? count_by(row, element.ts_ns) : 0;
    uint32_t step = count ? row->items[count - 1].step : NO_STEP;

    if (step == NO_STEP)
        return true;
    struct tw_step_text text = text_of(built, step);
    struct tw_buffer calls = { 0 };

    tw_step_text_join_calls(&text, &calls);
    send_if_any(sink, "State", text.state);
    send_if_any(sink, "Woken by", text.cause);
    send_if_any(sink, "Device", text.device);
    send_if_any(sink, "System call", text.syscall);
    send_if_any(sink, "Calls", tw_buffer_str(&calls));
    if (text.is_inferred)
        tw_sink_detail(sink, "Inferred", "yes");
    if (built->explanation.is_truncated && step + 1 == built->explanation.steps.count)
        tw_sink_detail(sink, "Truncated", "the path is too long: give it a later start");
    bool ok = tw_buffer_check(&calls, err);

    tw_buffer_free(&calls);
    return ok;
}

static const struct tw_output_class output = {
    .id = "tracewell.critical_path",
    .name = "Critical Path",
    .description = "What a thread waited for: who woke whom, down to a timer, device or thread",
    .type = TW_OUTPUT_TIME_GRAPH,
    .analysis = &tw_kernel_analysis,
    .applies = applies,
    .styles = send_styles,
    .tree = send_tree,
    .rows = send_rows,
    .arrows = send_arrows,
    .tooltip = send_tooltip,
};

/* clang-format off */
static const char schema[] =
    "{\"type\":\"object\",\"required\":[\"tid\"],\"additionalProperties\":false,\"properties\":{"
    "\"tid\":{\"type\":\"integer\",\"minimum\":1,\"description\":\"The thread to follow\"},"
    "\"start\":" TW_SCHEMA_TIME("In nanoseconds; by default, when the thread is first seen") ","
    "\"end\":" TW_SCHEMA_TIME("In nanoseconds; by default, the end of its life") ","
    TW_SCHEMA_TRACE "}}";
/* clang-format on */

const struct tw_config_type tw_critical_path_type = {
    .id = "tracewell.critical_path",
    .name = "Critical Path",
    .description = "Follow a thread through everything that it waited for",
    .schema = schema,
    .check = check,
    .outputs = (const struct tw_output_class *const[]){ &output, NULL },
    .build = build,
    .destroy = destroy,
};
