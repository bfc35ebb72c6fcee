/* The time graph of frames. Entry ids are attributes. */
#include "analyses/common/views/rows.h"
#include "analyses/common/views/state_graph.h"
#include "analyses/frames/analysis.h"

enum look { EXPECTED, SMOOTH, APP_JANK, OTHER_JANK, UNFINISHED, LOOKS };

static const struct tw_style styles[LOOKS] = {
    [EXPECTED] = { "Expected frame", "Frames", 0x8fa8c8, 0.6, NULL },
    [SMOOTH] = { "Frame with no jank", "Frames", 0x60b878, 1, NULL },
    [APP_JANK] = { "App deadline missed", "Frames", 0xd85050, 1, NULL },
    [OTHER_JANK] = { "Other jank", "Frames", 0xe0b050, 1, NULL },
    [UNFINISHED] = { "Frame with no end", "Frames", 0xb0b0b0, 0.5, NULL },
};

static void send_styles(struct tw_sink *sink)
{
    for (size_t i = 0; i < TW_ARRAY_LEN(styles); i++)
        sink->style(sink, &styles[i]);
}

static const struct tw_state *state_of(const struct tw_view *view)
{
    return ((const struct tw_frames *)view->result)->state;
}

static bool send_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_entry root = tw_root_entry(view);

    sink->entry(sink, &root);
    return tw_state_graph_tree((struct tw_state_graph){ state_of(view) }, view, sink, err);
}

static void paint(const void *is_actual, const struct tw_interval *frame, struct tw_look *look,
                  struct tw_buffer *label)
{
    const enum look shown = frame->detail.second & TW_FRAME_UNFINISHED ? UNFINISHED
                            : !*(const bool *)is_actual                ? EXPECTED
                            : tw_frame_jank(frame) & TW_JANK_APP       ? APP_JANK
                            : tw_frame_is_janky(frame)                 ? OTHER_JANK
                                                                       : SMOOTH;

    tw_buffer_add_str(label, tw_str_of(tw_label_integer(frame->value.integer).text));
    *look = (struct tw_look){ styles[shown].key, tw_buffer_str(label) };
}

static bool is_entry(const struct tw_state *state, uint32_t entry)
{
    return entry && entry < tw_state_attr_count(state);
}

static bool send_rows(const struct tw_view *view, const uint32_t *entries, size_t count,
                      struct tw_window window, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_state *state = state_of(view);

    for (size_t i = 0; i < count; i++) {
        if (!is_entry(state, entries[i]))
            continue;
        const bool is_actual = tw_state_fact(state, entries[i], TW_FACT_IS_ACTUAL).integer;
        const struct tw_row_source source = { state, entries[i], paint, &is_actual };

        if (!tw_send_row(view, entries[i], source, window, sink, err))
            return false;
    }
    return true;
}

static bool send_tooltip(const struct tw_view *view, struct tw_element element,
                         struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_state *state = state_of(view);
    struct tw_interval frame;
    struct tw_buffer jank = { 0 };

    if (element.type != TW_ELEMENT_STATE || !is_entry(state, element.entry))
        return true;
    if (!tw_state_at(state, element.entry, element.ts_ns, &frame, err))
        return false;
    if (frame.value.type)
        tw_sink_detail(sink, "Token", tw_label_integer(frame.value.integer).text);
    if (!frame.value.type || !tw_state_fact(state, element.entry, TW_FACT_IS_ACTUAL).integer)
        return true;
    tw_frame_add_jank(&frame, &jank);
    sink->detail(sink, TW_STR("Jank"), tw_buffer_str(&jank));
    tw_sink_detail(sink, "Presented", tw_frame_present_name(&frame));
    if (tw_frame_overrun_ns(&frame))
        tw_sink_detail(sink, "Overrun",
                       tw_label_duration((double)tw_frame_overrun_ns(&frame)).text);
    bool ok = tw_buffer_check(&jank, err);

    tw_buffer_free(&jank);
    return ok;
}

const struct tw_output_class tw_frames_output = {
    .id = "tracewell.frames",
    .name = "Frames",
    .description = "Each layer's expected and actual frames, coloured by their jank",
    .type = TW_OUTPUT_TIME_GRAPH,
    .analysis = &tw_frames_analysis,
    .applies = tw_frames_apply,
    .tree = send_tree,
    .rows = send_rows,
    .styles = send_styles,
    .tooltip = send_tooltip,
};
