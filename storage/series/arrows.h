/* Arrows between rows. They overlap, so they are kept apart from the state system: in one series
 * for each order of magnitude of their length, by the time at which they end. */
#pragma once

#include "base/array.h"
#include "storage/series/series.h"

struct tw_arrow {
    int64_t start_ns, end_ns;
    uint32_t source, target; /* The owner's numbers for rows, usually attributes. */
};

typedef TW_ARRAY(struct tw_arrow) tw_arrow_list;

enum { TW_ARROW_CLASSES = 17 };

/* Start with only the `store` and `budget` of `writer` set. Use from one thread at a time. */
struct tw_arrows_builder {
    struct tw_series_writer writer;
    struct tw_series classes[TW_ARROW_CLASSES];
};

/* For tw_arrows_add(). These travel in registers, and a whole arrow would not. */
void tw_arrows_append(struct tw_arrows_builder *builder, struct tw_range times, uint32_t source,
                      uint32_t target);

/* An arrow must not end before it starts, nor before the one added before it. Any failure shows in
 * tw_arrows_finish(). */
static inline void tw_arrows_add(struct tw_arrows_builder *builder, struct tw_arrow arrow)
{
    tw_arrows_append(builder, (struct tw_range){ arrow.start_ns, arrow.end_ns }, arrow.source,
                     arrow.target);
}

/* Writes the rest under the name `part`. */
TW_NODISCARD bool tw_arrows_finish(struct tw_arrows_builder *builder, const char *part,
                                   struct tw_error *err);
void tw_arrows_builder_free(struct tw_arrows_builder *builder); /* Finished or not. */

/* Thread-safe. It borrows the store, and needs no freeing. */
struct tw_arrows {
    struct tw_store *store;
    tw_block_id roots[TW_ARROW_CLASSES];
};

TW_NODISCARD bool tw_arrows_open(struct tw_arrows *arrows, struct tw_store *store, const char *part,
                                 struct tw_error *err);

/* Replaces `found` with arrows that touch `range`, by rising end: all of them if there are at most
 * `samples` (1 or more), and otherwise at most 2 * samples, spread evenly over the range. */
TW_NODISCARD bool tw_arrows_query(const struct tw_arrows *arrows, struct tw_range range,
                                  uint32_t samples, tw_arrow_list *found, struct tw_error *err);
