/* Turns `perf script` text into events. */
#pragma once

#include "readers/reader.h"

/* Adds the records of `chunk`, whole ones, to `batch`. Weights of different counters do not add up,
 * so only the stacks of `profiled`, a tw_perf_counter_name(), are samples; if it is empty, all are.
 * If the file `is_untimed`, a record's byte offset serves as its time. */
void tw_perf_text_parse(const struct tw_chunk *chunk, struct tw_str profiled, bool is_untimed,
                        struct tw_batch *batch);
