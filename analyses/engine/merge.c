#include "analyses/engine/merge.h"

/* How far past its usual size a batch may grow to keep one instant together. */
enum { LARGEST_TIE_BATCHES = 8 };

struct tw_run_head {
    int64_t ts_ns;
    struct tw_run *run;
};

void tw_run_destroy(struct tw_run *run)
{
    if (!run)
        return;
    tw_batch_free(&run->batch);
    tw_name_map_free(&run->names);
    free(run->blocks.items);
    free(run);
}

void tw_merge_free(struct tw_merge *merge)
{
    for (size_t i = 0; i < merge->heap.count; i++)
        tw_run_destroy(merge->heap.items[i].run);
    for (size_t i = 0; i < merge->ended.count; i++)
        tw_run_destroy(merge->ended.items[i]);
    free(merge->heap.items);
    free(merge->ended.items);
    tw_codec_destroy(merge->codec);
    tw_buffer_free(&merge->bytes);
    *merge = (struct tw_merge){ 0 };
}

static inline bool has_event_in_hand(const struct tw_run *run)
{
    return run->at < run->batch.events.count;
}

/* False if it has ended. A block is decoded only once its events are due. */
static inline bool find_head(struct tw_run *run, struct tw_run_head *head)
{
    if (has_event_in_hand(run))
        *head = (struct tw_run_head){ run->batch.events.items[run->at].ts_ns, run };
    else if (run->next_block < run->blocks.count)
        *head = (struct tw_run_head){ run->blocks.items[run->next_block].times.start_ns, run };
    else
        return false;
    return true;
}

static bool decode_next(struct tw_merge *merge, struct tw_run *run, struct tw_error *err)
{
    tw_block_id block = run->blocks.items[run->next_block++].id;

    if (!merge->codec)
        merge->codec = tw_codec_create(err);
    run->at = run->names_for = 0;
    return merge->codec && tw_store_read(merge->store, block, &merge->bytes, err) &&
           tw_codec_decode(merge->codec, tw_buffer_str(&merge->bytes), &run->batch, err);
}

static inline bool comes_first(struct tw_run_head a, struct tw_run_head b)
{
    return TW_UNLIKELY(a.ts_ns == b.ts_ns) ? a.run->order < b.run->order : a.ts_ns < b.ts_ns;
}

bool tw_merge_add(struct tw_merge *merge, struct tw_run *run, struct tw_error *err)
{
    size_t count = merge->heap.count + 1;
    struct tw_run_head head;

    run->next_block = run->at = run->names_for = 0;
    bool has_room = tw_array_reserve(&merge->heap, count) &&
                    tw_array_reserve(&merge->ended, merge->ended.count + count);

    if (!has_room || !find_head(run, &head)) {
        tw_run_destroy(run);
        return has_room || tw_fail_memory(err);
    }
    struct tw_run_head *heap = merge->heap.items;
    size_t at = merge->heap.count++;

    for (; at && comes_first(head, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = head;
    return true;
}

static void replace_top(struct tw_merge *merge, struct tw_run_head head)
{
    struct tw_run_head *heap = merge->heap.items;
    size_t at = 0;

    for (size_t child; (child = 2 * at + 1) < merge->heap.count; at = child) {
        child += child + 1 < merge->heap.count && comes_first(heap[child + 1], heap[child]);
        if (!comes_first(heap[child], head))
            break;
        heap[at] = heap[child];
    }
    heap[at] = head;
}

/* The latest time at which the events of the top run still come before those of all others. */
static int64_t lead_of_top(const struct tw_merge *merge)
{
    const struct tw_run_head *heap = merge->heap.items;
    int64_t until_ns = TW_TIME_MAX;

    for (size_t child = 1; child < TW_MIN(merge->heap.count, 3); child++)
        until_ns =
            TW_MIN(until_ns, heap[child].ts_ns - (heap[child].run->order < heap->run->order));
    return until_ns;
}

/* After events have been taken from the top run. */
static inline void move_on(struct tw_merge *merge)
{
    struct tw_run *run = merge->heap.items->run;
    struct tw_run_head head;

    if (!find_head(run, &head)) {
        merge->ended.items[merge->ended.count++] = run;
        head = merge->heap.items[--merge->heap.count];
    }
    replace_top(merge, head);
}

static bool move_earliest(struct tw_merge *merge, struct tw_batch *batch,
                          struct tw_copy_limits limits, struct tw_error *err)
{
    struct tw_run *run = merge->heap.items->run;

    if (!has_event_in_hand(run) && !decode_next(merge, run, err))
        return false;
    if (run->names_for != merge->serial &&
        !tw_name_map_bind(&run->names, &run->batch.names, &batch->names))
        return tw_fail_memory(err);
    run->names_for = merge->serial;
    limits.until_ns = TW_MIN(limits.until_ns, lead_of_top(merge));
    run->at += tw_batch_copy(batch, &run->batch, run->at, limits, &run->names);
    move_on(merge);
    return true;
}

static inline bool has_lone_block(const struct tw_merge *merge, size_t events)
{
    const struct tw_run *run = merge->heap.items->run;

    if (has_event_in_hand(run))
        return false;
    const struct tw_event_block *block = &run->blocks.items[run->next_block];

    return block->ranked >= events && block->times.end_ns < lead_of_top(merge) &&
           (run->next_block + 1 == run->blocks.count ||
            block->times.end_ns < block[1].times.start_ns);
}

enum tw_step tw_merge_take_block(struct tw_merge *merge, size_t events, struct tw_buffer *block,
                                 struct tw_error *err)
{
    if (!tw_merge_has_events(merge) || !has_lone_block(merge, events))
        return TW_STEP_END;
    struct tw_run *run = merge->heap.items->run;
    tw_block_id id = run->blocks.items[run->next_block++].id;

    move_on(merge);
    return tw_store_read(merge->store, id, block, err) ? TW_STEP_ITEM : TW_STEP_FAILED;
}

static bool take_until(struct tw_merge *merge, struct tw_copy_limits limits, struct tw_batch *batch,
                       struct tw_error *err)
{
    while (merge->heap.count && !batch->fields.failed &&
           merge->heap.items->ts_ns <= limits.until_ns && batch->events.count < limits.events &&
           tw_batch_text_bytes(batch) < limits.text_bytes) {
        if (batch->events.count &&
            tw_array_last(&batch->events)->ts_ns < merge->heap.items->ts_ns &&
            has_lone_block(merge, limits.events / 2))
            break;
        if (!move_earliest(merge, batch, limits, err))
            return false;
    }
    return tw_batch_check(batch, err);
}

bool tw_merge_take(struct tw_merge *merge, size_t events, size_t text_bytes, struct tw_batch *batch,
                   struct tw_error *err)
{
    TW_ASSERT(tw_merge_has_events(merge) && !batch->events.count);
    merge->serial++;
    if (!take_until(merge, (struct tw_copy_limits){ TW_TIME_MAX, events, text_bytes }, batch, err))
        return false;
    const struct tw_copy_limits last_instant = { tw_array_last(&batch->events)->ts_ns,
                                                 LARGEST_TIE_BATCHES * events,
                                                 LARGEST_TIE_BATCHES * text_bytes };

    return take_until(merge, last_instant, batch, err);
}
