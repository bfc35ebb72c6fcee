#include "analyses/engine/sorter.h"

/* A merge holds one decoded block of each run, so the blocks of late runs are small. */
#define RUN_BLOCK_LIMITS ((struct tw_copy_limits){ TW_TIME_MAX, 1024, TW_KIB(128) })
#define BATCH_LIMITS ((struct tw_copy_limits){ TW_TIME_MAX, TW_BATCH_EVENTS, TW_BATCH_BYTES })
#define RUN_BYTES TW_MIB(16)

/* How far past its usual size a batch may grow to keep one instant together. */
enum { LARGEST_TIE_BATCHES = 8 };

struct piece {
    tw_block_id block;
    uint32_t skipped; /* Its first events, which were late and went to another run. */
};

typedef TW_ARRAY(struct piece) run;

struct run_reader {
    const run *pieces;
    size_t next_piece, at;
    struct tw_batch batch;
    struct tw_name_map names;
    uint64_t names_for; /* The serial of the batch that `names` leads to. */
};

struct head {
    int64_t ts_ns;
    size_t reader;
};

struct merge {
    struct run_reader *readers;
    size_t reader_count;
    TW_ARRAY(struct head) heap;
    uint64_t serial; /* Of the batch being filled, from 1. */
};

struct tw_sorter {
    struct tw_store *store;
    struct tw_sorter_limits limits;
    const atomic_bool *cancel;
    struct tw_codec *codec;
    struct tw_buffer bytes;
    TW_ARRAY(run) runs; /* An event of an earlier run came first in the source, on a tie. */
    int64_t latest_ns;
    struct tw_batch late, small;
    struct tw_name_map names;
    struct merge merge;
};

struct tw_sorter *tw_sorter_create(struct tw_store *scratch, const struct tw_event_index *ordered,
                                   struct tw_sorter_limits limits, const atomic_bool *cancel,
                                   struct tw_error *err)
{
    struct tw_sorter *sorter = tw_alloc(1, sizeof *sorter, err);

    if (!sorter) {
        tw_store_close(scratch);
        return NULL;
    }
    tw_store_abandon(scratch);
    sorter->store = scratch;
    sorter->limits = limits;
    sorter->cancel = cancel;
    sorter->latest_ns = TW_TIME_MIN;
    sorter->codec = tw_codec_create(err);
    bool ok = sorter->codec && tw_array_extend(&sorter->runs, 1);

    for (size_t i = 0; ok && i < ordered->blocks.count; i++) {
        ok =
            tw_array_push(&sorter->runs.items[0], (struct piece){ ordered->blocks.items[i].id, 0 });
        sorter->latest_ns = ordered->blocks.items[i].times.end_ns;
    }
    if (ok)
        return sorter;
    tw_fail_memory(err);
    tw_sorter_destroy(sorter);
    return NULL;
}

static void end_merge(struct merge *merge)
{
    for (size_t i = 0; i < merge->reader_count; i++) {
        tw_batch_free(&merge->readers[i].batch);
        tw_name_map_free(&merge->readers[i].names);
    }
    free(merge->readers);
    free(merge->heap.items);
    *merge = (struct merge){ 0 };
}

void tw_sorter_destroy(struct tw_sorter *sorter)
{
    if (!sorter)
        return;
    end_merge(&sorter->merge);
    for (size_t i = 0; i < sorter->runs.count; i++)
        free(sorter->runs.items[i].items);
    free(sorter->runs.items);
    tw_name_map_free(&sorter->names);
    tw_batch_free(&sorter->late);
    tw_batch_free(&sorter->small);
    tw_buffer_free(&sorter->bytes);
    tw_codec_destroy(sorter->codec);
    tw_store_close(sorter->store);
    free(sorter);
}

static bool add_piece(struct tw_sorter *sorter, run *pieces, const struct tw_buffer *bytes,
                      size_t skipped, struct tw_error *err)
{
    struct piece piece = { tw_store_append(sorter->store, tw_buffer_str(bytes), err),
                           (uint32_t)skipped };

    return piece.block && (tw_array_push(pieces, piece) || tw_fail_memory(err));
}

static bool write_small(struct tw_sorter *sorter, run *pieces, struct tw_error *err)
{
    bool ok = tw_go_on(sorter->cancel, err) && tw_batch_check(&sorter->small, err) &&
              tw_codec_encode(sorter->codec, &sorter->small, false, &sorter->bytes, err) &&
              add_piece(sorter, pieces, &sorter->bytes, 0, err);

    tw_batch_clear(&sorter->small);
    return ok;
}

static bool write_late_run(struct tw_sorter *sorter, struct tw_error *err)
{
    struct tw_batch *late = &sorter->late;

    if (!tw_batch_check(late, err) || !tw_batch_sort(late, err))
        return false;
    if (!tw_array_extend(&sorter->runs, sorter->runs.count + 1))
        return tw_fail_memory(err);
    for (size_t at = 0; at < late->events.count;) {
        if (!tw_name_map_bind(&sorter->names, &late->names, &sorter->small.names))
            return tw_fail_memory(err);
        at += tw_batch_copy(&sorter->small, late, at, RUN_BLOCK_LIMITS, &sorter->names);
        if (!write_small(sorter, tw_array_last(&sorter->runs), err))
            return false;
    }
    tw_batch_clear(late);
    return true;
}

bool tw_sorter_add(struct tw_sorter *sorter, const struct tw_batch *batch,
                   const struct tw_packed_events *packed, struct tw_error *err)
{
    const struct tw_copy_limits while_late = { sorter->latest_ns - 1, SIZE_MAX, SIZE_MAX };

    if (!tw_name_map_bind(&sorter->names, &batch->names, &sorter->late.names))
        return tw_fail_memory(err);
    size_t late_count = tw_batch_copy(&sorter->late, batch, 0, while_late, &sorter->names);

    if (late_count < batch->events.count) {
        sorter->latest_ns = packed->block.times.end_ns;
        if (!add_piece(sorter, &sorter->runs.items[0], &packed->bytes, late_count, err))
            return false;
    }
    if (sorter->late.events.count >= sorter->limits.run_events ||
        tw_batch_text_bytes(&sorter->late) >= RUN_BYTES)
        return write_late_run(sorter, err);
    return true;
}

/* Makes sure that the reader has an event in hand, unless its run has ended. */
static enum tw_step fill_reader(struct tw_sorter *sorter, struct run_reader *reader,
                                struct tw_error *err)
{
    while (reader->at >= reader->batch.events.count) {
        if (reader->next_piece == reader->pieces->count) {
            tw_batch_free(&reader->batch);
            return TW_STEP_END;
        }
        struct piece piece = reader->pieces->items[reader->next_piece++];

        if (!tw_store_read(sorter->store, piece.block, &sorter->bytes, err) ||
            !tw_codec_decode(sorter->codec, tw_buffer_str(&sorter->bytes), &reader->batch, err))
            return TW_STEP_FAILED;
        reader->at = piece.skipped;
        reader->names_for = 0;
    }
    return TW_STEP_ITEM;
}

static bool comes_first(struct head a, struct head b)
{
    return a.ts_ns < b.ts_ns || (a.ts_ns == b.ts_ns && a.reader < b.reader);
}

static void sift_down(struct merge *merge, size_t at)
{
    struct head *heap = merge->heap.items;

    for (size_t child; (child = 2 * at + 1) < merge->heap.count; at = child) {
        if (child + 1 < merge->heap.count && comes_first(heap[child + 1], heap[child]))
            child++;
        if (!comes_first(heap[child], heap[at]))
            break;
        struct head lower = heap[at];

        heap[at] = heap[child];
        heap[child] = lower;
    }
}

static bool begin_merge(struct tw_sorter *sorter, size_t first_run, size_t count,
                        struct tw_error *err)
{
    struct merge *merge = &sorter->merge;

    merge->readers = tw_alloc(count, sizeof *merge->readers, err);
    if (!merge->readers)
        return false;
    merge->reader_count = count;
    for (size_t i = 0; i < count; i++) {
        struct run_reader *reader = &merge->readers[i];

        reader->pieces = &sorter->runs.items[first_run + i];
        enum tw_step step = fill_reader(sorter, reader, err);

        if (step == TW_STEP_FAILED)
            return false;
        if (step == TW_STEP_ITEM &&
            !tw_array_push(&merge->heap,
                           (struct head){ reader->batch.events.items[reader->at].ts_ns, i }))
            return tw_fail_memory(err);
    }
    for (size_t i = merge->heap.count / 2; i-- > 0;)
        sift_down(merge, i);
    return true;
}

/* The latest time at which the events of the top run still come before those of all others. */
static int64_t lead_of_top(const struct merge *merge)
{
    const struct head *heap = merge->heap.items;
    int64_t until_ns = TW_TIME_MAX;

    for (size_t child = 1; child < TW_MIN(merge->heap.count, 3); child++)
        until_ns = TW_MIN(until_ns, heap[child].ts_ns - (heap[child].reader < heap[0].reader));
    return until_ns;
}

static bool move_earliest(struct tw_sorter *sorter, struct tw_batch *batch,
                          struct tw_copy_limits limits, struct tw_error *err)
{
    struct merge *merge = &sorter->merge;
    struct head *top = &merge->heap.items[0];
    struct run_reader *reader = &merge->readers[top->reader];

    if (reader->names_for != merge->serial &&
        !tw_name_map_bind(&reader->names, &reader->batch.names, &batch->names))
        return tw_fail_memory(err);
    reader->names_for = merge->serial;
    limits.until_ns = TW_MIN(limits.until_ns, lead_of_top(merge));
    reader->at += tw_batch_copy(batch, &reader->batch, reader->at, limits, &reader->names);
    enum tw_step step = fill_reader(sorter, reader, err);

    if (step == TW_STEP_ITEM)
        top->ts_ns = reader->batch.events.items[reader->at].ts_ns;
    else
        *top = merge->heap.items[--merge->heap.count];
    sift_down(merge, 0);
    return step != TW_STEP_FAILED;
}

static bool merge_into(struct tw_sorter *sorter, struct tw_batch *batch,
                       struct tw_copy_limits limits, struct tw_error *err)
{
    const struct merge *merge = &sorter->merge;

    while (merge->heap.count && !batch->fields.failed &&
           merge->heap.items[0].ts_ns <= limits.until_ns && batch->events.count < limits.events &&
           tw_batch_text_bytes(batch) < limits.text_bytes) {
        if (!move_earliest(sorter, batch, limits, err))
            return false;
    }
    return tw_batch_check(batch, err);
}

/* Replaces `count` neighbouring runs with their merge. */
static bool combine_runs(struct tw_sorter *sorter, size_t first, size_t count, struct tw_error *err)
{
    run *runs = sorter->runs.items;
    run combined = { 0 };
    bool ok = begin_merge(sorter, first, count, err);

    while (ok && sorter->merge.heap.count) {
        sorter->merge.serial++;
        ok = merge_into(sorter, &sorter->small, RUN_BLOCK_LIMITS, err) &&
             write_small(sorter, &combined, err);
    }
    end_merge(&sorter->merge);
    for (size_t i = 0; i < count; i++)
        free(runs[first + i].items);
    runs[first] = combined;
    memmove(runs + first + 1, runs + first + count,
            (sorter->runs.count - first - count) * sizeof *runs);
    sorter->runs.count -= count - 1;
    return ok;
}

static bool begin_last_merge(struct tw_sorter *sorter, struct tw_error *err)
{
    size_t fan_in = sorter->limits.fan_in;

    if (sorter->late.events.count && !write_late_run(sorter, err))
        return false;
    tw_batch_free(&sorter->late);
    for (size_t first = 1; sorter->runs.count > fan_in; first++) {
        if (first + 2 > sorter->runs.count)
            first = 1;
        size_t count =
            TW_MIN(TW_MIN(fan_in, sorter->runs.count - first), sorter->runs.count - fan_in + 1);

        if (!combine_runs(sorter, first, count, err))
            return false;
    }
    return begin_merge(sorter, 0, sorter->runs.count, err);
}

enum tw_step tw_sorter_next(struct tw_sorter *sorter, struct tw_batch *batch, struct tw_error *err)
{
    if (!sorter->merge.readers && !begin_last_merge(sorter, err))
        return TW_STEP_FAILED;
    if (!sorter->merge.heap.count)
        return TW_STEP_END;
    sorter->merge.serial++;
    if (!merge_into(sorter, batch, BATCH_LIMITS, err))
        return TW_STEP_FAILED;
    const struct tw_copy_limits last_instant = { tw_array_last(&batch->events)->ts_ns,
                                                 LARGEST_TIE_BATCHES * BATCH_LIMITS.events,
                                                 LARGEST_TIE_BATCHES * BATCH_LIMITS.text_bytes };

    return merge_into(sorter, batch, last_instant, err) ? TW_STEP_ITEM : TW_STEP_FAILED;
}
