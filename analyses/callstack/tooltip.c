#include "analyses/callstack/tooltip.h"

#include "analyses/callstack/details.h"
#include "analyses/callstack/kernel_rows.h"
#include "analyses/common/views/rows.h"
#include "analyses/engine/engine.h"
#include "analyses/kernel/split.h"
#include "base/text/units.h"

struct tooltip {
    const struct tw_view *view;
    const struct tw_stacks *stacks;
    const struct tw_symbols *symbols;
    struct tw_kernel_rows kernel;
    struct tw_details details;
    struct tw_event_cursor *cursor;
    struct tw_buffer text;
};

static void send_text(struct tooltip *tooltip, const char *key, const char *text)
{
    tw_details_add(&tooltip->details, tw_str_of(key), tw_str_of(text));
}

static void send_value(struct tooltip *tooltip, const char *key, struct tw_value value)
{
    tw_buffer_clear(&tooltip->text);
    tw_state_format(tooltip->stacks->state, value, &tooltip->text);
    if (value.type)
        tw_details_add(&tooltip->details, tw_str_of(key), tw_buffer_str(&tooltip->text));
}

static void send_symbol(struct tooltip *tooltip, struct tw_value value)
{
    const struct tw_stacks *stacks = tooltip->stacks;
    struct tw_details *details = &tooltip->details;
    struct tw_str shown = tw_stacks_call_name(stacks, tooltip->symbols, value, &tooltip->text);
    uint64_t address;
    uint32_t number;

    tw_details_add(details, TW_STR("Symbol"), shown);
    if (value.type != TW_VALUE_STRING)
        return;
    struct tw_str recorded = tw_names_text(tw_state_names(stacks->state), value.string);

    if (tw_mappings_locate(&stacks->mappings, recorded, &address, &number)) {
        tw_details_add(details, TW_STR("Address"), tw_str_take_until(&recorded, '#'));
        if (number)
            tw_details_add(details, TW_STR("Binary"),
                           tw_names_text(&stacks->mappings.names,
                                         tw_mapping_at(&stacks->mappings, number)->path));
    } else if (!tw_str_equal(shown, recorded)) {
        tw_details_add(details, TW_STR("Mangled name"), recorded);
    }
    if (tooltip->symbols->problems.size)
        tw_details_add(details, TW_STR("Symbol warning"), tw_str_trim(tooltip->symbols->problems));
}

static void send_device(struct tooltip *tooltip, const struct tw_event *event)
{
    bool is_call = event->kind == TW_EVENT_CALL_BEGIN || event->kind == TW_EVENT_CALL_COMPLETE;
    bool on_gpu = is_call && event->variant & TW_CALL_ON_GPU;

    if (!on_gpu && event->cpu == TW_NO_CPU)
        return;
    send_text(tooltip, "Device type", on_gpu ? "GPU" : "CPU");
    send_text(tooltip, "Device ID", tw_label_integer(on_gpu ? event->call.gpu : event->cpu).text);
}

/* What the tooltip has already said in its own words. */
static bool repeats_the_call(const struct tw_event *event, struct tw_str field)
{
    static const char *const said[] = { "ph", "name", "ts", "dur", "dur_ns", "pid", "tid" };

    if (tw_str_equal(field, TW_STR("buf"))) /* The text of a marker. */
        return !(event->flags & TW_EVENT_LOCAL_TID);
    if (tw_str_equal(field, TW_STR("addr")))
        return !event->slot.name[0];
    for (size_t i = 0; i < TW_ARRAY_LEN(said); i++) {
        if (tw_str_equal(field, tw_str_of(said[i])))
            return true;
    }
    return false;
}

static void send_fields(struct tooltip *tooltip, const struct tw_event *event)
{
    struct tw_fields fields = tw_fields_of(&tooltip->cursor->batch, event);
    struct tw_field field;

    while (tw_fields_next(&fields, &field)) {
        if (!repeats_the_call(event, field.name))
            tw_details_add_field(&tooltip->details, &field);
    }
}

static void send_identity(struct tooltip *tooltip, const struct tw_stack *stack,
                          const struct tw_interval *frame)
{
    send_symbol(tooltip, frame->value);
    send_value(tooltip, "TID", tw_stacks_id(tooltip->stacks, stack->thread));
    send_value(tooltip, "PID", tw_stacks_id(tooltip->stacks, stack->process));
    send_text(tooltip, "Host", tw_view_host(tooltip->view));
}

static bool send_events(struct tooltip *tooltip, const struct tw_interval *frame,
                        struct tw_error *err)
{
    const struct tw_event *event;

    if (!tw_events_find(tooltip->cursor, frame->start_ns, frame->detail.first, &event, err))
        return false;
    if (!event)
        return true;
    send_device(tooltip, event);
    send_fields(tooltip, event);
    if (!tw_has_end_event(frame, event))
        return true;
    if (!tw_events_find(tooltip->cursor, frame->end_ns, tw_end_ordinal(frame), &event, err))
        return false;
    tooltip->details.repeat_note = " (at the end)";
    if (event)
        send_fields(tooltip, event);
    return true;
}

static bool send_split(struct tooltip *tooltip, const struct tw_stack *stack,
                       const struct tw_interval *call, struct tw_error *err)
{
    static const char *const keys[TW_ACTIVITY_COUNT] = { [TW_RUNNING] = "Running",
                                                         [TW_RUNNABLE] = "Runnable",
                                                         [TW_BLOCKED] = "Blocked",
                                                         [TW_ACTIVITY_UNKNOWN] = "State unknown" };
    struct tw_kernel_thread thread;
    struct tw_time_split split;

    if (!tw_kernel_rows_prepare(&tooltip->kernel, err))
        return false;
    if (!tw_kernel_thread_find(&tooltip->kernel, stack, &thread))
        return true;
    struct tw_range range = tw_clock_convert_range(
        &thread.source->clocks, (struct tw_range){ call->start_ns, call->end_ns });

    if (!tw_split_time(thread.source->view.result, thread.number, range, tooltip->view->cancel,
                       &split, err))
        return false;
    for (enum tw_activity activity = 0; activity < TW_ACTIVITY_COUNT; activity++) {
        if (activity != TW_ACTIVITY_UNKNOWN || split.ns[activity])
            send_text(tooltip, keys[activity], tw_label_duration((double)split.ns[activity]).text);
    }
    return true;
}

static bool send_call(struct tooltip *tooltip, const struct tw_stack *stack,
                      struct tw_element element, struct tw_error *err)
{
    struct tw_interval call;

    if (!tw_state_at(tooltip->stacks->state, element.entry, element.ts_ns, &call, err))
        return false;
    if (!call.value.type)
        return true;
    send_identity(tooltip, stack, &call);
    if (call.detail.second & TW_FRAME_UNFINISHED)
        send_text(tooltip, "Unfinished", "the trace has no end for this call");
    if (call.detail.second & TW_FRAME_OVERLAPS)
        send_text(tooltip, "Overlaps", "this call outlasts one that was open when it began");
    tw_attr rows = tw_state_parent(tooltip->stacks->state, element.entry);

    if (rows == stack->sampled) {
        send_text(tooltip, "Inferred", "from samples; it may stand for several calls");
        return true;
    }
    if (rows == stack->labels)
        send_text(tooltip, "Label", "it names or sums up other calls, and is in no total");
    return (rows != stack->calls || send_split(tooltip, stack, &call, err)) &&
           send_events(tooltip, &call, err);
}

static bool send_instant(struct tooltip *tooltip, const struct tw_stack *stack, int64_t ts_ns,
                         struct tw_error *err)
{
    tw_interval_list found = { 0 };
    bool ok = tw_state_starts(tooltip->stacks->state, stack->instants,
                              (struct tw_range){ ts_ns, ts_ns }, 1, &found, err);

    if (ok && found.count) {
        send_identity(tooltip, stack, &found.items[0]);
        ok = send_events(tooltip, &found.items[0], err);
    }
    free(found.items);
    return ok;
}

static bool send_counter(struct tooltip *tooltip, const struct tw_stack *stack, int64_t ts_ns,
                         struct tw_error *err)
{
    struct tw_interval interval;

    if (!tw_state_at(tooltip->stacks->state, stack->counter, ts_ns, &interval, err))
        return false;
    struct tw_str unit = tw_stacks_counter_unit(tooltip->stacks->state, stack->counter);

    send_value(tooltip, "Value", interval.value);
    if (interval.value.type && unit.size)
        tw_details_add(&tooltip->details, TW_STR("Unit"), unit);
    return true;
}

static bool send_element(struct tooltip *tooltip, struct tw_element element, struct tw_error *err)
{
    const struct tw_stack *stack = tw_stacks_owner(tooltip->stacks, element.entry);
    bool on_track = stack && element.entry == stack->thread;

    if (element.type == TW_ELEMENT_MARK && on_track && stack->instants)
        return send_instant(tooltip, stack, element.ts_ns, err);
    if (element.type != TW_ELEMENT_STATE)
        return true;
    if (stack && tw_stacks_is_frame(tooltip->stacks, element.entry))
        return send_call(tooltip, stack, element, err);
    if (on_track && stack->counter)
        return send_counter(tooltip, stack, element.ts_ns, err);
    stack = tw_kernel_row_stack(tooltip->stacks, element.entry);
    return !stack || (tw_kernel_rows_prepare(&tooltip->kernel, err) &&
                      tw_kernel_row_describe(&tooltip->kernel, stack, element.ts_ns,
                                             tooltip->details.sink, err));
}

bool tw_flame_chart_tooltip(const struct tw_view *view, struct tw_element element,
                            struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_stacks *stacks = view->result;
    struct tooltip tooltip = { .view = view,
                               .stacks = stacks,
                               .symbols = tw_view_symbols(view, stacks->symbols, err),
                               .kernel = { .view = view, .stacks = stacks },
                               .details = { sink, " (argument)" },
                               .cursor = element.events };
    bool ok = tooltip.symbols && send_element(&tooltip, element, err) &&
              tw_buffer_check(&tooltip.text, err);

    ok &= tw_details_finish(&tooltip.details, err);
    tw_kernel_rows_free(&tooltip.kernel);
    tw_symbols_release(tooltip.symbols);
    tw_buffer_free(&tooltip.text);
    return ok;
}
