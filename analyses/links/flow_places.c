/* An event that a call carries knows only when that call's event came, not in which row it is. So
 * the rows that can have it are read over the time of all the events, and each frame is looked up.
 */
#include "analyses/links/flow_places.h"

/* The time in which a thread's frames carry events. Thread 0 stands for all tracks. */
struct stretch {
    tw_thread_number thread;
    struct tw_range range;
};

struct placer {
    const struct tw_recorded_stacks *recorded;
    struct tw_call_finder *finder;
    const struct tw_flow_event *events;
    struct tw_link_place *places;
    struct tw_map carriers; /* By carrier_key(): the first event that it carries, plus one. */
    TW_ARRAY(struct stretch) stretches;
    struct tw_map stretch_numbers; /* By thread, plus one. */
    tw_thread_number thread;       /* Of the rows being read. */
    bool reads_instants;
};

static uint64_t carrier_key(tw_thread_number thread, uint32_t ordinal, bool is_end)
{
    return (uint64_t)thread << 33 | (uint64_t)is_end << 32 | ordinal;
}

static tw_thread_number carrier_thread(const struct tw_flow_event *event)
{
    return event->bits & TW_FLOW_ON_TRACK ? 0 : event->thread;
}

static uint64_t key_of(const struct tw_flow_event *event)
{
    return carrier_key(carrier_thread(event), event->carrier, event->bits & TW_FLOW_BY_END);
}

static struct tw_link_place place_in(const struct tw_found_call *call, tw_thread_number thread,
                                     int64_t ts_ns)
{
    return (struct tw_link_place){ ts_ns, thread, call->row, call->frame.value.string,
                                   (uint64_t)call->id };
}

/* False if memory ran out. */
static bool await_carrier(struct placer *placer, size_t number)
{
    const struct tw_flow_event *event = &placer->events[number];
    tw_thread_number thread = carrier_thread(event);
    uint32_t stretch = tw_map_get(&placer->stretch_numbers, thread, 0);

    if (stretch)
        placer->stretches.items[stretch - 1].range.end_ns = event->ts_ns;
    else if (!tw_array_push(&placer->stretches,
                            (struct stretch){ thread, { event->ts_ns, event->ts_ns } }) ||
             !tw_map_put(&placer->stretch_numbers, thread, 0, (uint32_t)placer->stretches.count))
        return false;
    return tw_map_get(&placer->carriers, (uint64_t)event->ts_ns, key_of(event)) ||
           tw_map_put(&placer->carriers, (uint64_t)event->ts_ns, key_of(event),
                      (uint32_t)number + 1);
}

static void offer(struct placer *placer, const struct tw_found_call *call, int64_t ts_ns,
                  uint64_t key)
{
    uint32_t number = tw_map_get(&placer->carriers, (uint64_t)ts_ns, key);

    if (!number)
        return;
    placer->places[number - 1] = place_in(call, placer->thread, ts_ns);
    if (placer->reads_instants)
        placer->places[number - 1].item = TW_NO_CALL;
}

static void offer_both_ends(void *context, const struct tw_found_call *call)
{
    struct placer *placer = context;
    const struct tw_interval *frame = &call->frame;

    offer(placer, call, frame->start_ns, carrier_key(placer->thread, frame->detail.first, false));
    if (!placer->reads_instants && !(frame->detail.second & TW_FRAME_UNFINISHED))
        offer(placer, call, frame->end_ns,
              carrier_key(placer->thread, tw_end_ordinal(frame), true));
}

static void read_stack(struct placer *placer, const struct tw_stack *stack, struct tw_range range)
{
    const struct tw_state *state = placer->recorded->state;
    const tw_attr parents[] = { stack->labels, stack->calls, stack->async };

    placer->reads_instants = false;
    for (size_t i = 0; i < TW_ARRAY_LEN(parents); i++) {
        for (tw_attr row = parents[i] ? tw_state_first_child(state, parents[i]) : 0; row;
             row = tw_state_next_sibling(state, row))
            tw_calls_visit(placer->finder, row, range, offer_both_ends, placer);
    }
    placer->reads_instants = true;
    tw_calls_visit(placer->finder, stack->instants, range, offer_both_ends, placer);
}

static void read_stretch(struct placer *placer, const struct stretch *stretch)
{
    const struct tw_stacks *stacks = &placer->recorded->stacks;
    const struct tw_stack *own = tw_stack_of_thread(placer->recorded, stretch->thread);

    placer->thread = stretch->thread;
    if (own)
        read_stack(placer, own, stretch->range);
    for (size_t i = 0; !stretch->thread && i < stacks->stacks.count; i++) {
        if (!tw_thread_of_stack(stacks, &stacks->stacks.items[i]))
            read_stack(placer, &stacks->stacks.items[i], stretch->range);
    }
}

/* Times alone decide, unless the event of a call's end shows on which side of it this one came. */
static struct tw_found_call enclosing_call(struct tw_call_finder *finder,
                                           const struct tw_stack *stack,
                                           const struct tw_flow_event *event)
{
    struct tw_found_call call = tw_call_at(finder, stack, event->ts_ns);

    if (call.row && call.frame.start_ns == event->ts_ns &&
        call.frame.detail.first > event->ordinal) {
        struct tw_found_call earlier = tw_call_at(finder, stack, event->ts_ns - 1);

        if (earlier.row && earlier.frame.end_ns == event->ts_ns &&
            tw_end_ordinal(&earlier.frame) > event->ordinal)
            return earlier;
    }
    while (event->bits & TW_FLOW_AFTER_END && call.row && call.frame.end_ns == event->ts_ns &&
           tw_end_ordinal(&call.frame) < event->ordinal) {
        struct tw_found_call caller = tw_caller_of(finder, &call);

        if (!caller.row)
            break;
        call = caller;
    }
    return call;
}

/* With no call there, an arrow is drawn at the thread's outermost depth. */
static struct tw_link_place place_on_thread(struct placer *placer,
                                            const struct tw_flow_event *event)
{
    const struct tw_stack *stack = tw_stack_of_thread(placer->recorded, event->thread);
    struct tw_found_call call = event->step == TW_FLOW_END_AT_NEXT
                                    ? tw_call_after(placer->finder, stack, event->ts_ns)
                                    : enclosing_call(placer->finder, stack, event);

    if (call.row)
        return place_in(&call, event->thread, TW_MAX(event->ts_ns, call.frame.start_ns));
    return (struct tw_link_place){ event->ts_ns, event->thread,
                                   stack && stack->calls
                                       ? tw_state_first_child(placer->recorded->state, stack->calls)
                                       : TW_ROOT_ATTR };
}

/* An instant keeps its name, but is drawn in the call around it, or else where its mark is. */
static void place_instant(struct placer *placer, const struct tw_flow_event *event,
                          struct tw_link_place *place)
{
    const struct tw_stack *stack = tw_stacks_owner(&placer->recorded->stacks, place->row);
    struct tw_found_call call = enclosing_call(placer->finder, stack, event);

    place->row = call.row ? call.row : stack->thread;
    place->item = (uint64_t)call.id;
}

static void finish_place(struct placer *placer, size_t number)
{
    const struct tw_flow_event *event = &placer->events[number];
    struct tw_link_place *place = &placer->places[number];
    uint32_t first = event->bits & TW_FLOW_CARRIED
                         ? tw_map_get(&placer->carriers, (uint64_t)event->ts_ns, key_of(event))
                         : 0;

    if (first && first - 1 < number)
        *place = placer->places[first - 1];
    else if (!place->row)
        *place = place_on_thread(placer, event);
    else if (!place->item)
        place_instant(placer, event, place);
}

bool tw_place_flows(const struct tw_recorded_stacks *recorded, struct tw_call_finder *finder,
                    const tw_flow_events *events, struct tw_link_place *places,
                    struct tw_error *err)
{
    struct placer placer = { recorded, finder, events->items, places };
    bool ok = true;

    for (size_t i = 0; ok && i < events->count; i++) {
        places[i] = (struct tw_link_place){ 0 };
        if (events->items[i].bits & TW_FLOW_CARRIED)
            ok = await_carrier(&placer, i) || tw_fail_memory(err);
    }
    for (size_t i = 0; ok && i < placer.stretches.count; i++)
        read_stretch(&placer, &placer.stretches.items[i]);
    for (size_t i = 0; ok && i < events->count; i++)
        finish_place(&placer, i);
    tw_map_free(&placer.carriers);
    tw_map_free(&placer.stretch_numbers);
    free(placer.stretches.items);
    return ok && tw_call_finder_check(finder, err);
}
