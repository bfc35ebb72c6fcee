/* Events come in the order of their starts, which need not be that of cause and effect: a launch
 * may come before its operator within one instant, and where the GPU's clock is off, a kernel
 * before its launch. So what concerns the GPU waits in a queue until its launch is known, and is
 * then passed on in the same order. */
#include "analyses/gpu/builder.h"

#include "analyses/gpu/backward.h"
#include "analyses/gpu/launches.h"
#include "analyses/gpu/result.h"
#include "base/event/subscription.h"

/* An activity waits for its launch no longer than this. */
enum { MAX_QUEUED = 1 << 14, MAX_EARLY_NS = 1000000000 };

/* The first topics are the kinds of activity. Older files use the names with capitals. */
enum { RUNTIME = TW_ACTIVITY_KINDS, SYNC, OPERATOR, ANNOTATION };
enum { CORRELATION, STREAM, OPERATION, GROUP, GROUP_RANKS, GROUP_SIZE, SEQ };
enum { AWAITED_STREAM = STREAM + 1, RECORD };

#define KERNELS "kernel|Kernel"
#define COPIES "gpu_memcpy|Memcpy"
#define FILLS "gpu_memset|Memset"
#define RUNTIME_CALLS "cuda_runtime|cuda_driver|Runtime"
#define OPERATORS "cpu_op|Operator"
#define CATEGORY(categories)                                                                       \
    .key = "cat", .names = (categories), .kinds = TW_KIND(TW_EVENT_CALL_COMPLETE)

static const struct tw_topic topics[] = {
    [TW_GPU_KERNEL] = { CATEGORY(KERNELS), .fields = { "correlation", "stream", "Collective name",
                                                       "Process Group Name", "Process Group Ranks",
                                                       "Group size", "Seq" } },
    [TW_GPU_COPY] = { CATEGORY(COPIES), .fields = { "correlation", "stream" } },
    [TW_GPU_FILL] = { CATEGORY(FILLS), .fields = { "correlation", "stream" } },
    [RUNTIME] = { CATEGORY(RUNTIME_CALLS), .fields = { "correlation" } },
    [SYNC] = { CATEGORY("cuda_sync"), .fields = { "correlation", "stream", "wait_on_stream",
                                                  "wait_on_cuda_event_record_corr_id" } },
    [OPERATOR] = { CATEGORY(OPERATORS) },
    [ANNOTATION] = { CATEGORY("user_annotation") },
};

/* A category is always among its batch's names, so this tells from those alone whether a batch is
 * worth reading. Other traces then cost nothing for each event. */
static const struct tw_topic any_category = {
    .names =
        KERNELS "|" COPIES "|" FILLS "|" RUNTIME_CALLS "|" OPERATORS "|cuda_sync|user_annotation",
    .kinds = TW_KIND(TW_EVENT_CALL_COMPLETE),
};

struct queued_activity {
    struct tw_activity activity;
    struct tw_stream_id stream;
    tw_thread_number thread;
    bool is_communication;
    struct tw_collective collective;
};

struct queued {
    int64_t ts_ns;
    enum { QUEUED_ACTIVITY, QUEUED_CALL, QUEUED_SYNC } type;
    union {
        struct queued_activity work;
        struct tw_blocking_call call;
        struct tw_sync sync;
    };
};

struct builder {
    struct tw_build build;
    struct tw_subscription *gate, *subscription;
    struct tw_state_builder *state; /* NULL until the first batch with one of the categories. */
    struct tw_link_writer *links;
    struct tw_name_map names;
    int64_t now_ns;
    struct tw_launches launches;
    struct tw_backward backward;
    TW_ARRAY(struct queued) queue;
    size_t queue_head;
    struct tw_streams streams;
    TW_ARRAY(struct tw_timeline) timelines;
    struct tw_map timeline_places; /* By device, plus one. */
    struct tw_gpu gpu;
};

void *tw_gpu_begin(const struct tw_build *build, struct tw_error *err)
{
    struct builder *builder = tw_alloc(1, sizeof *builder, err);

    if (!builder)
        return NULL;
    builder->build = *build;
    builder->now_ns = TW_TIME_MIN;
    builder->gpu.activities.store = build->store;
    builder->gate = tw_subscribe(&any_category, 1, err);
    builder->subscription = tw_subscribe(topics, TW_ARRAY_LEN(topics), err);
    if (builder->gate && builder->subscription)
        return builder;
    tw_gpu_discard(builder);
    return NULL;
}

void tw_gpu_discard(void *data)
{
    struct builder *builder = data;

    tw_subscription_destroy(builder->gate);
    tw_subscription_destroy(builder->subscription);
    tw_state_builder_destroy(builder->state);
    tw_link_writer_destroy(builder->links);
    tw_name_map_free(&builder->names);
    tw_launches_free(&builder->launches);
    tw_backward_free(&builder->backward);
    free(builder->queue.items);
    tw_streams_free(&builder->streams);
    free(builder->timelines.items);
    tw_map_free(&builder->timeline_places);
    tw_gpu_free(&builder->gpu);
    free(builder);
}

static struct tw_str text_of(const struct builder *builder, tw_name name)
{
    return tw_names_text(tw_state_builder_names(builder->state), name);
}

/* Leaving the queue. */

static struct tw_timeline *timeline_for(struct builder *builder, int64_t device)
{
    uint32_t place = tw_map_get(&builder->timeline_places, (uint64_t)device, 0);

    if (place)
        return &builder->timelines.items[place - 1];
    bool ok = tw_array_push(&builder->timelines, (struct tw_timeline){ .device.id = device }) &&
              tw_map_put(&builder->timeline_places, (uint64_t)device, 0,
                         (uint32_t)builder->timelines.count);

    return ok ? tw_array_last(&builder->timelines) : NULL;
}

static bool add_collective(struct builder *builder, struct queued_activity *work,
                           const struct tw_launch *launch)
{
    struct tw_collective *collective = &work->collective;
    struct tw_activity *activity = &work->activity;

    collective->start_ns = activity->start_ns;
    collective->end_ns = activity->end_ns;
    collective->launch_ns = launch ? activity->launch_ns : TW_TIME_MIN;
    collective->activity = builder->gpu.activities.count;
    collective->name = activity->name;
    if (!collective->operation && launch)
        collective->operation = launch->operation;
    if (!collective->operation)
        collective->operation = tw_operation_named(text_of(builder, activity->name));
    activity->collective = (uint32_t)builder->gpu.collectives.list.count + 1;
    return tw_array_push(&builder->gpu.collectives.list, *collective);
}

static bool add_link(struct builder *builder, const struct queued_activity *work,
                     struct tw_error *err)
{
    const struct tw_activity *activity = &work->activity;
    const struct tw_stored_link link = { .ends = { { activity->launch_ns, activity->launcher },
                                                   { activity->start_ns, work->thread } } };

    return !activity->launcher || activity->launch_ns > activity->start_ns ||
           tw_link_writer_add(builder->links, &link, err);
}

static bool add_activity(struct builder *builder, struct queued_activity *work,
                         struct tw_error *err)
{
    struct tw_activity *activity = &work->activity;
    const struct tw_launch *launch = tw_launches_find(&builder->launches, activity->correlation);
    struct tw_timeline *timeline = timeline_for(builder, work->stream.device);
    const uint32_t number = builder->gpu.activities.count;

    if (launch) {
        activity->launch_ns = launch->call.start_ns;
        activity->launcher = launch->thread;
        activity->operator_name = launch->operator_name;
    }
    if (!timeline || (work->is_communication && !add_collective(builder, work, launch)))
        return tw_fail_memory(err);
    tw_streams_add_activity(
        &builder->streams, work->stream, activity, number,
        activity->kind == TW_GPU_COPY &&
            tw_str_find(text_of(builder, activity->name), TW_STR("Device -> Pageable")));
    tw_timeline_add(timeline, builder->state, activity, number);
    const bool is_first = !tw_wait_row(&builder->gpu.waits, work->thread, TW_WAITS_FOR_GPU);

    tw_wait_rows_add(
        &builder->gpu.waits, builder->state, work->thread,
        (struct tw_range){ is_first ? activity->trigger_ns : TW_TIME_MIN, activity->end_ns },
        TW_WAIT_OWN_WORK, number);
    return add_link(builder, work, err) &&
           tw_activities_add(&builder->gpu.activities, activity, err);
}

static void look_up(const struct builder *builder, struct tw_call_order *call)
{
    const struct tw_launch *known = tw_launches_find(&builder->launches, call->correlation);

    call->ts_ns = known ? known->call.start_ns : TW_UNKNOWN_TIME;
}

static bool pass_on(struct builder *builder, struct queued *item, struct tw_error *err)
{
    tw_streams_advance(&builder->streams, item->ts_ns);
    if (item->type == QUEUED_ACTIVITY)
        return add_activity(builder, &item->work, err);
    if (item->type == QUEUED_CALL) {
        tw_streams_add_call(&builder->streams, &item->call);
    } else {
        look_up(builder, &item->sync.call);
        look_up(builder, &item->sync.record);
        tw_streams_add_sync(&builder->streams, &item->sync);
    }
    return true;
}

static bool awaits_launch(const struct builder *builder, const struct queued *item)
{
    return item->type == QUEUED_ACTIVITY && item->work.activity.correlation != TW_NO_ID &&
           builder->now_ns <= item->ts_ns + MAX_EARLY_NS &&
           builder->queue.count - builder->queue_head < MAX_QUEUED &&
           !tw_launches_find(&builder->launches, item->work.activity.correlation);
}

static bool advance(struct builder *builder, int64_t now_ns, struct tw_error *err)
{
    struct queued *items = builder->queue.items;

    builder->now_ns = now_ns;
    tw_launches_settle(&builder->launches);
    while (builder->queue_head < builder->queue.count &&
           !awaits_launch(builder, &items[builder->queue_head])) {
        if (!pass_on(builder, &items[builder->queue_head++], err))
            return false;
    }
    if (builder->queue_head > builder->queue.count / 2) {
        builder->queue.count -= builder->queue_head;
        memmove(items, items + builder->queue_head, builder->queue.count * sizeof *items);
        builder->queue_head = 0;
    }
    return true;
}

/* Reading events. These are false if memory ran out. */

static int64_t integer_or(const struct tw_match *match, size_t field, int64_t otherwise)
{
    tw_match_integer(match, field, &otherwise);
    return otherwise;
}

static tw_name name_in(struct builder *builder, const struct tw_match *match, size_t field)
{
    struct tw_str text;

    return tw_match_text(match, field, &text)
               ? tw_names_intern(tw_state_builder_names(builder->state), text)
               : TW_NO_NAME;
}

static struct tw_collective read_collective(struct builder *builder, const struct tw_match *match)
{
    const int64_t size = integer_or(match, GROUP_SIZE, 0);
    const int64_t seq = integer_or(match, SEQ, -1);
    struct tw_collective collective = { .seq = TW_MAX(seq, -1),
                                        .group_size = size > 0 && size < INT32_MAX ? size : 0 };
    struct tw_str operation;

    collective.group = name_in(builder, match, GROUP);
    collective.group_ranks = name_in(builder, match, GROUP_RANKS);
    if (tw_match_text(match, OPERATION, &operation))
        collective.operation = tw_operation_named(operation);
    return collective;
}

static bool read_activity(struct builder *builder, const struct tw_match *match, struct tw_str name,
                          tw_thread_number thread)
{
    const struct tw_event *event = match->event;
    const int64_t tid = event->flags & TW_EVENT_TEXT_TID ? -1 : event->tid;
    struct queued item = { event->ts_ns, QUEUED_ACTIVITY };

    if (!(event->variant & TW_CALL_ON_GPU)) /* Other tracers have categories of these names too. */
        return true;
    item.work = (struct queued_activity){
        .activity = { .start_ns = event->ts_ns,
                      .end_ns = tw_event_end_ns(event),
                      .correlation = integer_or(match, CORRELATION, TW_NO_ID),
                      .launch_ns = event->ts_ns,
                      .name = tw_name_map_get(&builder->names, event->call.name),
                      .kind = (uint8_t)match->topic },
        .stream = { event->call.gpu, integer_or(match, STREAM, tid) },
        .thread = thread,
        .is_communication = match->topic == TW_GPU_KERNEL && (tw_str_find(name, TW_STR("nccl")) ||
                                                              tw_str_find(name, TW_STR("rccl"))),
    };
    if (item.work.is_communication)
        item.work.collective = read_collective(builder, match);
    return tw_array_push(&builder->queue, item);
}

static enum tw_blocking blocking_of(struct tw_str name)
{
    if (!tw_str_take(&name, TW_STR("cuda")) && !tw_str_take(&name, TW_STR("hip")) &&
        !tw_str_take(&name, TW_STR("cu")))
        return TW_BLOCKS_NEVER;
    if (tw_str_starts(name, TW_STR("Memcpy")))
        return tw_str_find(name, TW_STR("Async")) ? TW_BLOCKS_ON_PAGEABLE_COPY : TW_BLOCKS_ON_COPY;
    if (tw_str_starts(name, TW_STR("StreamSynchronize")))
        return TW_BLOCKS_ON_STREAM;
    if (tw_str_starts(name, TW_STR("EventSynchronize")))
        return TW_BLOCKS_ON_EVENT;
    return tw_str_starts(name, TW_STR("DeviceSynchronize")) ||
                   tw_str_starts(name, TW_STR("CtxSynchronize"))
               ? TW_BLOCKS_ON_DEVICE
               : TW_BLOCKS_NEVER;
}

static bool read_runtime_call(struct builder *builder, const struct tw_match *match,
                              struct tw_str name, tw_thread_number thread)
{
    const struct tw_range call = { match->event->ts_ns, tw_event_end_ns(match->event) };

    /* A thread that polls would push the launches that it waits for out of memory. */
    if (tw_str_ends(name, TW_STR("Query")))
        return true;
    const int64_t correlation = integer_or(match, CORRELATION, TW_NO_ID);
    const struct queued item = {
        call.start_ns, QUEUED_CALL,
        .call = { { call.start_ns, correlation }, call.end_ns, thread, blocking_of(name) }
    };

    tw_backward_follow(&builder->backward, thread, call,
                       tw_str_find(name, TW_STR("Launch")) ? TW_HOST_LAUNCH : TW_HOST_OTHER);
    return (correlation == TW_NO_ID ||
            tw_launches_add(&builder->launches, (struct tw_launch){ correlation, call, thread })) &&
           (!item.call.blocking || tw_array_push(&builder->queue, item));
}

static bool read_sync(struct builder *builder, const struct tw_match *match, struct tw_str name)
{
    const struct tw_event *event = match->event;
    const struct tw_sync sync = {
        .call.correlation = integer_or(match, CORRELATION, -1),
        .record.correlation = integer_or(match, RECORD, -1),
        .device = event->variant & TW_CALL_ON_GPU ? event->call.gpu : -1,
        .stream = integer_or(match, STREAM, -1),
        .awaited_stream = integer_or(match, AWAITED_STREAM, -1),
        .holds_stream = tw_str_equal(name, TW_STR("Stream Wait Event")),
    };

    return tw_array_push(&builder->queue,
                         (struct queued){ event->ts_ns, QUEUED_SYNC, .sync = sync });
}

static bool read_scope(struct builder *builder, const struct tw_match *match, struct tw_str name,
                       tw_thread_number thread)
{
    struct tw_scope scope = { { match->event->ts_ns, tw_event_end_ns(match->event) } };

    if (tw_str_starts(name, TW_STR("nccl:")))
        scope.operation = tw_operation_named(name);
    if (match->topic == OPERATOR) {
        scope.operator_name = tw_name_map_get(&builder->names, match->event->call.name);
        tw_backward_follow(&builder->backward, thread, scope.call,
                           tw_str_starts(name, TW_STR("autograd::engine::evaluate_function"))
                               ? TW_HOST_GRADIENT
                               : TW_HOST_OTHER);
    }
    return (!scope.operator_name && !scope.operation) ||
           tw_launches_enter(&builder->launches, thread, scope);
}

static bool read_event(struct builder *builder, const struct tw_feed *feed,
                       const struct tw_match *match)
{
    const struct tw_str name = tw_batch_text(feed->batch, match->event->call.name);
    const tw_thread_number thread = feed->actors[match->place].self;

    if (!thread)
        return true;
    if (match->topic < TW_ACTIVITY_KINDS)
        return read_activity(builder, match, name, thread);
    if (match->topic == RUNTIME)
        return read_runtime_call(builder, match, name, thread);
    return match->topic == SYNC ? read_sync(builder, match, name)
                                : read_scope(builder, match, name, thread);
}

static bool prepare(struct builder *builder, struct tw_error *err)
{
    const struct tw_build *build = &builder->build;

    builder->state = tw_state_builder_create(build->store, build->budget, err);
    builder->links =
        builder->state ? tw_link_writer_create(build->store, build->budget, err) : NULL;
    builder->backward.state = builder->streams.state = builder->state;
    builder->backward.waits = builder->streams.waits = &builder->gpu.waits;
    return builder->links;
}

bool tw_gpu_consume(void *data, const struct tw_feed *feed, struct tw_error *err)
{
    struct builder *builder = data;

    if (!tw_subscription_start(builder->gate, feed->batch, feed->kinds))
        return tw_subscription_check(builder->gate, err);
    tw_subscription_start(builder->subscription, feed->batch, feed->kinds);
    if (!builder->state && !prepare(builder, err))
        return false;
    if (!tw_name_map_bind(&builder->names, &feed->batch->names,
                          tw_state_builder_names(builder->state)))
        return tw_fail_memory(err);
    for (const struct tw_match *match; (match = tw_subscription_next(builder->subscription));) {
        const int64_t ts_ns = match->event->ts_ns;

        if ((ts_ns > builder->now_ns || builder->queue.count - builder->queue_head > MAX_QUEUED) &&
            !advance(builder, ts_ns, err))
            return false;
        if (!read_event(builder, feed, match))
            return tw_fail_memory(err);
    }
    return tw_subscription_check(builder->subscription, err) && tw_state_check(builder->state, err);
}

static bool finish_rows(struct builder *builder, struct tw_range span, struct tw_error *err)
{
    struct tw_gpu *gpu = &builder->gpu;
    bool ok = true;

    tw_streams_advance(&builder->streams, INT64_MAX);
    tw_backward_finish(&builder->backward);
    for (size_t i = 0; ok && i < builder->timelines.count; i++) {
        tw_timeline_finish(&builder->timelines.items[i], builder->state);
        ok = tw_array_push(&gpu->devices, builder->timelines.items[i].device);
    }
    for (size_t i = 0; ok && i < builder->streams.ids.count; i++)
        ok = tw_array_push(&gpu->streams, builder->streams.ids.items[i]);
    return (ok || tw_fail_memory(err)) && tw_link_writer_finish(builder->links, err) &&
           tw_state_close(builder->state, span, err);
}

bool tw_gpu_finish(void *data, struct tw_range span, struct tw_error *err)
{
    struct builder *builder = data;

    return advance(builder, INT64_MAX, err) &&
           (!tw_gpu_applies(&builder->gpu) || finish_rows(builder, span, err)) &&
           tw_gpu_save(&builder->gpu, builder->build.store, err);
}
