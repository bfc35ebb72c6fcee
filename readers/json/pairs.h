/* Some tracers write a span's begin and end together, once it is over. Where two such spans share
 * an instant, only that tells which end is whose, and sorting by time would lose it. */
#pragma once

#include "base/event/batch.h"

/* Marks each begin whose end is the batch's next event as paired, and gives it its duration. */
void tw_json_mark_pairs(struct tw_batch *batch);
