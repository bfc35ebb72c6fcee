/* The scatter chart: a point for each segment that starts in the range, at its start and duration.
 *
 * When there are many, each series keeps the longest in each cell of a grid: a pixel wide, and a
 * quarter of a doubling high. When there are too many to read, summaries stand in for them with
 * their shortest and longest. Either way every point is a real segment, and no outlier is lost. */
#include "analyses/common/segments/chart.h"
#include "base/map.h"

enum {
    MOST_UNTHINNED = 8192,
    MOST_READ = 1 << 17,
    LEAST_SUMMARIES = 64,
    MOST_COLUMNS_IN_ALL = 1 << 17, /* Over all series, which bounds the answer. */
};

struct point {
    int64_t start_ns, length_ns;
    uint32_t series;
};

struct plot {
    struct tw_segment_chart chart;
    int64_t start_ns, column_ns; /* No grid if `column_ns` is 0. */
    TW_ARRAY(struct point) points;
    struct tw_map cells;
};

static uint64_t band_of(int64_t length_ns)
{
    unsigned dropped = length_ns < 8 ? 0 : 61 - (unsigned)__builtin_clzll(length_ns);

    return 4 * dropped + ((uint64_t)length_ns >> dropped);
}

static bool add_point(struct plot *plot, uint32_t key, int64_t start_ns, int64_t length_ns)
{
    struct point point = { start_ns, length_ns, plot->chart.series_of_key.items[key] };

    if (!point.series--)
        return true;
    if (!plot->column_ns)
        return tw_array_push(&plot->points, point);
    uint64_t column = (uint64_t)((start_ns - plot->start_ns) / plot->column_ns);
    uint64_t row = band_of(length_ns) << 32 | point.series;
    uint32_t place = tw_map_get(&plot->cells, column, row);

    if (!place)
        return tw_array_push(&plot->points, point) &&
               tw_map_put(&plot->cells, column, row, (uint32_t)plot->points.count);
    if (length_ns > plot->points.items[place - 1].length_ns)
        plot->points.items[place - 1] = point;
    return true;
}

static bool plot_segments(struct tw_segment_scan *scan, const struct tw_segment *segments,
                          size_t count, struct tw_error *err)
{
    for (const struct tw_segment *each = segments; each < segments + count; each++) {
        if (!add_point(scan->context, each->key, each->start_ns, each->end_ns - each->start_ns))
            return tw_fail_memory(err);
    }
    return true;
}

static bool plot_summary(void *plot, const struct tw_summary *summary, struct tw_error *err)
{
    for (size_t i = 0; i < summary->sums.keys.count; i++) {
        const struct tw_sum *sum = &summary->sums.sums.items[i];
        uint32_t key = summary->sums.keys.items[i];

        if (!add_point(plot, key, sum->max_start_ns, sum->max_ns) ||
            !add_point(plot, key, sum->min_start_ns, sum->min_ns))
            return tw_fail_memory(err);
    }
    return true;
}

static bool collect(struct plot *plot, struct tw_window window, struct tw_error *err)
{
    const struct tw_segment_source *source = &plot->chart.kinds.source;
    uint64_t count = tw_segment_index_estimate(source->index, window.range);
    size_t columns = TW_MIN(window.samples, MOST_COLUMNS_IN_ALL / plot->chart.kind_of_series.count);
    struct tw_segment_index_scan scan = {
        { window.range, window.range.start_ns, source->view->cancel, plot_segments, plot },
        count > MOST_READ ? plot_summary : NULL,
        count / LEAST_SUMMARIES,
    };

    plot->start_ns = window.range.start_ns;
    if (count > MOST_UNTHINNED)
        plot->column_ns =
            (window.range.end_ns - window.range.start_ns) / (int64_t)TW_MAX(columns, 1) + 1;
    return tw_segment_index_scan(source->index, &scan, err);
}

static int by_series_and_start(const void *left, const void *right)
{
    const struct point *a = left;
    const struct point *b = right;

    if (a->series != b->series)
        return TW_COMPARE(a->series, b->series);
    return a->start_ns != b->start_ns ? TW_COMPARE(a->start_ns, b->start_ns)
                                      : TW_COMPARE(b->length_ns, a->length_ns);
}

static bool send_points(struct plot *plot, struct tw_sink *sink, struct tw_error *err)
{
    int64_t *x = tw_alloc(plot->points.count, sizeof *x, err);
    double *y = x ? tw_alloc(plot->points.count, sizeof *y, err) : NULL;
    bool ok = y;

    tw_array_sort(&plot->points, by_series_and_start);
    for (size_t series = 0, at = 0; ok && series < plot->chart.kind_of_series.count; series++) {
        struct tw_xy_series points = { .kind = TW_SERIES_SCATTER, .x = x, .y = y };

        for (; at < plot->points.count && plot->points.items[at].series == series; at++) {
            x[points.count] = plot->points.items[at].start_ns;
            y[points.count++] = (double)plot->points.items[at].length_ns;
        }
        ok = tw_segment_chart_send(&plot->chart, series, points, sink, err);
    }
    free(x);
    free(y);
    return ok;
}

bool tw_segment_scatter(const struct tw_view *view, const uint32_t *entries, size_t count,
                        const struct tw_sampling *sampling, struct tw_sink *sink,
                        struct tw_error *err)
{
    struct plot plot = { 0 };
    bool ok = tw_segment_chart_open(&plot.chart, view, entries, count, err) &&
              (!plot.chart.kind_of_series.count ||
               (collect(&plot, sampling->window, err) && send_points(&plot, sink, err)));

    tw_segment_chart_free(&plot.chart);
    free(plot.points.items);
    tw_map_free(&plot.cells);
    return ok;
}
