/* The events that an id ties together: async spans, flows and the series of counters.
 * Each function completes `event`, which is the batch's last and has its name and thread. */
#pragma once

#include "readers/json/parser.h"

/* "0x1A", "0x1a", "26" and 26 are one id. */
int64_t tw_json_id_number(struct tw_str text);

/* Node gives every console.time() the id 0, although timers need not nest. */
static inline bool tw_json_is_timer_category(struct tw_str category)
{
    return tw_str_ends(category, TW_STR("node.console"));
}

/* `nests` tells the phases b and e from the older S and F. */
void tw_json_make_async(struct tw_json_parser *parser, struct tw_event *event,
                        enum tw_event_kind kind, bool nests);
void tw_json_make_flow(struct tw_json_parser *parser, struct tw_event *event,
                       enum tw_flow_step step);

/* These may add derived events, so they come after the event's fields. */
void tw_json_add_bound_flow(struct tw_json_parser *parser, int64_t duration_ns);
void tw_json_make_counters(struct tw_json_parser *parser, struct tw_event *event);
