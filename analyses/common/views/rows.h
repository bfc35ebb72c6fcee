/* For time graphs whose rows are attributes of a state system. */
#pragma once

#include "analyses/engine/output.h"
#include "storage/series/arrows.h"
#include "storage/state/state.h"

/* How an interval that is not null is drawn. `label` is scratch space for the look to point into.
 */
typedef void tw_painter(const void *context, const struct tw_interval *interval,
                        struct tw_look *look, struct tw_buffer *label);

struct tw_row_source {
    const struct tw_state *state;
    tw_attr attr;
    tw_painter *paint;
    const void *context;
    bool has_instants; /* Its states of no length count, so an exhaustive window gets them too. */
};

/* Sends the row of `entry` and its states. */
TW_NODISCARD bool tw_send_row(const struct tw_view *view, uint32_t entry,
                              struct tw_row_source source, struct tw_window window,
                              struct tw_sink *sink, struct tw_error *err);

/* Sends arrows whose ends are entry ids. */
TW_NODISCARD bool tw_send_arrows(const struct tw_arrows *arrows, const char *style,
                                 struct tw_window window, struct tw_sink *sink,
                                 struct tw_error *err);

/* The root entry of a trace. It spans the experiment, as viewers need of the first entry. */
struct tw_entry tw_root_entry(const struct tw_view *view);

/* A range of the trace as a cell of the type TW_DATA_TIME_RANGE. */
struct tw_range_label {
    char text[48];
};

struct tw_range_label tw_view_range_label(const struct tw_view *view, struct tw_range own);

/* A colour that is always the same for one number, and differs between neighbours. */
uint32_t tw_palette_color(uint64_t number);

/* The host that a trace was recorded on; like Trace Compass, its name if it does not say. */
const char *tw_view_host(const struct tw_view *view);
