/* Decodes the next block of events on another thread, while a scan that goes forwards is busy with
 * the one before. That is a third of such a scan's work. */
#pragma once

#include "storage/events/events.h"

/* Begins on the block, unless it is busy or has one processor. It never fails: a reader that finds
 * nothing decoded meets any damage itself. */
void tw_sql_read_ahead(struct tw_store *store, const struct tw_event_index *index, size_t block);

/* If that block was begun, waits for it and swaps it with `batch`. */
bool tw_sql_take_read_ahead(const struct tw_store *store, size_t block, struct tw_batch *batch);
