/* Editors draw a GANTT_CHART on an axis as long as the experiment, whatever the chart weighs. So
 * for them a heavier one is shrunk to that length, and one that is not of time is stretched to it.
 */
#pragma once

#include "analyses/engine/output.h"

/* Added to the ids of a fitted chart, since a request for states says no more than its ids. */
enum { TW_FITTED_IDS = 1 << 30 };

/* From weights to the axis. Zeroed, it changes nothing. */
struct tw_fit {
    int64_t weight, axis_ns;
};

/* What the trees of a chart say of its width. Start with it zeroed. */
struct tw_chart_width {
    struct tw_sink sink;
    int64_t weight;
    bool is_other_unit;
};

/* Takes in one trace's tree, as it is with no parameters. */
TW_NODISCARD bool tw_chart_width_add(struct tw_chart_width *width, const struct tw_view *view,
                                     struct tw_error *err);

struct tw_fit tw_fit_chart(const struct tw_chart_width *width, struct tw_range span);

/* They round so that any point of a box on the axis leads back into that box. */
int64_t tw_fit_to_axis(struct tw_fit fit, int64_t weight);
int64_t tw_fit_to_weight(struct tw_fit fit, int64_t at_ns);
