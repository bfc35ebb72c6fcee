/* For line charts whose points each sum up a stretch of time. */
#pragma once

#include "analyses/engine/output.h"

struct tw_chart {
    size_t count;
    /* Point i covers the time after edge i, up to and including edge i + 1. The first reaches back
     * as far as the second does. */
    int64_t *edges;
    double *y; /* Zeros, until they are filled in. */
    struct tw_buffer name;
    const struct tw_axis *y_axis; /* NULL for the output's own. */
};

/* Free it whatever the result. */
TW_NODISCARD bool tw_chart_begin(struct tw_chart *chart, const struct tw_sampling *sampling,
                                 struct tw_error *err);
void tw_chart_free(struct tw_chart *chart);

/* Sends `y` under `name` as the series of `entry`, and clears both for the next. */
TW_NODISCARD bool tw_chart_send(struct tw_chart *chart, uint32_t entry, struct tw_sink *sink,
                                struct tw_error *err);
