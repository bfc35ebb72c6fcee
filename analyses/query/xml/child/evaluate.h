/* Tests conditions and carries out actions, for the event in hand. */
#pragma once

#include "analyses/query/xml/child/attributes.h"
#include "analyses/query/xml/child/model.h"

/* One run of a state machine. A zeroed one stands in outside any. */
struct tw_xml_scenario {
    tw_handle attribute;
    const struct tw_xml_state *state;
    bool has_started;
    int64_t start_ns;
    TW_ARRAY(tw_handle) borrowed; /* One from each pool that it has used. */
};

/* The attribute that holds when the scenario last entered a state. */
tw_handle tw_xml_entry_time(const struct tw_xml_scenario *scenario, tw_name state, int line);

bool tw_xml_holds(const struct tw_xml_condition *condition, struct tw_xml_scenario *scenario);

/* Carries out a list, which may be empty. Segments go to the writer. */
void tw_xml_act(const struct tw_xml_action *actions, struct tw_xml_scenario *scenario,
                struct tw_script_writer *writer);
