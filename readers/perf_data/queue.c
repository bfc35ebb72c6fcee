#include "readers/perf_data/queue.h"

void tw_pd_queue_free(struct tw_pd_queue *queue)
{
    free(queue->records.items);
    tw_buffer_free(&queue->bodies);
}

static int by_arrival(const void *left, const void *right)
{
    return TW_COMPARE(((const struct tw_pd_queued *)left)->at,
                      ((const struct tw_pd_queued *)right)->at);
}

static int by_time(const void *left, const void *right)
{
    const struct tw_pd_queued *a = left;
    const struct tw_pd_queued *b = right;

    return a->time != b->time ? TW_COMPARE(a->time, b->time) : by_arrival(a, b);
}

static void release(struct tw_pd_queue *queue, uint64_t until)
{
    TW_ASSERT(!queue->ready);
    tw_array_sort(&queue->records, by_time);
    while (queue->ready < queue->records.count && queue->records.items[queue->ready].time <= until)
        queue->ready++;
}

bool tw_pd_queue_add(struct tw_pd_queue *queue, const struct tw_pd_record *record, uint64_t time)
{
    const struct tw_pd_queued queued = { time,
                                         record->offset,
                                         (uint32_t)queue->bodies.size,
                                         (uint16_t)record->body.size,
                                         record->misc,
                                         (uint8_t)record->type };

    tw_buffer_add_str(&queue->bodies, record->body);
    if (queue->bodies.failed || !tw_array_push(&queue->records, queued))
        return false;
    queue->newest = TW_MAX(queue->newest, time);
    /* Sorting takes a second copy of the list. */
    if (queue->bodies.size + 2 * queue->records.count * sizeof queued > TW_PD_QUEUE_BYTES) {
        release(queue, 0);
        queue->ready = TW_MAX(queue->ready, queue->records.count / 2);
        queue->forced_until = queue->records.items[queue->ready - 1].time;
    }
    return true;
}

void tw_pd_queue_end_round(struct tw_pd_queue *queue)
{
    release(queue, queue->newest_of_last_round);
    queue->newest_of_last_round = queue->newest;
}

void tw_pd_queue_end(struct tw_pd_queue *queue)
{
    release(queue, UINT64_MAX);
}

static void drop_taken(struct tw_pd_queue *queue)
{
    struct tw_pd_queued *records = queue->records.items;

    queue->records.count -= queue->taken;
    memmove(records, records + queue->taken, queue->records.count * sizeof *records);
    queue->taken = queue->ready = queue->bodies.size = 0;
    tw_array_sort(&queue->records, by_arrival);
    for (size_t i = 0; i < queue->records.count; i++) {
        memmove(queue->bodies.data + queue->bodies.size, queue->bodies.data + records[i].at,
                records[i].size);
        records[i].at = (uint32_t)queue->bodies.size;
        queue->bodies.size += records[i].size;
    }
}

bool tw_pd_queue_take(struct tw_pd_queue *queue, struct tw_pd_record *record, uint64_t *time)
{
    if (queue->taken == queue->ready) {
        if (queue->taken)
            drop_taken(queue);
        return false;
    }
    const struct tw_pd_queued *next = &queue->records.items[queue->taken++];

    *record = (struct tw_pd_record){ next->type,
                                     next->misc,
                                     { (const char *)queue->bodies.data + next->at, next->size },
                                     next->offset };
    *time = next->time;
    return true;
}
