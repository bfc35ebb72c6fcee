/* How many events there are of each type in a range of time. It reads only the blocks at the ends.
 */
#pragma once

#include "analyses/events/analysis.h"
#include "storage/events/events.h"

struct tw_type_counts {
    int64_t *by_type; /* The caller's, with room for each of the result's `types_by_text`. */
    uint64_t count, lost;
};

/* Replaces `counts`. `cursor` is any on the trace's events, and is moved. */
TW_NODISCARD bool tw_count_types(const struct tw_events_result *events,
                                 struct tw_event_cursor *cursor, struct tw_range range,
                                 const atomic_bool *cancel, struct tw_type_counts *counts,
                                 struct tw_error *err);
