#include "analyses/sql/child/blocks.h"

enum { SHELVES = 128 };

/* A block is either here or in one cursor, so no scan can lose its events to another. */
static struct shelf {
    const struct tw_store *store; /* NULL if it is empty. */
    size_t block;
    struct tw_batch batch;
} shelves[SHELVES];

static size_t first_block_reaching(const struct tw_event_index *index, int64_t ts_ns)
{
    size_t low = 0;

    for (size_t high = index->blocks.count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (index->blocks.items[middle].times.end_ns < ts_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void swap(struct tw_event_cursor *cursor, struct shelf *shelf)
{
    struct tw_batch held = cursor->batch;

    cursor->batch = shelf->batch;
    shelf->batch = held;
}

static void put_back(struct tw_event_cursor *cursor)
{
    if (cursor->batch.events.count && tw_batch_text_bytes(&cursor->batch) <= TW_BATCH_BYTES) {
        struct shelf *shelf = &shelves[(cursor->next_block - 1) % SHELVES];

        swap(cursor, shelf);
        shelf->store = cursor->store;
        shelf->block = cursor->next_block - 1;
    }
    cursor->batch.events.count = 0;
}

bool tw_sql_aim_cursor(struct tw_sql_trace *trace, struct tw_event_cursor *cursor, int64_t ts_ns,
                       struct tw_error *err)
{
    struct tw_store *store = tw_sql_events(trace, err);

    if (!store)
        return false;
    size_t block = first_block_reaching(&trace->event_index, ts_ns);
    struct shelf *shelf = &shelves[block % SHELVES];

    if (cursor->store == store && cursor->next_block == block + 1 && cursor->batch.events.count)
        return true;
    put_back(cursor);
    cursor->store = store;
    cursor->index = &trace->event_index;
    if (shelf->store == store && shelf->block == block) {
        swap(cursor, shelf);
        tw_batch_free(&shelf->batch);
        shelf->store = NULL;
        cursor->next_block = block + 1;
    }
    return true;
}
