#include "analyses/links/flows.h"

#include "analyses/links/flow_places.h"
#include "analyses/links/open_flows.h"
#include "base/encoding/packing.h"
#include "base/os/pipeline.h"

enum {
    PLACED_AT_ONCE = 1 << 13, /* Their carriers then fit in the cache. */
    PLACING_SLOTS = 4,
    JOINED_AHEAD = 8,
    MOST_POSTPONED = 1 << 18,
    MOST_WAITING = 1 << 20,
};

/* A flow event with its place. */
struct step {
    struct tw_flow flow;
    int64_t ts_ns;
    enum tw_flow_step kind;
};

struct joiner {
    const struct tw_build *build;
    const struct tw_flow_log *log;
    struct tw_link_writer *writer;
    struct tw_error *err;
    struct tw_open_flows flows;
    struct tw_map colliding; /* The scopes and names that have had a contested flow. */
    int64_t now_ns;
    /* Steps and ends of this instant that found no open flow. Their start may be written later. */
    TW_ARRAY(struct step) postponed;
    /* Links whose effects are still to come, since they end at the next call: a heap by that time.
     */
    TW_ARRAY(struct tw_stored_link) waiting;
};

static int64_t effect_ns(const struct tw_stored_link *link)
{
    return link->ends[TW_EFFECT].ts_ns;
}

static bool add_waiting(struct joiner *joiner, const struct tw_stored_link *link)
{
    if (!tw_array_push(&joiner->waiting, *link))
        return tw_fail_memory(joiner->err);
    struct tw_stored_link *heap = joiner->waiting.items;
    size_t at = joiner->waiting.count - 1;

    for (; at && effect_ns(&heap[(at - 1) / 2]) > effect_ns(link); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = *link;
    return true;
}

static bool write_waiting(struct joiner *joiner, int64_t until_ns)
{
    struct tw_stored_link *heap = joiner->waiting.items;

    while (joiner->waiting.count && effect_ns(heap) <= until_ns) {
        size_t count = --joiner->waiting.count;
        size_t at = 0;

        if (!tw_link_writer_add(joiner->writer, heap, joiner->err))
            return false;
        for (size_t child; (child = 2 * at + 1) < count; at = child) {
            child += child + 1 < count && effect_ns(&heap[child + 1]) < effect_ns(&heap[child]);
            if (effect_ns(&heap[child]) >= effect_ns(&heap[count]))
                break;
            heap[at] = heap[child];
        }
        heap[at] = heap[count];
    }
    return true;
}

static enum tw_flow_kind kind_of(const struct tw_names *names, const struct tw_flow *flow)
{
    struct tw_str category = tw_names_text(names, flow->scope);
    struct tw_str name = tw_names_text(names, flow->name);

#define IS(text) (tw_str_equal(category, TW_STR(text)) || tw_str_equal(name, TW_STR(text)))
    if (IS("ac2g") || IS("async_cpu_to_gpu") || IS("async_gpu") || (IS("async") && IS("launch")))
        return TW_FLOW_LAUNCHES;
    if (IS("fwdbwd") || IS("forward_backward"))
        return TW_FLOW_RELATES;
    return flow->is_contested ? TW_FLOW_MAY_CAUSE : TW_FLOW_CAUSES;
#undef IS
}

/* Where the GPU's work is known, its launches are links of their own kind. */
static bool is_known_launch(const struct tw_flow_log *log, const struct tw_flow_event *event)
{
    return log->ends_on_gpu &&
           kind_of(&log->names, &(struct tw_flow){ .scope = event->scope, .name = event->name }) ==
               TW_FLOW_LAUNCHES;
}

static void warn_of_limit(struct joiner *joiner)
{
    tw_notes_warn(joiner->build->notes, TW_WARN_TOO_MANY_OPEN_FLOWS, 1, TW_TIME(joiner->now_ns));
}

static bool add_link(struct joiner *joiner, const struct tw_flow *flow, struct tw_link_place effect)
{
    struct tw_stored_link link = { { flow->place, effect },
                                   kind_of(&joiner->log->names, flow),
                                   flow->name };

    if (effect.ts_ns == joiner->now_ns)
        return tw_link_writer_add(joiner->writer, &link, joiner->err);
    if (joiner->waiting.count < MOST_WAITING)
        return add_waiting(joiner, &link);
    warn_of_limit(joiner);
    return true;
}

static bool keep(struct joiner *joiner, struct tw_flow flow)
{
    uint64_t dropped = joiner->flows.dropped;
    bool ok = tw_flow_keep(&joiner->flows, flow) || tw_fail_memory(joiner->err);

    if (joiner->flows.dropped > dropped)
        warn_of_limit(joiner);
    return ok;
}

static bool start(struct joiner *joiner, struct tw_flow flow)
{
    const struct tw_flow *open = flow.name ? tw_flow_find(&joiner->flows, &flow, false) : NULL;

    flow.is_contested = open && !open->has_ended;
    if (flow.is_contested && !tw_map_put(&joiner->colliding, flow.scope, flow.name, 1))
        return tw_fail_memory(joiner->err);
    return keep(joiner, flow);
}

/* A named flow that has ended can only have more ends. Old versions of Chrome give many tasks one
 * id, and write no "bp": a further end there is another task's, whose start was displaced. */
static bool is_over_for(const struct joiner *joiner, const struct tw_flow *flow,
                        enum tw_flow_step step)
{
    return flow->has_ended && flow->name &&
           (step == TW_FLOW_STEP || (step == TW_FLOW_END_AT_NEXT &&
                                     tw_map_get(&joiner->colliding, flow->scope, flow->name)));
}

/* Takes a step or an end of `found`. A step of no flow starts one. */
static bool go_on(struct joiner *joiner, const struct step *step, const struct tw_flow *found)
{
    if (!found)
        return step->kind != TW_FLOW_STEP || keep(joiner, step->flow);
    if (is_over_for(joiner, found, step->kind))
        return true;
    struct tw_flow flow = *found;

    if (!add_link(joiner, &flow, step->flow.place))
        return false;
    flow.has_ended = step->kind != TW_FLOW_STEP;
    if (!flow.has_ended)
        flow.place = step->flow.place;
    /* A track event's ids have neither a scope nor a name, and are free once they have ended. */
    if (!flow.has_ended || flow.scope || flow.name)
        return keep(joiner, flow);
    tw_flow_forget(&joiner->flows, flow);
    return true;
}

static bool take_postponed(struct joiner *joiner)
{
    for (int ends = 0; ends < 2; ends++) {
        for (size_t i = 0; i < joiner->postponed.count; i++) {
            const struct step *step = &joiner->postponed.items[i];

            if ((step->kind != TW_FLOW_STEP) == ends &&
                !go_on(joiner, step, tw_flow_find(&joiner->flows, &step->flow, step->flow.name)))
                return false;
        }
    }
    joiner->postponed.count = 0;
    return true;
}

static bool take_step(struct joiner *joiner, const struct step *step)
{
    if ((step->ts_ns > joiner->now_ns || joiner->postponed.count == MOST_POSTPONED) &&
        (!take_postponed(joiner) || !write_waiting(joiner, step->ts_ns)))
        return false;
    joiner->now_ns = step->ts_ns;
    if (step->kind == TW_FLOW_START)
        return start(joiner, step->flow);
    const struct tw_flow *found = tw_flow_find(&joiner->flows, &step->flow, false);
    bool may_start = step->kind == TW_FLOW_STEP && !step->flow.scope && !step->flow.name;

    if ((found && !found->has_ended) || may_start)
        return go_on(joiner, step, found);
    return tw_array_push(&joiner->postponed, *step) || tw_fail_memory(joiner->err);
}

/* Events are placed on all cores, a stretch of the log at a time, and joined in order. */
struct placing {
    struct joiner *joiner;
    const struct tw_recorded_stacks *recorded;
    size_t next_block;
    struct stretch {
        size_t first_block, end_block;
        tw_flow_events events;
        TW_ARRAY(struct tw_link_place) places;
        struct tw_call_finder finder;
    } stretches[PLACING_SLOTS];
};

static enum tw_step next_stretch(void *context, size_t slot, struct tw_error *err)
{
    struct placing *placing = context;
    struct stretch *stretch = &placing->stretches[slot];

    (void)err;
    stretch->first_block = placing->next_block;
    stretch->end_block = placing->next_block = TW_MIN(
        placing->next_block + PLACED_AT_ONCE / TW_PACK_NUMBERS, placing->joiner->log->blocks.count);
    return stretch->first_block < stretch->end_block ? TW_STEP_ITEM : TW_STEP_END;
}

static bool place_stretch(void *context, size_t slot, struct tw_error *err)
{
    struct placing *placing = context;
    struct stretch *stretch = &placing->stretches[slot];
    const struct joiner *joiner = placing->joiner;
    tw_flow_events *events = &stretch->events;
    size_t kept = 0;

    events->count = 0;
    for (size_t block = stretch->first_block; block < stretch->end_block; block++) {
        if (!tw_flow_log_read(joiner->log, block, events, err))
            return false;
    }
    for (size_t i = 0; i < events->count; i++) {
        events->items[kept] = events->items[i];
        kept += !is_known_launch(joiner->log, &events->items[i]);
    }
    events->count = kept;
    return (tw_array_reserve(&stretch->places, events->count) || tw_fail_memory(err)) &&
           tw_place_flows(placing->recorded, &stretch->finder, events, stretch->places.items, err);
}

static bool join_stretch(void *context, size_t slot, struct tw_error *err)
{
    struct placing *placing = context;
    const struct stretch *stretch = &placing->stretches[slot];
    struct tw_error *const own_err = placing->joiner->err;
    bool ok = true;

    placing->joiner->err = err;
    for (size_t i = 0; ok && i < stretch->events.count; i++) {
        const struct tw_flow_event *event = &stretch->events.items[i];

        if (i + JOINED_AHEAD < stretch->events.count)
            tw_flow_prefetch(&placing->joiner->flows, event[JOINED_AHEAD].scope,
                             event[JOINED_AHEAD].id);
        ok = take_step(placing->joiner, &(struct step){ { event->id, event->scope, event->name,
                                                          stretch->places.items[i] },
                                                        event->ts_ns,
                                                        event->step });
    }
    placing->joiner->err = own_err;
    return ok;
}

static bool take_all(struct joiner *joiner, const struct tw_recorded_stacks *recorded)
{
    struct placing placing = { joiner, recorded };
    const struct tw_pipeline pipeline = { &placing, next_stretch, place_stretch, join_stretch,
                                          .slot_count = PLACING_SLOTS };
    const bool is_long = joiner->log->blocks.count > PLACED_AT_ONCE / TW_PACK_NUMBERS;

    for (size_t i = 0; i < PLACING_SLOTS; i++)
        placing.stretches[i].finder = tw_call_finder_of(recorded, 0);
    bool ok =
        tw_pipeline_run(&pipeline, is_long ? TW_MIN(joiner->build->threads, PLACING_SLOTS) : 1,
                        joiner->build->cancel, joiner->err);

    for (size_t i = 0; i < PLACING_SLOTS; i++) {
        free(placing.stretches[i].events.items);
        free(placing.stretches[i].places.items);
        tw_call_finder_free(&placing.stretches[i].finder);
    }
    return ok;
}

bool tw_derive_flows(const struct tw_build *build, const void *const *sources, struct tw_error *err)
{
    struct joiner joiner = { build, sources[0],
                             tw_link_writer_create(build->store, build->budget, err), err,
                             .now_ns = TW_TIME_MIN };
    bool ok = joiner.writer && take_all(&joiner, sources[1]) && take_postponed(&joiner) &&
              write_waiting(&joiner, TW_TIME_MAX) && tw_link_writer_finish(joiner.writer, err);

    tw_link_writer_destroy(joiner.writer);
    tw_open_flows_free(&joiner.flows);
    tw_map_free(&joiner.colliding);
    free(joiner.postponed.items);
    free(joiner.waiting.items);
    return ok;
}
