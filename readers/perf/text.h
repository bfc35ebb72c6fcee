/* Turns `perf script` text into events. */
#pragma once

#include "base/batch.h"

/* Adds the records of `text`, whole ones, to `batch`. Weights of different counters do not add up,
 * so only the stacks of `profiled`, a tw_perf_counter_name(), are samples; if it is empty, all are.
 */
void tw_perf_text_parse(struct tw_str text, struct tw_str profiled, struct tw_batch *batch);
