/* A chart of meters of bytes, in bytes a second. Its tree has an entry for each group, and under
 * that its meters, which must be neighbours in the list. */
#pragma once

#include "analyses/common/meters/meters.h"
#include "analyses/common/views/chart.h"

/* The `context` of the output, whose analysis's result starts with a struct tw_meters. */
struct tw_rate_chart {
    /* Optional. Amends the bytes of a meter's points, which are in `chart->y`. */
    bool (*amend)(const struct tw_view *view, size_t meter, struct tw_chart *chart,
                  struct tw_error *err);
};

#define TW_RATE_CHART_MEMBERS                                                                      \
    .type = TW_OUTPUT_TIME_XY, .applies = tw_rates_apply, .tree = tw_rates_tree,                   \
    .series = tw_rates_series, .y_axis = { "Throughput", "B/s", TW_DATA_BINARY_NUMBER }

bool tw_rates_apply(const void *result);
bool tw_rates_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err);
bool tw_rates_series(const struct tw_view *view, const uint32_t *entries, size_t count,
                     const struct tw_sampling *sampling, struct tw_sink *sink,
                     struct tw_error *err);
