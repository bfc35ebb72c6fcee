/* The event store: all of a trace's events in time order, in compressed blocks found by time or
 * rank. A rank numbers the source's records from 0; derived events have none. */
#pragma once

#include "base/event/batch_codec.h"
#include "storage/store/store.h"

struct tw_event_block {
    tw_block_id id;
    struct tw_range times; /* Of its first and last event. */
    uint64_t first_rank;
    uint32_t ranked; /* How many of its events have a rank. */
};

/* What an event store says about its trace. Zeroed, it is an empty one. */
struct tw_event_index {
    TW_ARRAY(struct tw_event_block) blocks;
    uint64_t count;       /* Of ranked events. */
    struct tw_range span; /* From the first time to the last, ends of complete calls included. */
    bool has_times;
    struct tw_notes notes;
};

/* A sorted, non-empty batch that is ready to be stored. Zeroed, it is ready for tw_events_pack().
 */
struct tw_packed_events {
    struct tw_buffer bytes;
    struct tw_event_block block;
    struct tw_range span;
    bool has_times;
};

/* Touches nothing shared, so many threads can pack while one appends. */
TW_NODISCARD bool tw_events_pack(struct tw_codec *codec, const struct tw_batch *batch,
                                 bool compress, struct tw_packed_events *packed,
                                 struct tw_error *err);
/* The same from a block that was packed before, which it also decodes into `batch`. */
TW_NODISCARD bool tw_events_repack(struct tw_codec *codec, struct tw_str block,
                                   struct tw_batch *batch, struct tw_packed_events *packed,
                                   struct tw_error *err);
TW_NODISCARD bool tw_events_append(struct tw_store *store, struct tw_event_index *index,
                                   const struct tw_packed_events *packed, struct tw_error *err);

TW_NODISCARD bool tw_event_index_save(const struct tw_event_index *index, struct tw_store *store,
                                      struct tw_error *err);
TW_NODISCARD bool tw_event_index_load(struct tw_event_index *index, struct tw_store *store,
                                      struct tw_error *err);
void tw_event_index_free(struct tw_event_index *index);

/* The first block with an event at or after `ts_ns`, or the number of blocks. */
size_t tw_event_index_block_at(const struct tw_event_index *index, int64_t ts_ns);

/* Reads a finished event store. Start with `store` and `index` set, and seek before reading.
 * Use from one thread at a time; any number of cursors may share a store. */
struct tw_event_cursor {
    struct tw_store *store;
    const struct tw_event_index *index;
    struct tw_batch batch; /* Holds the names and fields of the event last returned. */
    uint64_t rank;         /* Of the next event that has one. */
    size_t next_block, at;
    struct tw_codec *codec;
    struct tw_buffer bytes;
};

void tw_event_cursor_free(struct tw_event_cursor *cursor);

/* Moves to the start of a block, or with one past the last to the end. */
TW_NODISCARD bool tw_events_seek_block(struct tw_event_cursor *cursor, size_t number,
                                       struct tw_error *err);

/* Moves before the first event at or after `ts_ns`. */
TW_NODISCARD bool tw_events_seek_time(struct tw_event_cursor *cursor, int64_t ts_ns,
                                      struct tw_error *err);

/* Moves before the event of this rank, or to the end. */
TW_NODISCARD bool tw_events_seek_rank(struct tw_event_cursor *cursor, uint64_t rank,
                                      struct tw_error *err);

/* Gives derived events too. The event is valid until the cursor moves. */
enum tw_step tw_events_next(struct tw_event_cursor *cursor, const struct tw_event **event,
                            struct tw_error *err);

/* The event that has `ordinal` others of the same instant before it, or NULL in `*event`. */
TW_NODISCARD bool tw_events_find(struct tw_event_cursor *cursor, int64_t ts_ns, uint32_t ordinal,
                                 const struct tw_event **event, struct tw_error *err);
