/* Parses a chunk of the event list. */
#pragma once

#include "readers/common/reader.h"

/* Adds the events of the padded `chunk` to `batch`. After damage, it goes on at the next event.
 * `is_last` tells that the file ends with the chunk, perhaps inside an event. */
void tw_json_events_parse(const struct tw_chunk *chunk, bool is_last, struct tw_batch *batch);

/* The same without the fast path of fast_path.h, for tests to compare with. */
void tw_json_events_parse_portably(const struct tw_chunk *chunk, bool is_last,
                                   struct tw_batch *batch);
