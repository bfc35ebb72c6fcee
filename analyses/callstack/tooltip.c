#include "analyses/callstack/tooltip.h"

#include "analyses/callstack/stacks.h"
#include "analyses/engine/engine.h"
#include "analyses/engine/rows.h"
#include "base/fields.h"
#include "base/units.h"

enum { MAX_FIELDS = 64, MAX_VALUE_BYTES = 2048 };

struct tooltip {
    const struct tw_view *view;
    const struct tw_stacks *stacks;
    struct tw_sink *sink;
    struct tw_buffer text;
};

static void send_value(struct tooltip *tooltip, const char *key, struct tw_value value)
{
    tw_buffer_clear(&tooltip->text);
    tw_state_format(tooltip->stacks->state, value, &tooltip->text);
    if (value.type)
        tooltip->sink->detail(tooltip->sink, tw_str_of(key), tw_buffer_str(&tooltip->text));
}

static void send_device(struct tw_sink *sink, const struct tw_event *event)
{
    bool is_call = event->kind == TW_EVENT_CALL_BEGIN || event->kind == TW_EVENT_CALL_COMPLETE;
    bool on_gpu = is_call && event->variant & TW_CALL_ON_GPU;

    if (!on_gpu && event->cpu == TW_NO_CPU)
        return;
    tw_sink_detail(sink, "Device type", on_gpu ? "GPU" : "CPU");
    tw_sink_detail(sink, "Device ID", tw_label_integer(on_gpu ? event->call.gpu : event->cpu).text);
}

/* What the tooltip has already said in its own words. */
static bool repeats_the_call(struct tw_str field)
{
    static const char *const said[] = { "buf", "ph", "name", "dur", "pid", "tid" };

    for (size_t i = 0; i < TW_ARRAY_LEN(said); i++) {
        if (tw_str_equal(field, tw_str_of(said[i])))
            return true;
    }
    return false;
}

static void send_fields(struct tooltip *tooltip, const struct tw_batch *batch,
                        const struct tw_event *event)
{
    struct tw_fields fields = tw_fields_of(batch, event);
    struct tw_field field;

    for (size_t sent = 0; sent < MAX_FIELDS && tw_fields_next(&fields, &field);) {
        if (repeats_the_call(field.name))
            continue;
        tw_buffer_clear(&tooltip->text);
        tw_field_format(&field, &tooltip->text);
        if (tooltip->text.size > MAX_VALUE_BYTES) {
            tooltip->text.size = MAX_VALUE_BYTES;
            tw_buffer_add_str(&tooltip->text, TW_STR("…"));
        }
        tooltip->sink->detail(tooltip->sink, field.name, tw_buffer_str(&tooltip->text));
        sent++;
    }
}

static bool send_frame(struct tooltip *tooltip, const struct tw_stack *stack,
                       const struct tw_interval *frame, struct tw_error *err)
{
    struct tw_event_cursor cursor = tw_index_cursor(tooltip->view->index);
    const struct tw_event *event;

    send_value(tooltip, "Symbol", frame->value);
    send_value(tooltip, "TID", tw_stacks_id(tooltip->stacks, stack->thread));
    send_value(tooltip, "PID", tw_stacks_id(tooltip->stacks, stack->process));
    tw_sink_detail(tooltip->sink, "Host", tw_view_host(tooltip->view));
    bool ok = tw_events_find(&cursor, frame->start_ns, frame->detail.first, &event, err);

    if (ok && event) {
        send_device(tooltip->sink, event);
        send_fields(tooltip, &cursor.batch, event);
    }
    tw_event_cursor_free(&cursor);
    return ok;
}

static bool send_call(struct tooltip *tooltip, const struct tw_stack *stack,
                      struct tw_element element, struct tw_error *err)
{
    struct tw_interval call;

    if (!tw_state_at(tooltip->stacks->state, element.entry, element.ts_ns, &call, err))
        return false;
    if (!call.value.type)
        return true;
    if (call.detail.second & TW_FRAME_UNFINISHED)
        tw_sink_detail(tooltip->sink, "Unfinished", "the trace has no end for this call");
    if (call.detail.second & TW_FRAME_OVERLAPS)
        tw_sink_detail(tooltip->sink, "Overlaps",
                       "this call outlasts one that was open when it began");
    return send_frame(tooltip, stack, &call, err);
}

static bool send_instant(struct tooltip *tooltip, const struct tw_stack *stack, int64_t ts_ns,
                         struct tw_error *err)
{
    tw_interval_list found = { 0 };
    bool ok = tw_state_starts(tooltip->stacks->state, stack->instants,
                              (struct tw_range){ ts_ns, ts_ns }, 1, &found, err) &&
              (!found.count || send_frame(tooltip, stack, &found.items[0], err));

    free(found.items);
    return ok;
}

static bool send_counter(struct tooltip *tooltip, const struct tw_stack *stack, int64_t ts_ns,
                         struct tw_error *err)
{
    struct tw_interval interval;

    if (!tw_state_at(tooltip->stacks->state, stack->counter, ts_ns, &interval, err))
        return false;
    send_value(tooltip, "Value", interval.value);
    return true;
}

bool tw_flame_chart_tooltip(const struct tw_view *view, struct tw_element element,
                            struct tw_sink *sink, struct tw_error *err)
{
    struct tooltip tooltip = { .view = view, .stacks = view->result, .sink = sink };
    const struct tw_stack *stack = tw_stacks_owner(tooltip.stacks, element.entry);
    bool on_track = stack && element.entry == stack->thread;
    bool ok = true;

    if (element.type == TW_ELEMENT_STATE && stack &&
        tw_stacks_is_frame(tooltip.stacks, element.entry))
        ok = send_call(&tooltip, stack, element, err);
    else if (element.type == TW_ELEMENT_STATE && on_track && stack->counter)
        ok = send_counter(&tooltip, stack, element.ts_ns, err);
    else if (element.type == TW_ELEMENT_MARK && on_track && stack->instants)
        ok = send_instant(&tooltip, stack, element.ts_ns, err);
    ok = ok && tw_buffer_check(&tooltip.text, err);
    tw_buffer_free(&tooltip.text);
    return ok;
}
