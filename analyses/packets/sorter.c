#include "analyses/packets/sorter.h"

struct run {
    struct tw_tcp_packet head;
    uint64_t rank; /* Of that. */
    struct tw_packet_cursor *cursor;
};

void tw_packet_sorter_free(struct tw_packet_sorter *sorter)
{
    for (size_t i = 0; i < sorter->runs.count; i++)
        free(sorter->runs.items[i].blocks.items);
    free(sorter->runs.items);
    free(sorter->pending.items);
}

static bool write_pending(struct tw_packet_sorter *sorter, struct tw_packet_table *table,
                          struct tw_error *err)
{
    size_t count = sorter->pending.count;

    tw_array_sort(&sorter->pending, tw_packets_by_key);
    sorter->pending.count = 0;
    for (size_t at = 0; at < count; at += TW_BLOCK_PACKETS) {
        if (!tw_packet_table_append(table, sorter->store, &sorter->pending.items[at],
                                    TW_MIN(count - at, TW_BLOCK_PACKETS), err))
            return false;
    }
    return true;
}

static bool write_run(struct tw_packet_sorter *sorter, struct tw_error *err)
{
    return (tw_array_push(&sorter->runs, (struct tw_packet_table){ TW_BY_KEY }) ||
            tw_fail_memory(err)) &&
           write_pending(sorter, tw_array_last(&sorter->runs), err);
}

bool tw_packet_sorter_add(struct tw_packet_sorter *sorter, const struct tw_tcp_packet *packet,
                          struct tw_error *err)
{
    return (sorter->pending.count < sorter->run_packets || write_run(sorter, err)) &&
           (tw_array_push(&sorter->pending, *packet) || tw_fail_memory(err));
}

static void sift_down(struct run *heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        struct run parent = heap[at];

        child +=
            child + 1 < count && tw_packets_by_key(&heap[child + 1].head, &heap[child].head) < 0;
        if (tw_packets_by_key(&parent.head, &heap[child].head) <= 0)
            return;
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

static bool merge(struct tw_packet_sorter *sorter, struct run *heap, struct tw_packet_table *table,
                  const atomic_bool *cancel, struct tw_error *err)
{
    struct tw_tcp_packet block[TW_BLOCK_PACKETS];
    size_t count = sorter->runs.count;
    size_t filled = 0;

    for (size_t i = count; i--;)
        sift_down(heap, count, i);
    while (count) {
        block[filled++] = heap->head;
        if (++heap->rank < heap->cursor->table->count)
            heap->head = *tw_packet_at(heap->cursor, heap->rank);
        else
            *heap = heap[--count];
        sift_down(heap, count, 0);
        if (filled < TW_BLOCK_PACKETS && count)
            continue;
        if (!tw_go_on(cancel, err) ||
            !tw_packet_table_append(table, sorter->store, block, filled, err))
            return false;
        filled = 0;
    }
    return true;
}

bool tw_packet_sorter_finish(struct tw_packet_sorter *sorter, struct tw_packet_table *table,
                             const atomic_bool *cancel, struct tw_error *err)
{
    struct tw_error unreadable = { 0 };

    if (!sorter->runs.count)
        return write_pending(sorter, table, err);
    if (!write_run(sorter, err))
        return false;
    struct tw_packet_cursor *cursors = tw_alloc(sorter->runs.count, sizeof *cursors, err);
    struct run *heap = tw_alloc(sorter->runs.count, sizeof *heap, err);

    for (size_t i = 0; cursors && heap && i < sorter->runs.count; i++) {
        cursors[i].table = &sorter->runs.items[i];
        cursors[i].source.store = sorter->store;
        cursors[i].err = &unreadable;
        heap[i] = (struct run){ *tw_packet_at(&cursors[i], 0), 0, &cursors[i] };
    }
    bool ok = cursors && heap && merge(sorter, heap, table, cancel, err);

    free(cursors);
    free(heap);
    if (unreadable.code)
        *err = unreadable;
    return ok && !unreadable.code;
}
