/* Links: each is a cause and its effect. They are found by either end, and as arrows by range.
 *
 * Links are written in runs of a fixed length, so memory does not grow with their number. A run has
 * its links in blocks, sorted by the track and time of their effects, and after those an index: the
 * track and time of each cause, sorted, with its link's place in the run. Only the bounds of the
 * blocks are kept in memory. A zoomed-out view reads neither, but a summary: series/arrows.h. */
#pragma once

#include "storage/series/arrows.h"

enum tw_link_side { TW_CAUSE, TW_EFFECT, TW_LINK_SIDES };

#define TW_ANY_TRACK UINT32_MAX

/* The store searches by the first two. What the numbers mean is the owner's business. */
struct tw_link_place {
    int64_t ts_ns;
    uint32_t track; /* Below 2^31, as is `row`. */
    uint32_t row;   /* Where its arrow is drawn, or 0: see TW_ARROW_ON_TRACK. */
    uint32_t name;
    uint64_t item;
};

struct tw_stored_link {
    struct tw_link_place ends[TW_LINK_SIDES];
    uint32_t kind, name;
};

/* The end of an arrow is its place's `row`; without one it is the `track`, with this bit set. */
#define TW_ARROW_ON_TRACK (UINT32_C(1) << 31)

/* The bounds of a block, on the side that it is sorted by. */
struct tw_link_block {
    tw_block_id id;
    uint32_t first_track, last_track;
    struct tw_range times;
};

enum { TW_BLOCK_LINKS = 256, TW_RUN_BLOCKS = 128, TW_RUN_LINKS = TW_BLOCK_LINKS * TW_RUN_BLOCKS };

/* Use from one thread at a time. */
struct tw_link_writer;

/* `store` and `budget` must outlive it. A store holds one set of links. */
struct tw_link_writer *tw_link_writer_create(struct tw_store *store, struct tw_budget *budget,
                                             struct tw_error *err);
void tw_link_writer_destroy(struct tw_link_writer *writer); /* Accepts NULL. */

/* An effect must not be earlier than its cause, nor than the effect added before it. */
TW_NODISCARD bool tw_link_writer_add(struct tw_link_writer *writer,
                                     const struct tw_stored_link *link, struct tw_error *err);
TW_NODISCARD bool tw_link_writer_finish(struct tw_link_writer *writer, struct tw_error *err);

/* Thread-safe. */
struct tw_link_store {
    uint64_t count;
    struct tw_arrows arrows;
    uint64_t cache_serial;
    TW_ARRAY(struct tw_link_block) blocks[TW_LINK_SIDES];
    TW_ARRAY(struct tw_range) runs[TW_LINK_SIDES];
};

/* `links` must be zeroed, and borrows the store. Free it whatever the result. */
TW_NODISCARD bool tw_link_store_open(struct tw_link_store *links, struct tw_store *store,
                                     struct tw_error *err);
void tw_link_store_free(struct tw_link_store *links);

/* The links whose end on `side` lies in `range` and on `track`, which may be TW_ANY_TRACK. */
struct tw_link_search {
    enum tw_link_side side;
    uint32_t track;
    struct tw_range range;
    bool (*visit)(void *context, const struct tw_stored_link *link); /* False ends the search. */
    void *context;
};

/* Visits them in no particular order, but always the same. */
TW_NODISCARD bool tw_link_store_search(const struct tw_link_store *links,
                                       const struct tw_link_search *search, struct tw_error *err);
