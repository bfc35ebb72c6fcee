/* Turns `perf script` text into events. */
#pragma once

#include "readers/common/reader.h"
#include "readers/perf/lines.h"

/* Adds the records of `chunk`, whole ones, to `batch`. In a file with no times, a record's byte
 * offset serves as its time. `counter` stands in for the name that a sample lacks, and may be
 * empty. */
void tw_perf_text_parse(const struct tw_chunk *chunk, struct tw_perf_columns columns,
                        struct tw_str counter, struct tw_batch *batch);
