/* The chart and the table of memory usage, for an analysis whose result starts with a struct
 * tw_usage. */
#pragma once

#include "analyses/common/memory/usage.h"
#include "analyses/common/tables/columns.h"

/* The `context` of the output. */
struct tw_usage_chart {
    bool always_has_total; /* If not, only when the root is asked for. */
};

#define TW_USAGE_CHART_MEMBERS                                                                     \
    .name = "Memory Usage", .type = TW_OUTPUT_TIME_XY, .columns = tw_usage_columns,                \
    .applies = tw_usage_applies, .tree = tw_usage_tree, .series = tw_usage_series,                 \
    .y_axis = { "Memory", "B", TW_DATA_BINARY_NUMBER }

extern const struct tw_column tw_usage_columns[];

bool tw_usage_applies(const void *result);
bool tw_usage_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err);
bool tw_usage_series(const struct tw_view *view, const uint32_t *entries, size_t count,
                     const struct tw_sampling *sampling, struct tw_sink *sink,
                     struct tw_error *err);

/* The `list` of a table with a track for each thread, for tw_sql_interval_reader. */
TW_NODISCARD bool tw_sql_list_usage(struct tw_sql_trace *trace,
                                    const struct tw_analysis_class *analysis, tw_sql_tracks *tracks,
                                    struct tw_error *err);
