#include "readers/common/subprocess/sender.h"

#include "base/assert.h"
#include "base/os/child_main.h"

/* Before every real time, so that each stream's first turn only finds its first item. */
#define NOT_STARTED INT64_MIN

enum { BATCHES_PER_RELEASE = 32 };

struct turn {
    int64_t ts_ns;
    size_t stream;
};

struct merge {
    struct tw_sender *sender;
    const struct tw_streams *streams;
    struct turn *heap;
    size_t count;
    /* The batch's size after its last whole item, to go back to after a crash. */
    size_t whole_events, whole_field_bytes;
    bool is_fatal;
};

static bool flush(struct tw_sender *sender, struct tw_error *err)
{
    struct tw_subprocess_trailer *trailer = &sender->trailer;
    struct tw_batch *batch = &sender->batch;

    if (!sender->codec)
        sender->codec = tw_codec_create(err);
    if (!sender->codec || !tw_batch_check(batch, err) ||
        !tw_codec_encode(sender->codec, batch, false, &sender->message, err))
        return false;
    for (size_t i = 0; i < batch->events.count; i++) {
        if (!(batch->events.items[i].flags & TW_EVENT_DERIVED)) {
            trailer->records++;
            trailer->last_ns = batch->events.items[i].ts_ns;
        }
    }
    trailer->block_bytes = sender->message.size;
    trailer->done = sender->done;
    trailer->total = sender->total;
    tw_notes_encode(&batch->notes, &sender->message);
    tw_buffer_add(&sender->message, trailer, sizeof *trailer);
    if (!tw_buffer_check(&sender->message, err))
        return false;
    tw_parent_send(tw_buffer_str(&sender->message));
    tw_batch_clear(batch);
    if (++sender->batches_sent % BATCHES_PER_RELEASE == 0)
        tw_release_mapped_pages();
    return true;
}

static inline bool is_earlier(struct turn a, struct turn b)
{
    return a.ts_ns < b.ts_ns || (a.ts_ns == b.ts_ns && a.stream < b.stream);
}

static inline void replace_first(struct merge *merge, struct turn turn)
{
    size_t at = 0;

    for (size_t child = 1; child < merge->count; at = child, child = 2 * at + 1) {
        child += child + 1 < merge->count && is_earlier(merge->heap[child + 1], merge->heap[child]);
        if (!is_earlier(merge->heap[child], turn))
            break;
        merge->heap[at] = merge->heap[child];
    }
    merge->heap[at] = turn;
}

static void drop_first(struct merge *merge)
{
    TW_ASSERT(merge->count > 0);
    replace_first(merge, merge->heap[--merge->count]);
}

static inline void mark_whole(struct merge *merge)
{
    merge->whole_events = merge->sender->batch.events.count;
    merge->whole_field_bytes = merge->sender->batch.fields.size;
}

/* On failure, the stream that was at work is still the heap's first. */
static bool fill_batch(void *context, struct tw_error *err)
{
    struct merge *merge = context;
    const struct tw_streams *streams = merge->streams;

    mark_whole(merge);
    while (merge->count && !tw_batch_is_full(&merge->sender->batch)) {
        struct turn turn = merge->heap[0];

        if (turn.ts_ns != NOT_STARTED &&
            !streams->add(streams->context, turn.stream, turn.ts_ns, err)) {
            merge->is_fatal = true;
            return false;
        }
        mark_whole(merge);
        enum tw_step step = streams->advance(streams->context, turn.stream, &turn.ts_ns, err);

        if (step == TW_STEP_FAILED)
            return false;
        if (step == TW_STEP_ITEM)
            replace_first(merge, turn);
        else
            drop_first(merge);
    }
    return true;
}

static void give_up_stream(struct merge *merge, const struct tw_error *cause)
{
    struct tw_batch *batch = &merge->sender->batch;
    struct turn turn = merge->heap[0];

    batch->events.count = merge->whole_events;
    batch->fields.size = merge->whole_field_bytes;
    tw_notes_warn_with(&batch->notes, TW_WARN_DAMAGED_DATA, 1,
                       turn.ts_ns == NOT_STARTED ? TW_BYTE(0) : TW_TIME(turn.ts_ns),
                       "the rest of %s cannot be read: %s",
                       merge->streams->name(merge->streams->context, turn.stream), cause->message);
    drop_first(merge);
}

bool tw_sender_merge(struct tw_sender *sender, const struct tw_streams *streams,
                     struct tw_error *err)
{
    struct merge merge = { sender, streams, tw_alloc(streams->count, sizeof *merge.heap, err) };
    bool ok = merge.heap;

    for (; ok && merge.count < streams->count; merge.count++)
        merge.heap[merge.count] = (struct turn){ NOT_STARTED, merge.count };
    while (ok && merge.count) {
        if (tw_survive_crash(fill_batch, &merge, err))
            ok = !merge.count || flush(sender, err);
        else if (merge.is_fatal || err->code == TW_ERR_MEMORY)
            ok = false;
        else
            give_up_stream(&merge, err);
    }
    free(merge.heap);
    return ok && flush(sender, err);
}
