#include "analyses/common/tables/blocks.h"

#include "analyses/common/tables/read_ahead.h"

enum { SHELVES = 1024, MOST_SPARES = 16 };

/* Once it is used up, the blocks kept stay: evicting the oldest would never help a sweep. */
#define BUDGET_BYTES TW_MIB(192)

/* A block is either here or in one cursor, so no scan can lose its events to another. */
static struct shelf {
    const struct tw_store *store; /* NULL if it is empty. */
    size_t block;
    struct tw_batch batch;
} shelves[SHELVES];

static size_t shelved_bytes;

/* Batches to decode into. Their memory has been touched, which new memory has not. */
static struct tw_batch spares[MOST_SPARES];
static size_t spare_count;

static size_t bytes_of(const struct tw_batch *batch)
{
    return batch->events.capacity * sizeof *batch->events.items + batch->fields.capacity +
           batch->names.bytes.capacity;
}

void tw_sql_keep_block(struct tw_event_cursor *cursor)
{
    struct shelf *shelf = &shelves[(cursor->next_block - 1) % SHELVES];

    if (cursor->batch.events.count && !shelf->store &&
        shelved_bytes + bytes_of(&cursor->batch) <= BUDGET_BYTES) {
        *shelf = (struct shelf){ cursor->store, cursor->next_block - 1, cursor->batch };
        shelved_bytes += bytes_of(&cursor->batch);
        cursor->batch = spare_count ? spares[--spare_count] : (struct tw_batch){ 0 };
    }
    cursor->at = cursor->batch.events.count = 0;
}

static bool is_shelved(const struct tw_store *store, size_t block)
{
    return shelves[block % SHELVES].store == store && shelves[block % SHELVES].block == block;
}

/* If the block has been decoded, the cursor gets it and stands at its start. */
static void take_out(struct tw_event_cursor *cursor, size_t block)
{
    struct shelf *shelf = &shelves[block % SHELVES];

    if (is_shelved(cursor->store, block)) {
        if (spare_count < MOST_SPARES)
            spares[spare_count++] = cursor->batch;
        else
            tw_batch_free(&cursor->batch);
        cursor->batch = shelf->batch;
        shelved_bytes -= bytes_of(&cursor->batch);
        shelf->store = NULL;
    } else if (!tw_sql_take_read_ahead(cursor->store, block, &cursor->batch)) {
        return;
    }
    cursor->next_block = block + 1;
    cursor->at = 0;
}

/* For a cursor that is moving on to the next block, and so will likely want the one after. */
static void read_beyond(const struct tw_event_cursor *cursor, size_t block)
{
    if (!is_shelved(cursor->store, block + 1))
        tw_sql_read_ahead(cursor->store, cursor->index, block + 1);
}

static void aim(struct tw_sql_trace *trace, struct tw_event_cursor *cursor, size_t block,
                bool is_done)
{
    if (cursor->store == trace->events && cursor->next_block == block + 1 &&
        cursor->batch.events.count)
        return;
    if (!is_done)
        tw_sql_keep_block(cursor);
    cursor->at = cursor->batch.events.count = 0;
    cursor->store = trace->events;
    cursor->index = &trace->event_index;
    take_out(cursor, block);
}

bool tw_sql_aim_cursor(struct tw_sql_trace *trace, struct tw_event_cursor *cursor, int64_t ts_ns,
                       struct tw_error *err)
{
    if (!tw_sql_events(trace, err))
        return false;
    aim(trace, cursor, tw_event_index_block_at(&trace->event_index, ts_ns), false);
    return true;
}

bool tw_sql_load_block(struct tw_sql_trace *trace, struct tw_event_cursor *cursor, size_t block,
                       bool is_done, struct tw_error *err)
{
    bool moves_on = cursor->store == trace->events && cursor->next_block == block;

    aim(trace, cursor, block, is_done);
    if (moves_on)
        read_beyond(cursor, block);
    return tw_events_seek_block(cursor, block, err);
}

enum tw_step tw_sql_next_event(struct tw_event_cursor *cursor, const struct tw_event **event,
                               struct tw_error *err)
{
    size_t block = cursor->next_block;

    if (cursor->at == cursor->batch.events.count) {
        if (shelved_bytes) /* While nothing is kept, this is one pass that will not come back. */
            tw_sql_keep_block(cursor);
        take_out(cursor, block);
        read_beyond(cursor, block);
    }
    return tw_events_next(cursor, event, err);
}
