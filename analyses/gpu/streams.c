#include "analyses/gpu/streams.h"

enum {
    RECENT_ACTIVITIES = 16, /* Of each stream. What is awaited has only just ended. */
    MAX_RUNNING = 256,
    MAX_OPEN_WAITS = 256,
    MAX_HOLDS = 1024, /* Of each stream: a driver queues about as many commands. */
    /* The GPU's clock is converted to the host's, so work may seem to outlast the wait for it. */
    CLOCK_SLACK_NS = 20000,
};

#define ANY_DEVICE UINT64_MAX

struct tw_recent_activity {
    struct tw_call_order launch;
    int64_t end_ns, device;
    uint32_t number, stream;
};

struct tw_stream {
    struct tw_recent_activity recent[RECENT_ACTIVITIES]; /* A ring. */
    uint64_t count;
    struct tw_recent_activity last_to_end;
    TW_ARRAY(struct tw_sync) holds; /* Each is for the next activity that is launched after it. */
};

struct tw_open_wait {
    struct tw_blocking_call call;
    struct tw_sync sync;
    bool has_sync, has_candidate;
    struct tw_recent_activity candidate;
};

void tw_streams_free(struct tw_streams *streams)
{
    for (size_t i = 0; i < streams->list.count; i++)
        free(streams->list.items[i].holds.items);
    free(streams->list.items);
    free(streams->ids.items);
    free(streams->running.items);
    free(streams->open_waits.items);
    tw_map_free(&streams->places);
}

static bool precedes(struct tw_call_order a, struct tw_call_order b)
{
    if (a.ts_ns == TW_UNKNOWN_TIME || b.ts_ns == TW_UNKNOWN_TIME || a.ts_ns == b.ts_ns)
        return a.correlation < b.correlation;
    return a.ts_ns < b.ts_ns;
}

/* NULL if memory ran out. */
static struct tw_stream *stream_for(struct tw_streams *streams, struct tw_stream_id id)
{
    uint32_t place = tw_map_get(&streams->places, (uint64_t)id.device, (uint64_t)id.stream);

    if (place)
        return &streams->list.items[place - 1];
    place = (uint32_t)streams->list.count + 1;
    if (tw_array_push(&streams->ids, id) && tw_array_extend(&streams->list, place) &&
        tw_map_put(&streams->places, (uint64_t)id.device, (uint64_t)id.stream, place) &&
        tw_map_put(&streams->places, ANY_DEVICE, (uint64_t)id.stream, place))
        return tw_array_last(&streams->list);
    tw_state_fail_memory(streams->state);
    return NULL;
}

/* The last activity of a stream that was launched before a call, or NULL. An event may have been
 * recorded on another device than the one that waits for it. */
static const struct tw_recent_activity *
last_before(const struct tw_streams *streams, int64_t device, int64_t id, struct tw_call_order call)
{
    uint32_t place = tw_map_get(&streams->places, (uint64_t)device, (uint64_t)id);

    place = place ? place : tw_map_get(&streams->places, ANY_DEVICE, (uint64_t)id);
    if (!place)
        return NULL;
    const struct tw_stream *stream = &streams->list.items[place - 1];

    for (uint64_t back = 1; back <= TW_MIN(stream->count, RECENT_ACTIVITIES); back++) {
        const struct tw_recent_activity *each =
            &stream->recent[(stream->count - back) % RECENT_ACTIVITIES];

        if (precedes(each->launch, call))
            return each;
    }
    return NULL;
}

static bool names_event(const struct tw_sync *sync)
{
    return sync->awaited_stream >= 0 && sync->record.correlation >= 0;
}

/* The host's waits. */

/* Keeps the activity that ends last, of those that the call may be waiting for. */
static void offer(struct tw_open_wait *wait, const struct tw_recent_activity *activity,
                  bool goes_to_pageable)
{
    const struct tw_blocking_call *call = &wait->call;
    const int64_t slack_ns = call->blocking == TW_BLOCKS_ON_DEVICE ? CLOCK_SLACK_NS : 0;
    bool fits;

    if (call->blocking >= TW_BLOCKS_ON_COPY)
        fits = activity->launch.correlation == call->order.correlation &&
               (call->blocking == TW_BLOCKS_ON_COPY || goes_to_pageable);
    else
        fits = precedes(activity->launch, call->order) &&
               (!wait->has_sync || call->blocking != TW_BLOCKS_ON_DEVICE || wait->sync.device < 0 ||
                wait->sync.device == activity->device);
    if (fits && activity->end_ns <= call->end_ns + slack_ns &&
        (!wait->has_candidate || activity->end_ns >= wait->candidate.end_ns)) {
        wait->candidate = *activity;
        wait->has_candidate = true;
    }
}

static void offer_running(const struct tw_streams *streams, struct tw_open_wait *wait)
{
    for (size_t i = 0; i < streams->running.count; i++)
        offer(wait, &streams->running.items[i], false);
}

static void close_wait(struct tw_streams *streams, const struct tw_open_wait *wait)
{
    const struct tw_blocking_call *call = &wait->call;
    const struct tw_sync *sync = wait->has_sync ? &wait->sync : NULL;
    const struct tw_recent_activity *awaited = wait->has_candidate ? &wait->candidate : NULL;
    bool is_certain = true;

    if (call->blocking == TW_BLOCKS_ON_STREAM && sync && sync->stream >= 0)
        awaited = last_before(streams, sync->device, sync->stream, call->order);
    else if (call->blocking == TW_BLOCKS_ON_EVENT && sync && names_event(sync))
        awaited = last_before(streams, sync->device, sync->awaited_stream, sync->record);
    else if (call->blocking == TW_BLOCKS_ON_DEVICE)
        is_certain = sync || !streams->has_several_devices;
    else
        is_certain = call->blocking >= TW_BLOCKS_ON_COPY;
    /* If the work had ended before the call began, the range is empty, and nobody waited. */
    if (awaited)
        tw_wait_rows_add(
            streams->waits, streams->state, call->thread,
            (struct tw_range){ call->order.ts_ns, TW_MIN(awaited->end_ns, call->end_ns) },
            is_certain ? TW_WAIT_SYNC : TW_WAIT_INFERRED_SYNC, awaited->number);
}

void tw_streams_advance(struct tw_streams *streams, int64_t now_ns)
{
    size_t kept = 0;

    for (size_t i = 0; i < streams->open_waits.count; i++) {
        if (streams->open_waits.items[i].call.end_ns < now_ns)
            close_wait(streams, &streams->open_waits.items[i]);
        else
            streams->open_waits.items[kept++] = streams->open_waits.items[i];
    }
    streams->open_waits.count = kept;
    kept = 0;
    for (size_t i = 0; i < streams->running.count; i++) {
        if (streams->running.items[i].end_ns + TW_PROMPT_START_NS >= now_ns)
            streams->running.items[kept++] = streams->running.items[i];
    }
    streams->running.count = kept;
}

/* False if the event is about another call. */
static bool attach(const struct tw_streams *streams, struct tw_open_wait *wait,
                   const struct tw_sync *sync)
{
    if (wait->call.order.correlation != sync->call.correlation)
        return false;
    wait->sync = *sync;
    wait->has_sync = true;
    if (wait->call.blocking == TW_BLOCKS_ON_DEVICE && wait->candidate.device != sync->device) {
        wait->has_candidate = false;
        offer_running(streams, wait);
    }
    return true;
}

void tw_streams_add_call(struct tw_streams *streams, const struct tw_blocking_call *call)
{
    struct tw_open_wait wait = { .call = *call };

    for (size_t i = 0; i < TW_MIN(streams->early_count, TW_EARLY_SYNCS); i++)
        attach(streams, &wait, &streams->early_syncs[i]);
    offer_running(streams, &wait);
    if (streams->open_waits.count < MAX_OPEN_WAITS && !tw_array_push(&streams->open_waits, wait))
        tw_state_fail_memory(streams->state);
}

static void add_hold(struct tw_streams *streams, const struct tw_sync *sync)
{
    struct tw_stream *stream =
        names_event(sync) && sync->device >= 0 && sync->stream >= 0
            ? stream_for(streams, (struct tw_stream_id){ sync->device, sync->stream })
            : NULL;

    if (stream && stream->holds.count < MAX_HOLDS && !tw_array_push(&stream->holds, *sync))
        tw_state_fail_memory(streams->state);
}

void tw_streams_add_sync(struct tw_streams *streams, const struct tw_sync *sync)
{
    if (sync->holds_stream) {
        add_hold(streams, sync);
        return;
    }
    for (size_t i = 0; i < streams->open_waits.count; i++) {
        if (attach(streams, &streams->open_waits.items[i], sync))
            return;
    }
    streams->early_syncs[streams->early_count++ % TW_EARLY_SYNCS] = *sync;
}

/* Triggers. */

/* Kernels of one stream can overlap, so the end of what was awaited may lie after the start. */
static void consider(struct tw_activity *activity, enum tw_trigger trigger,
                     const struct tw_recent_activity *awaited)
{
    const int64_t ts_ns = TW_MIN(awaited->end_ns, activity->start_ns);

    if (activity->trigger && ts_ns <= activity->trigger_ns)
        return;
    activity->trigger = trigger;
    activity->trigger_ns = ts_ns;
    activity->awaited = awaited->number;
}

static void release_holds(const struct tw_streams *streams, struct tw_stream *stream,
                          struct tw_activity *activity, struct tw_call_order launch)
{
    while (stream->holds.count && precedes(stream->holds.items[0].call, launch)) {
        const struct tw_sync *hold = &stream->holds.items[0];
        const struct tw_recent_activity *awaited =
            last_before(streams, hold->device, hold->awaited_stream, hold->record);

        if (awaited)
            consider(activity, TW_TRIGGER_EVENT, awaited);
        tw_array_remove(&stream->holds, 0);
    }
}

/* Most traces do not record waits between streams, and none those inside a graph. */
static void infer_event(const struct tw_streams *streams, struct tw_activity *activity,
                        struct tw_call_order launch)
{
    if (activity->trigger && activity->start_ns - activity->trigger_ns <= TW_PROMPT_START_NS)
        return;
    for (size_t i = 0; i < streams->running.count; i++) {
        const struct tw_recent_activity *other = &streams->running.items[i];

        if (other->stream != activity->stream && other->end_ns <= activity->start_ns &&
            !precedes(launch, other->launch))
            consider(activity, TW_TRIGGER_INFERRED_EVENT, other);
    }
}

void tw_streams_add_activity(struct tw_streams *streams, struct tw_stream_id id,
                             struct tw_activity *activity, uint32_t number, bool goes_to_pageable)
{
    struct tw_stream *stream = stream_for(streams, id);

    if (!stream)
        return;
    activity->stream = (uint32_t)(stream - streams->list.items);
    const struct tw_recent_activity recent = {
        { activity->launcher ? activity->launch_ns : TW_UNKNOWN_TIME, activity->correlation },
        activity->end_ns,
        id.device,
        number,
        activity->stream,
    };

    activity->trigger = activity->launcher ? TW_TRIGGER_LAUNCH : TW_TRIGGER_UNKNOWN;
    activity->trigger_ns = TW_MIN(activity->launch_ns, activity->start_ns);
    if (stream->count)
        consider(activity, TW_TRIGGER_STREAM, &stream->last_to_end);
    release_holds(streams, stream, activity, recent.launch);
    infer_event(streams, activity, recent.launch);

    for (size_t i = 0; i < streams->open_waits.count; i++)
        offer(&streams->open_waits.items[i], &recent, goes_to_pageable);
    if (!stream->count || recent.end_ns >= stream->last_to_end.end_ns)
        stream->last_to_end = recent;
    stream->recent[stream->count++ % RECENT_ACTIVITIES] = recent;
    if (streams->running.count < MAX_RUNNING && !tw_array_push(&streams->running, recent))
        tw_state_fail_memory(streams->state);
    streams->has_several_devices |= streams->has_activities && id.device != streams->last_device;
    streams->has_activities = true;
    streams->last_device = id.device;
}
