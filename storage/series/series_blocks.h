/* Turns the open leaves of a series into blocks, and keeps the open blocks above them. */
#pragma once

#include "storage/series/series.h"

#define TW_WIDE_SLOT_MARK (UINT32_C(1) << 31)

/* Makes the lowest level above the leaves, unless it is there. */
TW_NODISCARD bool tw_series_make_level(struct tw_series_writer *writer,
                                       struct tw_series_level **level, int64_t start_ns);

/* Writes the series' slots as a leaf and, if the series has a level above, lists the leaf there.
 * It changes those levels, but not `series` itself. */
tw_block_id tw_series_write_leaf(struct tw_series_writer *writer, const struct tw_series *series);

/* These take a series' `above`, and all the levels from there up. */
void tw_series_spill_levels(struct tw_series_writer *writer, struct tw_series_level *open);
tw_block_id tw_series_finish_levels(struct tw_series_writer *writer, struct tw_series_level *open);
void tw_series_free_levels(struct tw_series_writer *writer, struct tw_series_level *open);
