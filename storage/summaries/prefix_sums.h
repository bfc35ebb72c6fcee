/* A tally: amounts along the time axis, stored so that their exact sum up to any instant costs one
 * small block, however many came before. A chart is the differences between such sums.
 *
 *   root = kind, page count, (block id, distance to its last time, its sum)..., last page
 *   page = count, form, times, running sums unless all amounts are 1, tags
 *
 * Times and sums are lists of elias_fano.h. */
#pragma once

#include "base/array.h"
#include "base/budget.h"
#include "base/range.h"
#include "storage/store/block_cache.h"
#include "storage/summaries/elias_fano.h"

enum tw_tally_kind {
    TW_TALLY_INSTANTS,  /* An amount counts from `end_ns` on. */
    TW_TALLY_STRETCHES, /* It is the length of a stretch that ends then. They must not overlap. */
};

struct tw_tally_item {
    int64_t end_ns;
    int64_t amount; /* 0 or more. Those of 512 items in a row must add up within INT64_MAX. */
    uint32_t tag;   /* The owner's. */
};

enum { TW_TALLY_PAGE_ITEMS = 512, TW_TALLY_PAGE_TICKS = TW_ASCENDING_VALUES };

/* Writing. Use one writer, and its tallies, from one thread at a time. */

/* Start with only `store` and `budget` set. The first failure is kept in `err`. */
struct tw_tally_writer {
    struct tw_store *store;
    struct tw_budget *budget;
    size_t cramped_bytes;
    TW_ARRAY(struct tw_written_page) pages;
    struct tw_buffer page, root;
    struct tw_error err;
};

/* The open end of one tally. Zeroed, it is empty. */
struct tw_tally_builder {
    uint8_t *bytes;
    int64_t first_ns, end_ns; /* Of the first item in `bytes`, and of the last one added. */
    uint32_t last_page;       /* In the writer's, plus one. */
    uint16_t size, capacity, count;
};

/* For tw_tally_add(). */
bool tw_tally_make_room(struct tw_tally_writer *writer, struct tw_tally_builder *tally,
                        int64_t end_ns);
enum { TW_TALLY_ITEM_ROOM = 1 + 3 * TW_WORD_BYTES };

/* How many bytes a number has beyond its first. */
static inline unsigned tw_further_bytes(uint64_t value)
{
    return (63 - (unsigned)__builtin_clzll(value | 1)) / 8;
}

/* The item must not end before the one added before it. Until they fill a page, items wait as a
 * byte of three sizes, and then distance, amount and tag; the branches of varints cost more. */
static inline void tw_tally_add(struct tw_tally_writer *writer, struct tw_tally_builder *tally,
                                struct tw_tally_item item)
{
    if (TW_UNLIKELY(tally->count % TW_TALLY_PAGE_ITEMS == 0 || item.end_ns < tally->end_ns ||
                    tally->capacity - tally->size < TW_TALLY_ITEM_ROOM) &&
        !tw_tally_make_room(writer, tally, item.end_ns))
        return;
    uint64_t distance = (uint64_t)(item.end_ns - tally->end_ns);
    unsigned sizes[] = { tw_further_bytes(distance), tw_further_bytes((uint64_t)item.amount),
                         tw_further_bytes(item.tag) };
    uint8_t *to = tally->bytes + tally->size;

    tw_prefetch_beyond(to, TW_CACHE_LINE_BYTES);
    tally->size += (uint16_t)(4 + sizes[0] + sizes[1] + sizes[2]);
    tally->count++;
    tally->end_ns = item.end_ns;
    to[0] = (uint8_t)(sizes[0] | sizes[1] << 3 | sizes[2] << 6);
    tw_store64(to + 1, distance);
    tw_store64(to + 2 + sizes[0], (uint64_t)item.amount);
    tw_store64(to + 3 + sizes[0] + sizes[1], item.tag);
}

/* The fast way to add amounts of 1, for a tally that gets no others: a page of 1 to
 * TW_TALLY_PAGE_TICKS times in order. */
void tw_tally_add_ticks(struct tw_tally_writer *writer, struct tw_tally_builder *tally,
                        const int64_t *times, size_t count);

/* Spills, if the budget calls for it. `tallies` should be nearly all of the writer's. */
void tw_tally_spill(struct tw_tally_writer *writer, struct tw_tally_builder *tallies, size_t count);

/* Writes what is left, frees the tally, and returns its root, or TW_NO_BLOCK if it is empty. */
tw_block_id tw_tally_finish(struct tw_tally_writer *writer, struct tw_tally_builder *tally,
                            enum tw_tally_kind kind);

TW_NODISCARD bool tw_tally_writer_check(const struct tw_tally_writer *writer, struct tw_error *err);

void tw_tally_free(struct tw_tally_writer *writer, struct tw_tally_builder *tally);
void tw_tally_writer_free(struct tw_tally_writer *writer);

/* Reading. */

/* A zeroed cursor is ready for tw_tally_open(), and can be used again for another. */
struct tw_tally_cursor {
    struct tw_cached_store source;
    enum tw_tally_kind kind;
    TW_ARRAY(struct tw_tally_page) pages;
    struct tw_buffer root, block;
    struct tw_decoder last_page;
    uint64_t total;
    size_t page; /* That of the next item; past the last at the end. */
    bool is_loaded;
    int64_t passed_ns; /* No item of the page before the next one ends later. */
    struct tw_ascending times, sums;
    struct tw_str tags;
    unsigned form;
};

/* TW_NO_BLOCK is an empty tally. */
TW_NODISCARD bool tw_tally_open(struct tw_tally_cursor *cursor, struct tw_cached_store source,
                                tw_block_id root, struct tw_error *err);
void tw_tally_cursor_free(struct tw_tally_cursor *cursor);

/* Gives the sum up to and including `ts_ns`, modulo 2^64, and moves before the first item that ends
 * later. It is fastest when the times asked for rise. */
TW_NODISCARD bool tw_tally_seek(struct tw_tally_cursor *cursor, int64_t ts_ns, uint64_t *sum,
                                struct tw_error *err);

/* Needs a seek first. */
enum tw_step tw_tally_next(struct tw_tally_cursor *cursor, struct tw_tally_item *item,
                           struct tw_error *err);

/* Adds to each of `amounts` the sum after one of the rising `edges`, up to and including the next.
 * There are `count` amounts, and one more edge. */
TW_NODISCARD bool tw_tally_between(struct tw_tally_cursor *cursor, const int64_t *edges,
                                   size_t count, double *amounts, struct tw_error *err);

/* A page's form: whether it has running sums, and above that bit the size of its tags. */
enum { TW_TALLY_HAS_SUMS = 1, TW_TALLY_FORM_LIMIT = 2 * 33 };
