/* What the writer and the reader of links share. A block is a count, and then packed columns:
 *
 *   links = effect (time, track, row, name, item), cause (the same, its time as a delay), kind,
 * name index = cause (time, track), the place of its link in the run
 *
 * Times count from the block's earliest. The part "links" lists the bounds of all blocks. */
#pragma once

#include "storage/links/link_store.h"

#define TW_LINKS_PART "links"
#define TW_LINK_ARROWS_PART "links.arrows"

enum { TW_COLUMN_TIME, TW_COLUMN_TRACK, TW_COLUMN_PLACE, TW_INDEX_COLUMNS };
enum { TW_LINK_COLUMNS = 12 };

/* In both kinds of block, the first two are the time and the track that it is sorted by. */
struct tw_link_columns {
    size_t count;
    uint64_t values[TW_LINK_COLUMNS][TW_BLOCK_LINKS];
};

static inline void tw_link_to_columns(const struct tw_stored_link *link,
                                      struct tw_link_columns *columns, size_t at)
{
    const struct tw_link_place *cause = &link->ends[TW_CAUSE];
    const struct tw_link_place *effect = &link->ends[TW_EFFECT];
    const uint64_t values[TW_LINK_COLUMNS] = {
        (uint64_t)effect->ts_ns,
        effect->track,
        effect->row,
        effect->name,
        effect->item,
        (uint64_t)(effect->ts_ns - cause->ts_ns),
        cause->track,
        cause->row,
        cause->name,
        cause->item,
        link->kind,
        link->name,
    };

    for (size_t i = 0; i < TW_LINK_COLUMNS; i++)
        columns->values[i][at] = values[i];
}

static inline struct tw_stored_link tw_link_from_columns(const struct tw_link_columns *columns,
                                                         size_t at)
{
    uint64_t v[TW_LINK_COLUMNS];

    for (size_t i = 0; i < TW_LINK_COLUMNS; i++)
        v[i] = columns->values[i][at];
    return (struct tw_stored_link){
        .ends[TW_EFFECT] = { tw_time_clamp((int64_t)v[0]), (uint32_t)v[1], (uint32_t)v[2],
                             (uint32_t)v[3], v[4] },
        .ends[TW_CAUSE] = { tw_time_clamp((int64_t)(v[0] - v[5])), (uint32_t)v[6], (uint32_t)v[7],
                            (uint32_t)v[8], v[9] },
        .kind = (uint32_t)v[10],
        .name = (uint32_t)v[11],
    };
}
