/* The time graph of idle states. A CPU's entry id is its attribute. */
#include <inttypes.h>
#include <stdio.h>

#include "analyses/common/views/rows.h"
#include "analyses/cpu_idle/analysis.h"

/* The deeper the state, the darker and taller. */
static const struct tw_style styles[] = {
    { "State 0", "Idle", 0xc6dbef, 0.4, NULL },         { "State 1", "Idle", 0x9ecae1, 0.55, NULL },
    { "State 2", "Idle", 0x6baed6, 0.7, NULL },         { "State 3", "Idle", 0x4292c6, 0.85, NULL },
    { "State 4 or deeper", "Idle", 0x2171b5, 1, NULL },
};

static bool applies(const void *state)
{
    return tw_state_attr_count(state) > 1;
}

static bool is_cpu(const struct tw_state *state, uint32_t entry)
{
    return entry && entry < tw_state_attr_count(state);
}

static bool send_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_state *state = view->result;
    const struct tw_entry root = tw_root_entry(view);
    tw_attr *by_cpu = tw_alloc(TW_MAX_CPUS, sizeof *by_cpu, err);

    if (!by_cpu)
        return false;
    for (tw_attr attr = 1; is_cpu(state, attr) && attr < view->id_limit; attr++)
        by_cpu[(uint64_t)tw_state_fact(state, attr, "cpu").integer % TW_MAX_CPUS] = attr;
    sink->entry(sink, &root);
    for (int cpu = 0; cpu < TW_MAX_CPUS; cpu++) {
        struct tw_label label;

        if (!by_cpu[cpu])
            continue;
        snprintf(label.text, sizeof label.text, "CPU %d", cpu);
        sink->entry(sink,
                    &(struct tw_entry){ (int32_t)by_cpu[cpu], TW_ROOT_ENTRY, tw_state_span(state),
                                        .has_data = true, .labels = { tw_str_of(label.text) },
                                        .metadata = { { "cpu", .number = cpu } } });
    }
    free(by_cpu);
    return true;
}

static void paint(const void *context, const struct tw_interval *interval, struct tw_look *look,
                  struct tw_buffer *label)
{
    (void)context;
    tw_buffer_printf(label, "%" PRId64, interval->value.integer);
    look->style = styles[TW_MIN((uint64_t)interval->value.integer, TW_ARRAY_LEN(styles) - 1)].key;
    look->label = tw_buffer_str(label);
}

static bool send_rows(const struct tw_view *view, const uint32_t *entries, size_t count,
                      struct tw_window window, struct tw_sink *sink, struct tw_error *err)
{
    for (size_t i = 0; i < count; i++) {
        const struct tw_row_source source = { view->result, entries[i], paint };

        if (is_cpu(source.state, entries[i]) &&
            !tw_send_row(view, entries[i], source, window, sink, err))
            return false;
    }
    return true;
}

static void send_styles(struct tw_sink *sink)
{
    for (size_t i = 0; i < TW_ARRAY_LEN(styles); i++)
        sink->style(sink, &styles[i]);
}

static bool send_tooltip(const struct tw_view *view, struct tw_element element,
                         struct tw_sink *sink, struct tw_error *err)
{
    struct tw_interval stay;

    if (element.type != TW_ELEMENT_STATE || !is_cpu(view->result, element.entry))
        return true;
    if (!tw_state_at(view->result, element.entry, element.ts_ns, &stay, err))
        return false;
    if (stay.value.type)
        tw_sink_detail(sink, "Idle state", tw_label_integer(stay.value.integer).text);
    return true;
}

const struct tw_output_class tw_cpu_idle_output = {
    .id = "tracewell.cpu_idle",
    .name = "Idle States",
    .description = "How deeply each CPU slept",
    .type = TW_OUTPUT_TIME_GRAPH,
    .analysis = &tw_cpu_idle_analysis,
    .applies = applies,
    .tree = send_tree,
    .rows = send_rows,
    .styles = send_styles,
    .tooltip = send_tooltip,
};
