#include "analyses/counters/analysis.h"

#include "analyses/callstack/analysis.h"
#include "analyses/common/views/rows.h"
#include "analyses/common/views/state_chart.h"
#include "analyses/engine/engine.h"
#include "analyses/kernel/analysis.h"
#include "analyses/perf_counters/analysis.h"

static const char counter_pattern[] = "Processes/*/*/" TW_STACKS_COUNTER;
static const char frequency_pattern[] = "CPUs/*/Frequency";

static bool derive_counters(const struct tw_build *build, const void *const *sources,
                            struct tw_error *err)
{
    return tw_peaks_write(build->store, tw_callstack_analysis.state(sources[0]), counter_pattern,
                          build->cancel, err);
}

static bool derive_frequencies(const struct tw_build *build, const void *const *sources,
                               struct tw_error *err)
{
    return tw_peaks_write(build->store, tw_kernel_analysis.state(sources[0]), frequency_pattern,
                          build->cancel, err);
}

static void *open_counters(struct tw_store *store, const void *const *sources, struct tw_error *err)
{
    return tw_peaks_open(store, tw_callstack_analysis.state(sources[0]), err);
}

static void *open_frequencies(struct tw_store *store, const void *const *sources,
                              struct tw_error *err)
{
    return tw_peaks_open(store, tw_kernel_analysis.state(sources[0]), err);
}

static void close_peaks(void *peaks)
{
    tw_peaks_destroy(peaks);
}

const struct tw_analysis_class tw_counter_peaks_analysis = {
    .id = "counter_peaks",
    .version = 1,
    .sources = { &tw_callstack_analysis },
    .derive = derive_counters,
    .open = open_counters,
    .close = close_peaks,
};

const struct tw_analysis_class tw_frequency_peaks_analysis = {
    .id = "frequency_peaks",
    .version = 1,
    .sources = { &tw_kernel_analysis },
    .derive = derive_frequencies,
    .open = open_frequencies,
    .close = close_peaks,
};

static unsigned level_of(const struct tw_state *state, tw_attr attr)
{
    unsigned level = 0;

    for (; attr; attr = tw_state_parent(state, attr))
        level++;
    return level;
}

/* Processes/PROCESS/NAME/Counter shows as PROCESS/NAME. */
static bool label_counter(const struct tw_state *state, tw_attr attr, struct tw_buffer *text)
{
    unsigned level = level_of(state, attr);

    if (level % 2)
        return false;
    tw_buffer_add_str(text, tw_state_name(state, level == 2 ? attr : tw_state_parent(state, attr)));
    return true;
}

/* CPUs/N/Frequency shows as CPU frequency/CPU N. */
static bool label_frequency(const struct tw_state *state, tw_attr attr, struct tw_buffer *text)
{
    unsigned level = level_of(state, attr);

    if (level == 1)
        tw_buffer_add_str(text, TW_STR("CPU frequency"));
    else if (level == 3)
        tw_buffer_printf(text, "CPU %s", tw_state_name(state, tw_state_parent(state, attr)).data);
    return level != 2;
}

static bool has_match(const struct tw_state *state, const char *pattern)
{
    tw_attrs found = { 0 };
    bool has = !tw_state_match(state, TW_ROOT_ATTR, pattern, &found) || found.count;

    free(found.items);
    return has;
}

static bool applies(const void *result)
{
    struct tw_index *index = (struct tw_index *)result;
    struct tw_error err;
    const void *stacks = tw_index_result(index, &tw_callstack_analysis, &err);
    const void *kernel = tw_index_result(index, &tw_kernel_analysis, &err);
    const struct tw_meters *perf = tw_index_result(index, &tw_perf_counters_analysis, &err);

    return (perf && perf->list.count) ||
           (stacks && has_match(tw_callstack_analysis.state(stacks), counter_pattern)) ||
           (kernel && has_match(tw_kernel_analysis.state(kernel), frequency_pattern));
}

struct charts {
    struct tw_state_chart counters, frequencies;
    const struct tw_meters *perf;
    uint32_t perf_id_base;
};

static bool find_charts(const struct tw_view *view, struct charts *charts, struct tw_error *err)
{
    static const struct tw_axis frequency_axis = { "Frequency", "kHz", TW_DATA_NUMBER };
    const struct tw_peaks *counters = tw_index_result(view->index, &tw_counter_peaks_analysis, err);
    const struct tw_peaks *frequencies =
        counters ? tw_index_result(view->index, &tw_frequency_peaks_analysis, err) : NULL;

    charts->perf =
        frequencies ? tw_index_result(view->index, &tw_perf_counters_analysis, err) : NULL;
    if (!charts->perf)
        return false;
    charts->counters =
        (struct tw_state_chart){ counters, 0, label_counter, NULL, tw_stacks_counter_unit };
    charts->frequencies =
        (struct tw_state_chart){ frequencies, (uint32_t)tw_state_attr_count(counters->state),
                                 label_frequency, &frequency_axis };
    charts->perf_id_base =
        charts->frequencies.id_base + (uint32_t)tw_state_attr_count(frequencies->state);
    /* The three do not suit one axis, so only the first that the trace has is shown at first. */
    charts->counters.has_no_defaults = tw_meters_have_amounts(charts->perf);
    charts->frequencies.has_no_defaults = charts->counters.has_no_defaults || counters->attrs.count;
    return true;
}

static bool send_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    struct tw_entry root = tw_root_entry(view);
    struct charts charts;

    if (!find_charts(view, &charts, err))
        return false;
    sink->entry(sink, &root);
    return tw_state_chart_tree(&charts.counters, view, sink, err) &&
           tw_state_chart_tree(&charts.frequencies, view, sink, err) &&
           tw_perf_counters_tree(charts.perf, charts.perf_id_base, view, sink, err);
}

static bool send_series(const struct tw_view *view, const uint32_t *entries, size_t count,
                        const struct tw_sampling *sampling, struct tw_sink *sink,
                        struct tw_error *err)
{
    struct charts charts;

    return find_charts(view, &charts, err) &&
           tw_state_chart_series(&charts.counters, view, entries, count, sampling, sink, err) &&
           tw_state_chart_series(&charts.frequencies, view, entries, count, sampling, sink, err) &&
           tw_perf_counters_series(charts.perf, charts.perf_id_base, view, entries, count, sampling,
                                   sink, err);
}

static const struct tw_output_class counters_output = {
    .id = TW_TRACE_COMPASS "analysis.counters.core.CounterDataProvider",
    .name = "Counters",
    .description = "Each process's counters, each CPU's frequency, and performance counters",
    .type = TW_OUTPUT_TIME_XY,
    .analysis = &tw_counters_analysis,
    .applies = applies,
    .tree = send_tree,
    .series = send_series,
    .y_axis = { "Value", NULL, TW_DATA_NUMBER },
};

const struct tw_analysis_class tw_counters_analysis = {
    .id = "counters",
    .outputs = (const struct tw_output_class *const[]){ &counters_output, NULL },
};
