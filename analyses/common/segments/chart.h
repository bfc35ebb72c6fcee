/* What the scatter chart and the density share. An entry's id is its kind plus one. */
#pragma once

#include "analyses/common/segments/kinds.h"

/* The series that a request asks for. Zeroed, it can be freed. */
struct tw_segment_chart {
    struct tw_segment_kinds kinds;
    TW_ARRAY(uint32_t) kind_of_series;
    TW_ARRAY(uint32_t) series_of_key; /* Plus one; 0 if it is not asked for. */
    struct tw_buffer name;
};

TW_NODISCARD bool tw_segment_chart_open(struct tw_segment_chart *chart, const struct tw_view *view,
                                        const uint32_t *entries, size_t count,
                                        struct tw_error *err);
void tw_segment_chart_free(struct tw_segment_chart *chart);

/* Sends `points` as the series of this number, with its entry and name. */
TW_NODISCARD bool tw_segment_chart_send(struct tw_segment_chart *chart, size_t series,
                                        struct tw_xy_series points, struct tw_sink *sink,
                                        struct tw_error *err);
