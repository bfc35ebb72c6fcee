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

/* Makes sure that the run has an event in hand, unless it has ended. */
static enum tw_step fill_run(struct tw_merge *merge, struct tw_run *run, struct tw_error *err)
{
    while (run->at == run->batch.events.count) {
        if (run->next_block == run->blocks.count)
            return TW_STEP_END;
        if (!merge->codec)
            merge->codec = tw_codec_create(err);
        if (!merge->codec ||
            !tw_store_read(merge->store, run->blocks.items[run->next_block++], &merge->bytes,
                           err) ||
            !tw_codec_decode(merge->codec, tw_buffer_str(&merge->bytes), &run->batch, err))
            return TW_STEP_FAILED;
        run->at = run->names_for = 0;
    }
    return TW_STEP_ITEM;
}

static inline bool comes_first(struct tw_run_head a, struct tw_run_head b)
{
    return TW_UNLIKELY(a.ts_ns == b.ts_ns) ? a.run->order < b.run->order : a.ts_ns < b.ts_ns;
}

bool tw_merge_add(struct tw_merge *merge, struct tw_run *run, struct tw_error *err)
{
    size_t count = merge->heap.count + 1;
    enum tw_step step = TW_STEP_FAILED;

    run->next_block = run->at = run->names_for = 0;
    if (tw_array_reserve(&merge->heap, count) &&
        tw_array_reserve(&merge->ended, merge->ended.count + count))
        step = fill_run(merge, run, err);
    else
        tw_fail_memory(err);
    if (step != TW_STEP_ITEM) {
        tw_run_destroy(run);
        return step == TW_STEP_END;
    }
    const struct tw_run_head head = { run->batch.events.items->ts_ns, run };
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

static bool move_earliest(struct tw_merge *merge, struct tw_batch *batch,
                          struct tw_copy_limits limits, struct tw_error *err)
{
    struct tw_run *run = merge->heap.items->run;

    if (run->names_for != merge->serial &&
        !tw_name_map_bind(&run->names, &run->batch.names, &batch->names))
        return tw_fail_memory(err);
    run->names_for = merge->serial;
    limits.until_ns = TW_MIN(limits.until_ns, lead_of_top(merge));
    run->at += tw_batch_copy(batch, &run->batch, run->at, limits, &run->names);
    enum tw_step step = fill_run(merge, run, err);

    if (step == TW_STEP_ITEM) {
        replace_top(merge, (struct tw_run_head){ run->batch.events.items[run->at].ts_ns, run });
    } else {
        merge->ended.items[merge->ended.count++] = run;
        replace_top(merge, merge->heap.items[--merge->heap.count]);
    }
    return step != TW_STEP_FAILED;
}

static bool take_until(struct tw_merge *merge, struct tw_copy_limits limits, struct tw_batch *batch,
                       struct tw_error *err)
{
    while (merge->heap.count && !batch->fields.failed &&
           merge->heap.items->ts_ns <= limits.until_ns && batch->events.count < limits.events &&
           tw_batch_text_bytes(batch) < limits.text_bytes) {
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
