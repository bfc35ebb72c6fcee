/* The id of a call. It depends only on the trace and its place in the experiment, and takes no room
 * in the index: it is worked out from where the call lies.
 *
 * The trace is cut into periods of about 2,000 events. A call's number is that of the first event
 * of the period in which it starts, plus how many calls of its row start before it in that period.
 * With its row and its trace, that makes the id. So going from a call to its id, or back, reads one
 * period of one row: call_finder.h does both. Ids stay below 2^53 while the trace's events times
 * its rows stay below 2^41. Labels, async spans and instants have ids of the same kind. */
#pragma once

#include "base/event/batch.h"
#include "storage/store/store.h"

typedef int64_t tw_call_id; /* Above 0. */
enum { TW_NO_CALL = 0, TW_CALL_ID_TRACES = 4096 };

/* The place of its trace in the experiment. */
static inline uint32_t tw_call_id_trace(tw_call_id id)
{
    return (uint32_t)((uint64_t)id % TW_CALL_ID_TRACES);
}

struct tw_period {
    int64_t start_ns; /* It lasts until the next starts. */
    uint64_t first_event;
};

/* Zeroed, it is ready for tw_periods_follow() or tw_periods_load(). free(list.items) releases it.
 */
struct tw_periods {
    TW_ARRAY(struct tw_period) list; /* Once loaded, it covers all time. */
    uint64_t events;                 /* These two tell how far it has followed. */
    int64_t last_ns;
};

/* Takes the trace's next events. False if memory ran out. */
TW_NODISCARD bool tw_periods_follow(struct tw_periods *periods, const struct tw_batch *batch);

TW_NODISCARD bool tw_periods_save(const struct tw_periods *periods, struct tw_store *store,
                                  struct tw_error *err);
TW_NODISCARD bool tw_periods_load(struct tw_periods *periods, struct tw_store *store,
                                  struct tw_error *err);

/* The place in `list` of the period that holds a time, or the event of this number. */
size_t tw_period_at(const struct tw_periods *periods, int64_t ts_ns);
size_t tw_period_of_event(const struct tw_periods *periods, uint64_t number);

struct tw_range tw_period_range(const struct tw_periods *periods, size_t place);
