/* Numbers as users type them into a filter, and as tooltips show them. */
#pragma once

#include "base/str.h"

struct tw_quantity {
    long double value;   /* It holds any time exactly. A duration is in nanoseconds. */
    bool is_time_of_day; /* From midnight. */
};

/* True if all of `text` is a decimal or 0x number, perhaps with a unit of time (ns, us, µs, ms, s)
 * or a metric prefix (k, M, G, T, P, m, u, µ, n, p); or is a clock time, HH:MM:SS.fraction. */
bool tw_quantity_parse(struct tw_str text, struct tw_quantity *quantity);

/* Orders like strcmp. Against a time of day, a timestamp counts from its own midnight, in UTC. */
int tw_quantity_compare(struct tw_quantity a, struct tw_quantity b);
