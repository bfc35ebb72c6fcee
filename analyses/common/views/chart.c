#include "analyses/common/views/chart.h"

bool tw_chart_begin(struct tw_chart *chart, const struct tw_sampling *sampling,
                    struct tw_error *err)
{
    const int64_t *instants = sampling->instants;

    *chart = (struct tw_chart){ .count = sampling->count };
    chart->edges = tw_alloc(chart->count + 1, sizeof *chart->edges, err);
    chart->y = tw_alloc(chart->count, sizeof *chart->y, err);
    if (!chart->edges || !chart->y)
        return false;
    int64_t step_ns = chart->count > 1 ? instants[1] - instants[0] : 0;

    chart->edges[0] = instants[0] - TW_MIN(TW_MAX(step_ns, 1), TW_TIME_MAX);
    memcpy(chart->edges + 1, instants, chart->count * sizeof *instants);
    return true;
}

void tw_chart_free(struct tw_chart *chart)
{
    free(chart->edges);
    free(chart->y);
    tw_buffer_free(&chart->name);
}

bool tw_chart_send(struct tw_chart *chart, uint32_t entry, struct tw_sink *sink,
                   struct tw_error *err)
{
    if (!tw_buffer_check(&chart->name, err))
        return false;
    sink->series(sink, &(struct tw_xy_series){ .entry = entry,
                                               .name = tw_buffer_str(&chart->name),
                                               .count = chart->count,
                                               .y = chart->y,
                                               .y_axis = chart->y_axis });
    memset(chart->y, 0, chart->count * sizeof *chart->y);
    tw_buffer_clear(&chart->name);
    return true;
}
