/* The density: how many of the segments that touch the range fall in each of a row of equal bars,
 * from 0 to the experiment's longest duration. Summaries know durations only to a step, so a bar is
 * widened to whole steps, and the counts stay exact. */
#include "analyses/common/segments/chart.h"
#include "analyses/workspace/outputs.h"

enum {
    MOST_WIDENED_BARS = TW_DURATION_STEPS / 4, /* Narrower bars would be widened by too much. */
    MOST_BARS_IN_ALL = 1 << 23,
};

struct density {
    struct tw_segment_chart chart;
    size_t bar_count;
    int64_t bar_ns;
    unsigned step_bits;
    double *counts; /* By series, and then by bar. */
};

static void add(struct density *density, uint32_t key, int64_t length_ns, double count)
{
    uint32_t series = density->chart.series_of_key.items[key];

    if (series)
        density->counts[(series - 1) * density->bar_count +
                        TW_MIN((size_t)(length_ns / density->bar_ns), density->bar_count - 1)] +=
            count;
}

static bool count_segments(struct tw_segment_scan *scan, const struct tw_segment *segments,
                           size_t count, struct tw_error *err)
{
    (void)err;
    for (size_t i = 0; i < count; i++)
        add(scan->context, segments[i].key, segments[i].end_ns - segments[i].start_ns, 1);
    return true;
}

static bool count_summary(void *context, const struct tw_summary *summary, struct tw_error *err)
{
    struct density *density = context;

    (void)err;
    for (size_t i = 0; i < summary->sums.keys.count; i++)
        add(density, summary->sums.keys.items[i], 0, (double)summary->sums.sums.items[i].count);
    for (size_t i = 0; i < summary->durations.count; i++) {
        const struct tw_duration_count *longer = &summary->durations.items[i];

        add(density, longer->key, 0, -(double)longer->count);
        add(density, longer->key, (int64_t)longer->step << density->step_bits,
            (double)longer->count);
    }
    return true;
}

/* Over all traces, because viewers take the bars of the first series for those of all. */
static bool find_longest(const struct tw_view *view, int64_t *longest_ns, struct tw_error *err)
{
    const struct tw_segment_class *class = view->output->context;
    const struct tw_output output = { view->output, view->config };

    *longest_ns = 0;
    for (size_t i = 0; i < view->experiment->trace_count; i++) {
        const struct tw_trace *trace = &view->experiment->traces[i];
        struct tw_view other;

        if (!tw_output_covers(&output, trace))
            continue;
        if (!tw_output_view(&output, view->experiment, trace, &other, err))
            return false;
        *longest_ns = TW_MAX(*longest_ns, class->segment_index(other.result)->lists.longest_ns);
    }
    return true;
}

static bool count_bars(struct density *density, struct tw_window window, struct tw_error *err)
{
    const struct tw_segment_source *source = &density->chart.kinds.source;
    size_t cell_count = density->chart.kind_of_series.count * window.samples;
    bool is_widened = window.samples <= MOST_WIDENED_BARS;
    struct tw_segment_index_scan scan = {
        { window.range, INT64_MIN, source->view->cancel, count_segments, density },
        is_widened ? count_summary : NULL,
        UINT64_MAX,
    };
    int64_t longest_ns;

    if (cell_count > MOST_BARS_IN_ALL)
        return tw_fail(err, TW_ERR_INVALID, "a chart may have %d bars: ask for fewer series",
                       MOST_BARS_IN_ALL);
    if (!find_longest(source->view, &longest_ns, err))
        return false;
    int64_t step_ns = is_widened ? INT64_C(1) << tw_duration_step_bits(longest_ns) : 1;

    density->bar_count = window.samples;
    density->bar_ns = tw_add_saturating(longest_ns / step_ns / window.samples * step_ns, step_ns);
    density->step_bits = tw_duration_step_bits(source->index->lists.longest_ns);
    density->counts = tw_alloc(cell_count, sizeof *density->counts, err);
    return density->counts && tw_segment_index_scan(source->index, &scan, err);
}

static bool send_bars(struct density *density, struct tw_sink *sink, struct tw_error *err)
{
    struct tw_range *ranges = tw_alloc(density->bar_count, sizeof *ranges, err);
    struct tw_xy_series bars = { .kind = TW_SERIES_BAR,
                                 .count = density->bar_count,
                                 .x_ranges = ranges };
    bool ok = ranges;

    for (size_t i = 0; ok && i < bars.count; i++) {
        ranges[i].start_ns = i ? tw_add_saturating(ranges[i - 1].end_ns, 1) : 0;
        ranges[i].end_ns = tw_add_saturating(ranges[i].start_ns, density->bar_ns - 1);
    }
    for (size_t series = 0; ok && series < density->chart.kind_of_series.count; series++) {
        bars.y = density->counts + series * bars.count;
        ok = tw_segment_chart_send(&density->chart, series, bars, sink, err);
    }
    free(ranges);
    return ok;
}

bool tw_segment_density(const struct tw_view *view, const uint32_t *entries, size_t count,
                        const struct tw_sampling *sampling, struct tw_sink *sink,
                        struct tw_error *err)
{
    struct density density = { 0 };
    bool ok = tw_segment_chart_open(&density.chart, view, entries, count, err) &&
              (!density.chart.kind_of_series.count ||
               (count_bars(&density, sampling->window, err) && send_bars(&density, sink, err)));

    tw_segment_chart_free(&density.chart);
    free(density.counts);
    return ok;
}
