/* Finds the call, span or instant that each flow event belongs to. */
#pragma once

#include "analyses/callstack/call_finder.h"
#include "analyses/links/flow_log.h"
#include "storage/links/link_store.h"

/* Fills in a place for each of `events`, which are in the order of time, as struct tw_stored_links
 * describes it. A place is later than its event only for TW_FLOW_END_AT_NEXT. */
TW_NODISCARD bool tw_place_flows(const struct tw_recorded_stacks *recorded,
                                 struct tw_call_finder *finder, const tw_flow_events *events,
                                 struct tw_link_place *places, struct tw_error *err);
