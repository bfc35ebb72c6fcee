/* A line chart of the numeric attributes of any state system.
 *
 * A point shows the value that its attribute was given since the point before, or else the value
 * that still holds. Of several values it shows the lowest or the highest, whichever is further from
 * where the attribute came from, so that no zoom hides a spike. */
#pragma once

#include "analyses/common/views/chart.h"
#include "storage/summaries/peaks.h"

struct tw_state_chart {
    const struct tw_peaks *peaks;
    uint32_t id_base; /* An attribute's entry id is its number plus this. */
    /* Appends the label of a numeric attribute or of one above it, or returns false to leave that
     * level out of the tree. If NULL, labels are the attributes' names. */
    bool (*label)(const struct tw_state *state, tw_attr attr, struct tw_buffer *text);
    const struct tw_axis *y_axis; /* NULL for the output's own. */
    /* Optional. An attribute's unit, ending in a NUL, in place of that of the axis; or empty. */
    struct tw_str (*unit)(const struct tw_state *state, tw_attr attr);
    bool has_no_defaults; /* If not set, a few series of one unit are shown from the start. */
};

/* Sends the entries that go under the trace's root, but not that root. */
TW_NODISCARD bool tw_state_chart_tree(const struct tw_state_chart *source,
                                      const struct tw_view *view, struct tw_sink *sink,
                                      struct tw_error *err);

/* Passes over the entries that are not its own. */
TW_NODISCARD bool tw_state_chart_series(const struct tw_state_chart *source,
                                        const struct tw_view *view, const uint32_t *entries,
                                        size_t count, const struct tw_sampling *sampling,
                                        struct tw_sink *sink, struct tw_error *err);

/* Fills in the points of one attribute, by the rule above. */
TW_NODISCARD bool tw_chart_sample_peaks(struct tw_chart *chart, const struct tw_peaks *peaks,
                                        const struct tw_numeric_attr *numeric,
                                        struct tw_error *err);
