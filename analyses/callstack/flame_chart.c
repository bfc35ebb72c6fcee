#include "analyses/callstack/flame_chart.h"

#include <pthread.h>
#include <stdio.h>

#include "analyses/callstack/analysis.h"
#include "analyses/callstack/kernel_rows.h"
#include "analyses/callstack/tooltip.h"
#include "analyses/common/views/rows.h"
#include "analyses/workspace/outputs.h"
#include "base/hash.h"

enum { HUES = 360 };

static const struct tw_style counter_style = { "counter", "Counters", 0x7fa8d8, 1, NULL };
static const struct tw_style marker_style = { "marker", "Markers", 0x7d3d31, 0.5, "diamond" };
static const struct tw_style arrow_style = { TW_FLAME_ARROW_STYLE, "Arrows", 0x303030, 0.1, NULL };

static char hue_keys[HUES][sizeof "359"];

static void write_hue_keys(void)
{
    for (unsigned hue = 0; hue < HUES; hue++)
        snprintf(hue_keys[hue], sizeof hue_keys[hue], "%u", hue);
}

static const char *hue_key(size_t hue)
{
    static pthread_once_t written = PTHREAD_ONCE_INIT;

    pthread_once(&written, write_hue_keys);
    return hue_keys[hue];
}

const char *tw_flame_style(struct tw_str function)
{
    return hue_key(tw_hash(function, TW_HASH_STABLE) % HUES);
}

void tw_flame_send_styles(struct tw_sink *sink)
{
    for (size_t hue = 0; hue < HUES; hue++)
        sink->style(sink, &(struct tw_style){ hue_key(hue), NULL, tw_palette_color(hue), 1, NULL });
}

static void send_styles(struct tw_sink *sink)
{
    tw_flame_send_styles(sink);
    sink->style(sink, &counter_style);
    sink->style(sink, &marker_style);
    sink->style(sink, &arrow_style);
    tw_thread_status_output.styles(sink);
}

static bool has_rows(const struct tw_stack *stack)
{
    return stack->calls || stack->labels || stack->async || stack->counter || stack->instants ||
           stack->sampled;
}

static bool applies(const void *result)
{
    const struct tw_stacks *stacks = result;

    for (size_t i = 0; i < stacks->stacks.count; i++) {
        if (has_rows(&stacks->stacks.items[i]))
            return true;
    }
    return false;
}

static void add_metadata(struct tw_entry *entry, struct tw_metadata metadata)
{
    size_t count = 0;

    while (count + 1 < TW_MAX_METADATA && entry->metadata[count].key)
        count++;
    entry->metadata[count] = metadata;
}

/* False if the attribute has no id. */
static bool add_id(struct tw_entry *entry, const char *key, const struct tw_stacks *stacks,
                   tw_attr attr)
{
    struct tw_value id = tw_stacks_id(stacks, attr);

    if (id.type == TW_VALUE_INTEGER)
        add_metadata(entry, (struct tw_metadata){ key, .number = id.integer });
    else if (id.type == TW_VALUE_STRING)
        add_metadata(entry, (struct tw_metadata){
                                key, tw_names_text(tw_state_names(stacks->state), id.string), 0 });
    return id.type;
}

/* Trace Compass labels the rows of LTTng-UST "PID" and "NAME-TID", and all others "NAME (ID)". */
static struct tw_str label_of(const struct tw_view *view, const struct tw_stacks *stacks,
                              tw_attr attr, bool is_thread, struct tw_buffer *label)
{
    struct tw_value id = tw_stacks_id(stacks, attr);
    struct tw_str name = tw_stacks_name(stacks, attr);

    if (id.type != TW_VALUE_INTEGER || !tw_state_fact(stacks->state, attr, TW_FACT_NAME).type ||
        strcmp(tw_index_calls_identity(view->index)->id, TW_UST_CALLS) != 0)
        return tw_state_name(stacks->state, attr);
    tw_buffer_clear(label);
    if (is_thread && name.size) {
        tw_buffer_add_str(label, name);
        tw_buffer_add_byte(label, '-');
    }
    tw_state_format(stacks->state, id, label);
    return tw_buffer_str(label);
}

struct tw_entry tw_flame_process_entry(const struct tw_view *view, const struct tw_stacks *stacks,
                                       const struct tw_stack *stack, struct tw_buffer *label)
{
    struct tw_entry entry = { .id = (int32_t)stack->process,
                              .parent = TW_ROOT_ENTRY,
                              .span = tw_state_span(stacks->state),
                              .labels = { label_of(view, stacks, stack->process, false, label) } };

    add_id(&entry, "PID", stacks, stack->process);
    return entry;
}

struct tw_entry tw_flame_thread_entry(const struct tw_view *view, const struct tw_stacks *stacks,
                                      const struct tw_stack *stack, struct tw_buffer *label)
{
    tw_attr named = stack->thread ? stack->thread : stack->process;
    struct tw_entry entry = { .id = (int32_t)stack->thread,
                              .parent = (int32_t)stack->process,
                              .span = tw_state_span(stacks->state),
                              .labels = { named
                                              ? label_of(view, stacks, named, stack->thread, label)
                                              : tw_str_of(view->trace_name) } };

    if (add_id(&entry, "TID", stacks, stack->thread))
        add_metadata(&entry,
                     (struct tw_metadata){ "Exec_Name", tw_stacks_name(stacks, stack->thread), 0 });
    add_id(&entry, "PID", stacks, stack->process);
    add_metadata(&entry, (struct tw_metadata){ "hostId", tw_str_of(tw_view_host(view)), 0 });
    return entry;
}

/* A row for each child of `frames`, labelled like `group`. */
static void send_depths(const struct tw_state *state, const struct tw_entry *group, tw_attr frames,
                        const char *key, struct tw_sink *sink)
{
    int64_t depth = 0;

    for (tw_attr frame = frames ? tw_state_first_child(state, frames) : 0; frame;
         frame = tw_state_next_sibling(state, frame)) {
        struct tw_entry entry = *group;

        entry.id = (int32_t)frame;
        entry.parent = group->id ? group->id : group->parent;
        entry.has_data = true;
        add_metadata(&entry, (struct tw_metadata){ key, .number = depth++ });
        sink->entry(sink, &entry);
    }
}

static void send_stack(const struct tw_view *view, const struct tw_kernel_rows *kernel,
                       const struct tw_stack *stack, struct tw_buffer *label, struct tw_sink *sink)
{
    const struct tw_stacks *stacks = view->result;
    struct tw_entry entry = tw_flame_thread_entry(view, stacks, stack, label);
    struct tw_kernel_thread found;

    entry.has_data = stack->counter; /* A counter is drawn on its track's own row. */
    if (stack->thread)
        sink->entry(sink, &entry);
    send_depths(stacks->state, &entry, stack->calls, "DEPTH", sink);
    if (stack->calls && tw_kernel_thread_find(kernel, stack, &found)) {
        struct tw_entry statuses = entry;

        statuses.id = (int32_t)tw_kernel_row_id(stacks, stack);
        statuses.parent = entry.id;
        statuses.has_data = true;
        statuses.labels[0] = TW_STR("Kernel statuses");
        sink->entry(sink, &statuses);
    }
    send_depths(stacks->state, &entry, stack->async, "DEPTH", sink);
    entry.labels[0] = TW_STR(TW_STACKS_LABELS);
    send_depths(stacks->state, &entry, stack->labels, "LABEL_DEPTH", sink);
    entry.labels[0] = TW_STR("Inferred from samples");
    send_depths(stacks->state, &entry, stack->sampled, "SAMPLE_DEPTH", sink);
}

/* The trace of one process among several of a job is shown as "rank 3 (NAME)". */
static void name_rank(const struct tw_view *view, struct tw_entry *root, struct tw_buffer *label)
{
    const struct tw_notes *notes = &tw_index_events(view->index)->notes;
    const char *rank = tw_notes_get(notes, TW_PROPERTY_RANK);
    const char *world_size = tw_notes_get(notes, TW_PROPERTY_WORLD_SIZE);

    if (!rank || (strcmp(rank, "0") == 0 && (!world_size || strcmp(world_size, "1") == 0)))
        return;
    tw_buffer_printf(label, "rank %s (%s)", rank, view->trace_name);
    root->labels[0] = tw_buffer_str(label);
}

static bool send_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_stacks *stacks = view->result;
    struct tw_entry entry = tw_root_entry(view);
    tw_attr process = TW_ROOT_ATTR;
    struct tw_buffer label = { 0 };
    struct tw_kernel_rows kernel = { .view = view, .stacks = stacks };
    bool ok = tw_kernel_rows_prepare(&kernel, err);

    name_rank(view, &entry, &label);
    sink->entry(sink, &entry);
    for (size_t i = 0; ok && i < stacks->stacks.count; i++) {
        const struct tw_stack *stack = &stacks->stacks.items[i];

        if (!has_rows(stack))
            continue;
        if (stack->process != process) {
            entry = tw_flame_process_entry(view, stacks, stack, &label);
            sink->entry(sink, &entry);
        }
        process = stack->process;
        send_stack(view, &kernel, stack, &label, sink);
    }
    ok = ok && tw_buffer_check(&label, err) && tw_go_on(view->cancel, err);
    tw_kernel_rows_free(&kernel);
    tw_buffer_free(&label);
    return ok;
}

struct calls {
    const struct tw_stacks *stacks;
    const struct tw_symbols *symbols;
};

static void paint_call(const void *context, const struct tw_interval *interval,
                       struct tw_look *look, struct tw_buffer *label)
{
    const struct calls *calls = context;

    look->label = tw_stacks_call_name(calls->stacks, calls->symbols, interval->value, label);
    look->style = tw_flame_style(look->label);
}

struct counter {
    const struct tw_state *state;
    double lowest, highest;
};

static void paint_counter(const void *context, const struct tw_interval *interval,
                          struct tw_look *look, struct tw_buffer *label)
{
    const struct counter *counter = context;
    double value = interval->value.type == TW_VALUE_REAL ? interval->value.real
                                                         : (double)interval->value.integer;
    double base = TW_MIN(counter->lowest, 0);

    tw_state_format(counter->state, interval->value, label);
    *look = (struct tw_look){ counter_style.key, tw_buffer_str(label), .height = 0.05 };
    if (counter->highest > base)
        look->height = TW_MAX(look->height, (value - base) / (counter->highest - base));
}

static bool send_rows(const struct tw_view *view, const uint32_t *entries, size_t count,
                      struct tw_window window, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_stacks *stacks = view->result;
    const struct tw_state *state = stacks->state;
    struct calls calls = { stacks, tw_view_symbols(view, stacks->symbols, err) };
    struct tw_kernel_rows kernel = { .view = view, .stacks = stacks };
    bool ok = calls.symbols;

    for (size_t i = 0; ok && i < count; i++) {
        const struct tw_stack *stack = tw_stacks_owner(stacks, entries[i]);

        if (tw_stacks_is_frame(stacks, entries[i])) {
            ok = tw_send_row(view, entries[i],
                             (struct tw_row_source){ state, entries[i], paint_call, &calls, true },
                             window, sink, err);
        } else if (stack && stack->counter && entries[i] == stack->thread) {
            struct counter counter = { state, tw_state_fact(state, stack->counter, "lowest").real,
                                       tw_state_fact(state, stack->counter, "highest").real };

            ok = tw_send_row(
                view, entries[i],
                (struct tw_row_source){ state, stack->counter, paint_counter, &counter }, window,
                sink, err);
        } else if ((stack = tw_kernel_row_stack(stacks, entries[i]))) {
            ok = tw_kernel_rows_prepare(&kernel, err) &&
                 tw_kernel_row_send(&kernel, stack, window, sink, err);
        }
    }
    tw_kernel_rows_free(&kernel);
    tw_symbols_release(calls.symbols);
    return ok;
}

static void send_mark(const struct tw_state *state, uint32_t entry,
                      const struct tw_interval *instant, struct tw_sink *sink)
{
    const struct tw_look look = { marker_style.key,
                                  tw_names_text(tw_state_names(state), instant->value.string) };

    sink->mark(sink, (int32_t)entry, (struct tw_range){ instant->start_ns, instant->start_ns },
               &look);
}

static bool send_all_marks(const struct tw_state *state, const struct tw_stack *stack,
                           struct tw_sink *sink, struct tw_error *err)
{
    struct tw_intervals cursor = { 0 };
    struct tw_interval instant;
    enum tw_step step;

    tw_intervals_seek(&cursor, state, stack->instants, TW_TIME_MIN);
    while ((step = tw_intervals_next(&cursor, &instant, err)) == TW_STEP_ITEM &&
           instant.start_ns >= sink->skip_until_ns) {
        if (instant.value.type)
            send_mark(state, stack->thread, &instant, sink);
    }
    tw_intervals_free(&cursor);
    return step != TW_STEP_FAILED;
}

/* Each instant lasts until the next in its attribute, so a row of those is a sample of them. */
static bool send_marks(const struct tw_view *view, const uint32_t *entries, size_t count,
                       struct tw_window window, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_stacks *stacks = view->result;
    tw_interval_list found = { 0 };
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++) {
        const struct tw_stack *stack = tw_stacks_owner(stacks, entries[i]);

        if (!stack || !stack->instants || entries[i] != stack->thread)
            continue;
        ok = tw_go_on(view->cancel, err) &&
             (window.is_exhaustive ? send_all_marks(stacks->state, stack, sink, err)
                                   : tw_state_starts(stacks->state, stack->instants, window.range,
                                                     window.samples, &found, err));
        for (size_t k = 0; ok && k < found.count; k++)
            send_mark(stacks->state, entries[i], &found.items[k], sink);
    }
    free(found.items);
    return ok;
}

static const struct tw_mark_class annotations[] = { { "Markers", send_marks }, { NULL } };

#define FLAME_CHART                                                                                \
    .name = "Flame Chart",                                                                         \
    .description = "The call stack of each thread over time, with async spans and counters",       \
    .type = TW_OUTPUT_TIME_GRAPH, .analysis = &tw_callstack_analysis, .annotations = annotations,  \
    .applies = applies, .styles = send_styles, .tree = send_tree, .rows = send_rows,               \
    .tooltip = tw_flame_chart_tooltip

const struct tw_output_class tw_flame_chart_output = {
    .id = TW_TRACE_COMPASS "analysis.profiling.core.flamechart",
    .named_after_calls = true,
    FLAME_CHART,
};

const struct tw_output_class tw_older_flame_chart_output = {
    .id = TW_TRACE_COMPASS "internal.analysis.profiling.callstack.provider.CallStackDataProvider",
    .only_for_calls = TW_UST_CALLS,
    FLAME_CHART,
};

static bool has_calls_or_samples(const void *result)
{
    const struct tw_stacks *stacks = result;

    for (size_t i = 0; i < stacks->stacks.count; i++) {
        if (stacks->stacks.items[i].sample_rows)
            return true;
    }
    return applies(result);
}

const struct tw_output_class tw_symbol_files_output = {
    .id = "tracewell.symbol_files",
    .name = "Symbol Files",
    .description = "Name the addresses of calls and samples",
    .type = TW_OUTPUT_NONE,
    .analysis = &tw_callstack_analysis,
    .config_types = (const struct tw_config_type *const[]){ &tw_symbols_config, NULL },
    .applies = has_calls_or_samples,
};
