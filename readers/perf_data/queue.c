#include "readers/perf_data/queue.h"

void tw_pd_queue_free(struct tw_pd_queue *queue)
{
    free(queue->records.items);
    free(queue->spare.items);
    tw_buffer_free(&queue->bodies);
}

static size_t end_of_run(const struct tw_pd_queued *records, size_t at, size_t count)
{
    if (at == count)
        return at;
    while (++at < count && records[at - 1].time <= records[at].time)
        continue;
    return at;
}

/* Merges each two runs that are in order already, as each CPU's records are. Equal times keep their
 * order. False if all were in order. */
static bool merge_runs(struct tw_pd_queue *queue)
{
    tw_pd_queued_list from = queue->records;
    struct tw_pd_queued *to = queue->spare.items;

    for (size_t left = 0, end; left < from.count; left = end) {
        size_t middle = end_of_run(from.items, left, from.count);

        if (!left && middle == from.count)
            return false;
        end = end_of_run(from.items, middle, from.count);
        for (size_t right = middle; left < middle || right < end;) {
            bool takes_left =
                right == end || (left < middle && from.items[left].time <= from.items[right].time);

            *to++ = from.items[takes_left ? left++ : right++];
        }
    }
    queue->records = queue->spare;
    queue->records.count = from.count;
    queue->spare = from;
    return from.count;
}

static void release(struct tw_pd_queue *queue, uint64_t until)
{
    TW_ASSERT(!queue->ready);
    while (merge_runs(queue))
        continue;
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
    if (queue->bodies.failed || !tw_array_reserve(&queue->spare, queue->records.count + 1) ||
        !tw_array_push(&queue->records, queued))
        return false;
    queue->newest = TW_MAX(queue->newest, time);
    if (queue->bodies.size + 2 * queue->records.count * sizeof queued > TW_PD_QUEUE_BYTES) {
        release(queue, 0);
        queue->ready = TW_MAX(queue->ready, (queue->records.count + 1) / 2);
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
    queue->taken = queue->ready = 0;
    uint32_t first = (uint32_t)queue->bodies.size;

    for (size_t i = 0; i < queue->records.count; i++)
        first = TW_MIN(first, records[i].at);
    for (size_t i = 0; i < queue->records.count; i++)
        records[i].at -= first;
    queue->bodies.size -= first;
    memmove(queue->bodies.data, queue->bodies.data + first, queue->bodies.size);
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
