/* Changes of attributes, which wait until their time has come. */
#pragma once

#include "analyses/query/xml/child/attributes.h"
#include "analyses/query/xml/child/model.h"

struct tw_xml_change {
    enum tw_xml_action_kind kind; /* Both kinds of pop take one level. */
    int line;
    tw_handle attribute;
    struct tw_value value;
    int64_t ts_ns;
};

/* As in Trace Compass, a push or a pop for the past happens now, and a value for the past is
 * dropped. The first of those leaves a note. */
void tw_xml_schedule(struct tw_xml_change change);

/* Makes those that are due by then, by their time and then in the order given. */
void tw_xml_catch_up(int64_t ts_ns);
