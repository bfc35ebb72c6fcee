#include "analyses/workqueues/analysis.h"

#include "analyses/common/subscriber/subscriber.h"
#include "base/map.h"
#include "readers/common/linux/work.h"

#define PART "items"

enum { MOST_ITEMS = 1 << 16, MOST_WORKQUEUES = 1 << 12 };
enum { QUEUE, START, END, LOSS, TOPICS };

#define WORK_TOPIC(name)                                                                           \
    {                                                                                              \
        .names = TW_TRACEPOINT("workqueue", name), .kinds = TW_KIND(TW_EVENT_OTHER),               \
        .fields = TW_WORK_FIELDS                                                                   \
    }

static const struct tw_topic topics[TOPICS] = {
    [QUEUE] = WORK_TOPIC("workqueue_queue_work"),
    [START] = WORK_TOPIC("workqueue_execute_start"),
    [END] = WORK_TOPIC("workqueue_execute_end"),
    [LOSS] = TW_LOSS_TOPIC,
};

struct queued {
    int64_t ts_ns;
    tw_name workqueue;
};

struct worker {
    uint64_t work;
    uint64_t era; /* When it began that item, plus one; 0 if it has none. */
    struct tw_segment run;
};

struct builder {
    struct tw_subscriber subscriber;
    struct tw_segment_log_builder log;
    uint64_t era; /* Counts losses of events. */
    struct tw_names workqueues;
    TW_ARRAY(struct queued) queued;
    TW_ARRAY(uint32_t) free_places;
    struct tw_map places;            /* By work: the place in `queued`, plus one. */
    TW_ARRAY(struct worker) workers; /* By thread. */
    TW_ARRAY(struct worker) unknown; /* By CPU plus one, before its first switch. */
};

static void forget_queued(struct builder *builder)
{
    builder->queued.count = builder->free_places.count = 0;
    tw_map_clear(&builder->places);
}

static bool on_queue(struct builder *builder, const struct tw_work_event *item, int64_t ts_ns)
{
    struct tw_str name = { item->workqueue.data,
                           TW_MIN(item->workqueue.size, TW_SEGMENT_KEY_TEXT_BYTES) };

    /* An item that is cancelled never starts. */
    if (builder->places.count == MOST_ITEMS)
        forget_queued(builder);
    uint32_t place = tw_map_get(&builder->places, item->work, 0);

    if (!place && builder->free_places.count)
        place = builder->free_places.items[--builder->free_places.count];
    if (!place)
        place = (uint32_t)builder->queued.count + 1;
    if (!tw_array_extend(&builder->queued, place))
        return false;
    builder->queued.items[place - 1] =
        (struct queued){ ts_ns, tw_names_limit(&builder->workqueues) < MOST_WORKQUEUES
                                    ? tw_names_intern(&builder->workqueues, name)
                                    : tw_names_find(&builder->workqueues, name) };
    return tw_map_put(&builder->places, item->work, 0, place);
}

static bool on_start(struct builder *builder, struct worker *worker,
                     const struct tw_work_event *item, struct tw_segment run)
{
    const uint32_t place = tw_map_get(&builder->places, item->work, 0);
    struct tw_segment_key key = { item->function };

    if (place) {
        const struct queued *queued = &builder->queued.items[place - 1];

        key.detail = tw_names_text(&builder->workqueues, queued->workqueue);
        run.value = tw_add_saturating(run.start_ns - queued->ts_ns, 1);
        tw_map_remove(&builder->places, item->work, 0);
    }
    run.key = tw_segment_log_key(&builder->log, &key);
    *worker = (struct worker){ item->work, builder->era + 1, run };
    return !place || tw_array_push(&builder->free_places, place);
}

/* An item's address can be in use again before it has ended, so ends are paired by worker. */
static struct worker *worker_of(struct builder *builder, tw_thread_number thread, int16_t cpu)
{
    if (thread)
        return tw_array_extend(&builder->workers, (size_t)thread + 1)
                   ? &builder->workers.items[thread]
                   : NULL;
    return tw_array_extend(&builder->unknown, (size_t)(cpu + 2)) ? &builder->unknown.items[cpu + 1]
                                                                 : NULL;
}

static bool take(void *data, const struct tw_match *match, struct tw_error *err)
{
    struct builder *builder = data;
    const int64_t ts_ns = match->event->ts_ns;
    const tw_thread_number thread = tw_subscriber_thread(&builder->subscriber, match);
    struct tw_work_event item;

    if (tw_is_kernel_loss(match->event)) {
        builder->era++;
        forget_queued(builder);
    }
    if (match->topic == LOSS || !tw_work_event_read(match, &item))
        return true;
    if (match->topic == QUEUE)
        return on_queue(builder, &item, ts_ns) || tw_fail_memory(err);
    struct worker *worker = worker_of(builder, thread, match->event->cpu);

    if (!worker)
        return tw_fail_memory(err);
    if (match->topic == START)
        return on_start(builder, worker, &item, (struct tw_segment){ ts_ns, .owner = thread }) ||
               tw_fail_memory(err);
    const bool is_its_end = worker->era == builder->era + 1 && worker->work == item.work;

    worker->era = 0;
    worker->run.end_ns = ts_ns;
    return !is_its_end ||
           tw_segment_log_add(&builder->log, &builder->subscriber.build, &worker->run, err);
}

static void *begin(const struct tw_build *build, struct tw_error *err)
{
    static const struct tw_subscriber_class class = { sizeof(struct builder), topics, TOPICS, 1,
                                                      take };

    return tw_subscriber_create(&class, build, err);
}

static bool finish(void *data, struct tw_range span, struct tw_error *err)
{
    struct builder *builder = data;

    (void)span;
    return tw_names_check(&builder->workqueues, err) &&
           tw_segment_log_finish(&builder->log, &builder->subscriber.build, PART, err);
}

static void discard(void *data)
{
    struct builder *builder = data;

    tw_segment_log_builder_free(&builder->log);
    tw_names_free(&builder->workqueues);
    tw_map_free(&builder->places);
    free(builder->queued.items);
    free(builder->free_places.items);
    free(builder->workers.items);
    free(builder->unknown.items);
    tw_subscriber_destroy(builder);
}

static void close_result(void *result)
{
    tw_segment_log_free(&((struct tw_workqueues *)result)->log);
    free(result);
}

static void *open_result(struct tw_store *store, const void *const *sources, struct tw_error *err)
{
    struct tw_workqueues *result = tw_alloc(1, sizeof *result, err);

    if (!result)
        return NULL;
    result->processes = sources[0];
    if (tw_segment_log_open(&result->log, store, PART, err))
        return result;
    close_result(result);
    return NULL;
}

const struct tw_analysis_class tw_workqueues_analysis = {
    .id = "workqueues",
    .version = 2,
    .sources = { &tw_processes_analysis },
    .begin = begin,
    .consume = tw_subscriber_consume,
    .finish = finish,
    .discard = discard,
    .open = open_result,
    .close = close_result,
    .outputs = tw_workqueue_outputs,
    .tables = (const struct tw_sql_table *const[]){ &tw_sql_work_items_table, NULL },
};
