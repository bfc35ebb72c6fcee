/* The events that an id ties together: async spans, flows and the series of counters.
 * Each function completes `event`, which is the batch's last and has its name and thread. */
#pragma once

#include "readers/json/parser.h"

/* `nests` tells the phases b and e from the older S and F. */
void tw_json_make_async(struct tw_json_parser *parser, struct tw_event *event,
                        enum tw_event_kind kind, bool nests);
void tw_json_make_flow(struct tw_json_parser *parser, struct tw_event *event,
                       enum tw_flow_step step);

/* These may add derived events, so they come after the event's fields. */
void tw_json_add_bound_flow(struct tw_json_parser *parser, int64_t duration_ns);
void tw_json_make_counters(struct tw_json_parser *parser, struct tw_event *event);
