/* The root entry stands for the total, and a thread's id is its attribute. What was in use as the
 * trace began is not known, so each thread's series is raised until it never falls below 0. */
#include "analyses/common/memory/views.h"

#include "analyses/common/views/chart.h"
#include "analyses/common/views/defaults.h"
#include "analyses/common/views/rows.h"
#include "analyses/common/views/state_chart.h"

enum { FIRST_THREAD = TW_TOTAL_USAGE + 1 };

const struct tw_column tw_usage_columns[] = {
    { "Process", TW_DATA_STRING, NULL },
    { "TID", TW_DATA_STRING, NULL },
    { "Peak", TW_DATA_STRING, "The highest point of its series" },
    { NULL },
};

bool tw_usage_applies(const void *result)
{
    return tw_state_attr_count(((const struct tw_usage *)result)->state) > FIRST_THREAD;
}

/* As in Trace Compass, the total is raised by as much as all its threads. */
static double raise_of(const struct tw_state *state, tw_attr attr)
{
    double sum = 0;

    if (attr != TW_TOTAL_USAGE)
        return 0 - (double)tw_state_fact(state, attr, "lowest").integer;
    for (tw_attr each = FIRST_THREAD; each < tw_state_attr_count(state); each++)
        sum += raise_of(state, each);
    return sum;
}

static double peak_of(const struct tw_state *state, tw_attr attr)
{
    return (double)tw_state_fact(state, attr, "highest").integer + raise_of(state, attr);
}

/* Whether it allocated or freed within the selection, if there is one. */
static bool is_active(const struct tw_view *view, tw_attr attr, bool *active, struct tw_error *err)
{
    const struct tw_state *state = ((const struct tw_usage *)view->result)->state;
    tw_interval_list changes = { 0 };
    bool ok = !view->is_filtered || (tw_go_on(view->cancel, err) &&
                                     tw_state_starts(state, attr, view->range, 1, &changes, err));

    *active = !view->is_filtered || changes.count;
    free(changes.items);
    return ok;
}

static void send_entry(const struct tw_usage *usage, tw_attr attr, struct tw_entry entry,
                       struct tw_sink *sink)
{
    const struct tw_label peak = tw_label_weight(peak_of(usage->state, attr), TW_UNIT_BYTES);

    entry.has_data = true;
    entry.labels[2] = tw_str_of(peak.text);
    sink->entry(sink, &entry);
}

bool tw_usage_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_usage *usage = view->result;
    const size_t count = tw_state_attr_count(usage->state);
    struct tw_entry root = tw_root_entry(view);
    struct tw_defaults defaults = { 0 };
    bool active;

    if (count > view->id_limit)
        return tw_fail(err, TW_ERR_LIMIT, "'%s' has too many threads to list them",
                       view->trace_name);
    if (!tw_usage_applies(usage))
        return true;
    for (tw_attr attr = FIRST_THREAD; attr < count; attr++)
        tw_defaults_offer(&defaults, attr, (int64_t)TW_MIN(peak_of(usage->state, attr), 0x1p62));
    root.is_default = true;
    root.labels[1] = TW_STR("");
    send_entry(usage, TW_TOTAL_USAGE, root, sink);
    for (tw_attr attr = FIRST_THREAD; attr < count; attr++) {
        const struct tw_thread *thread =
            tw_thread_at(usage->processes, tw_usage_thread(usage, attr));
        const struct tw_str tid = tw_state_name(usage->state, attr);

        if (!is_active(view, attr, &active, err))
            return false;
        if (active)
            send_entry(
                usage, attr,
                (struct tw_entry){
                    (int32_t)attr, TW_ROOT_ENTRY, .is_default = tw_defaults_have(&defaults, attr),
                    .labels = { thread->name ? tw_names_text(&usage->processes->names, thread->name)
                                             : tid,
                                tid } },
                sink);
    }
    return true;
}

static bool send_series(const struct tw_view *view, tw_attr attr, struct tw_chart *chart,
                        struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_usage *usage = view->result;
    const struct tw_numeric_attr *numeric = tw_peaks_find(usage->peaks, attr);

    if (!numeric)
        return true;
    const struct tw_range span = tw_state_span(usage->state);
    const double raise = raise_of(usage->state, attr);

    if (!tw_go_on(view->cancel, err) || !tw_chart_sample_peaks(chart, usage->peaks, numeric, err))
        return false;
    for (size_t i = 0; i < chart->count; i++)
        chart->y[i] +=
            chart->edges[i + 1] >= span.start_ns && chart->edges[i] < span.end_ns ? raise : 0;
    tw_buffer_printf(&chart->name, "%s:%s", view->trace_name,
                     tw_state_name(usage->state, attr).data);
    return tw_chart_send(chart, attr == TW_TOTAL_USAGE ? TW_ROOT_ENTRY : attr, sink, err);
}

bool tw_usage_series(const struct tw_view *view, const uint32_t *entries, size_t count,
                     const struct tw_sampling *sampling, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_usage_chart *class = view->output->context;
    const bool has_total = class->always_has_total || (count && entries[0] == TW_ROOT_ENTRY);
    struct tw_chart chart;
    bool ok = tw_chart_begin(&chart, sampling, err) &&
              (!has_total || send_series(view, TW_TOTAL_USAGE, &chart, sink, err));

    for (size_t i = 0; ok && i < count; i++)
        ok = entries[i] < FIRST_THREAD || send_series(view, entries[i], &chart, sink, err);
    tw_chart_free(&chart);
    return ok;
}

bool tw_sql_list_usage(struct tw_sql_trace *trace, const struct tw_analysis_class *analysis,
                       tw_sql_tracks *tracks, struct tw_error *err)
{
    const struct tw_usage *usage = tw_sql_result(trace, analysis, err);
    bool ok = usage && tw_sql_processes(trace, err);

    for (tw_attr attr = FIRST_THREAD; ok && attr < tw_state_attr_count(usage->state); attr++) {
        const tw_thread_number thread = tw_usage_thread(usage, attr);

        ok = tw_sql_add_track(
            tracks,
            (struct tw_sql_track){ .state = usage->state,
                                   .attr = attr,
                                   .thread = thread,
                                   .process = tw_thread_at(usage->processes, thread)->process },
            err);
    }
    return ok;
}
