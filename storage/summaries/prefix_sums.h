/* Prefix sums: a list of amounts along the time axis, stored so that their exact sum up to any
 * instant costs one small block, however many came before. A chart's bars are the differences
 * between such sums.
 *
 * The items are cut into pages. The root has each page's last time and sum, and a page has its
 * items' times and running sums (elias_fano.h). docs/storage-format.md has the bytes. */
#pragma once

#include "base/array.h"
#include "base/budget.h"
#include "base/range.h"
#include "storage/store/block_cache.h"
#include "storage/summaries/elias_fano.h"

enum tw_prefix_sums_kind {
    /* An amount counts from `end_ns` on. */
    TW_PREFIX_SUMS_INSTANTS,
    /* An amount is the length of a stretch of time that ends at `end_ns`. None may overlap. */
    TW_PREFIX_SUMS_STRETCHES,
};

struct tw_prefix_sums_item {
    int64_t end_ns;
    int64_t amount; /* 0 or more. Those of 512 items in a row must add up within INT64_MAX. */
    uint32_t tag;   /* Stored for the caller. */
};

enum { TW_PREFIX_SUMS_PAGE_ITEMS = 512, TW_PREFIX_SUMS_PAGE_TICKS = TW_ELIAS_FANO_VALUES };

/* Writing. Use one writer, and its builders, from one thread at a time. */

/* Start with only `store` and `budget` set. The first failure is kept in `err`. */
struct tw_prefix_sums_writer {
    struct tw_store *store;
    struct tw_budget *budget;
    size_t cramped_bytes;
    TW_ARRAY(struct tw_written_page) pages;
    struct tw_buffer page, root;
    struct tw_error err;
};

/* One list that is being written. Zeroed, it is empty. */
struct tw_prefix_sums_builder {
    uint8_t *bytes;
    int64_t first_ns, end_ns; /* Of the first item in `bytes`, and of the last one added. */
    uint32_t last_page;       /* Its index in the writer's `pages`, plus one. */
    uint16_t size, capacity, count;
};

/* For tw_prefix_sums_add(). */
bool tw_prefix_sums_make_room(struct tw_prefix_sums_writer *writer,
                              struct tw_prefix_sums_builder *builder, int64_t end_ns);
enum { TW_PREFIX_SUMS_ITEM_ROOM = 1 + 3 * TW_WORD_BYTES };

/* How many bytes a number has beyond its first. */
static inline unsigned tw_further_bytes(uint64_t value)
{
    return (63 - (unsigned)__builtin_clzll(value | 1)) / 8;
}

/* The item must not end before the one added before it.
 *
 * Until its page is full, an item is kept in `bytes` as a byte with three sizes, and then its
 * distance, amount and tag in those sizes. Varints would need more branches. */
static inline void tw_prefix_sums_add(struct tw_prefix_sums_writer *writer,
                                      struct tw_prefix_sums_builder *builder,
                                      struct tw_prefix_sums_item item)
{
    if (TW_UNLIKELY(builder->count % TW_PREFIX_SUMS_PAGE_ITEMS == 0 ||
                    item.end_ns < builder->end_ns ||
                    builder->capacity - builder->size < TW_PREFIX_SUMS_ITEM_ROOM) &&
        !tw_prefix_sums_make_room(writer, builder, item.end_ns))
        return;
    uint64_t distance = (uint64_t)(item.end_ns - builder->end_ns);
    unsigned sizes[] = { tw_further_bytes(distance), tw_further_bytes((uint64_t)item.amount),
                         tw_further_bytes(item.tag) };
    uint8_t *to = builder->bytes + builder->size;

    tw_prefetch_beyond(to, TW_CACHE_LINE_BYTES);
    builder->size += (uint16_t)(4 + sizes[0] + sizes[1] + sizes[2]);
    builder->count++;
    builder->end_ns = item.end_ns;
    to[0] = (uint8_t)(sizes[0] | sizes[1] << 3 | sizes[2] << 6);
    tw_store64(to + 1, distance);
    tw_store64(to + 2 + sizes[0], (uint64_t)item.amount);
    tw_store64(to + 3 + sizes[0] + sizes[1], item.tag);
}

/* The fast way to fill a list whose amounts are all 1: adds a whole page, of 1 to
 * TW_PREFIX_SUMS_PAGE_TICKS times in order. */
void tw_prefix_sums_add_ticks(struct tw_prefix_sums_writer *writer,
                              struct tw_prefix_sums_builder *builder, const int64_t *times,
                              size_t count);

/* If the budget calls for it, writes out and frees the builders' buffers. `builders` should be
 * nearly all of the writer's. */
void tw_prefix_sums_spill(struct tw_prefix_sums_writer *writer,
                          struct tw_prefix_sums_builder *builders, size_t count);

/* Writes what is left, frees the builder, and returns the root, or TW_NO_BLOCK for an empty list.
 */
tw_block_id tw_prefix_sums_finish(struct tw_prefix_sums_writer *writer,
                                  struct tw_prefix_sums_builder *builder,
                                  enum tw_prefix_sums_kind kind);

TW_NODISCARD bool tw_prefix_sums_writer_check(const struct tw_prefix_sums_writer *writer,
                                              struct tw_error *err);

void tw_prefix_sums_free(struct tw_prefix_sums_writer *writer,
                         struct tw_prefix_sums_builder *builder);
void tw_prefix_sums_writer_free(struct tw_prefix_sums_writer *writer);

/* Reading. */

/* A zeroed cursor is ready for tw_prefix_sums_open(), and can be used again for another. */
struct tw_prefix_sums_cursor {
    struct tw_cached_store source;
    enum tw_prefix_sums_kind kind;
    TW_ARRAY(struct tw_prefix_sums_page) pages;
    struct tw_buffer root, block;
    struct tw_decoder last_page;
    uint64_t total;
    size_t page; /* That of the next item; past the last at the end. */
    bool is_loaded;
    int64_t passed_ns; /* No item of the page before the next one ends later. */
    struct tw_elias_fano times, sums;
    struct tw_str tags;
    unsigned form;
};

/* A root of TW_NO_BLOCK is an empty list. */
TW_NODISCARD bool tw_prefix_sums_open(struct tw_prefix_sums_cursor *cursor,
                                      struct tw_cached_store source, tw_block_id root,
                                      struct tw_error *err);
void tw_prefix_sums_cursor_free(struct tw_prefix_sums_cursor *cursor);

/* Gives the sum up to and including `ts_ns`, modulo 2^64, and moves before the first item that ends
 * later. It is fastest when the times asked for rise. */
TW_NODISCARD bool tw_prefix_sums_seek(struct tw_prefix_sums_cursor *cursor, int64_t ts_ns,
                                      uint64_t *sum, struct tw_error *err);

/* Needs a seek first. */
enum tw_step tw_prefix_sums_next(struct tw_prefix_sums_cursor *cursor,
                                 struct tw_prefix_sums_item *item, struct tw_error *err);

/* Adds to `amounts[i]` the sum after `edges[i]`, up to and including `edges[i + 1]`. There are
 * `count` amounts, and one more edge. The edges must rise. */
TW_NODISCARD bool tw_prefix_sums_between(struct tw_prefix_sums_cursor *cursor, const int64_t *edges,
                                         size_t count, double *amounts, struct tw_error *err);

/* A page's form: whether it has running sums, and above that bit the size of its tags. */
enum { TW_PREFIX_SUMS_HAS_SUMS = 1, TW_PREFIX_SUMS_FORM_LIMIT = 2 * 33 };
