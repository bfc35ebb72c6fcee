/* Turns `perf script` text into events. */
#pragma once

#include "readers/reader.h"

/* Adds the records of `chunk`, whole ones, to `batch`.
 * If the file `is_untimed`, a record's byte offset serves as its time. */
void tw_perf_text_parse(const struct tw_chunk *chunk, bool is_untimed, struct tw_batch *batch);
