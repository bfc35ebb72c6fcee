/* The Flame Graph of any result that is a struct tw_call_index: a time graph whose axis is summed
 * duration. Its tree takes the parameters `group_by` and `selection_range`. */
#pragma once

#include "analyses/engine/output.h"

extern const struct tw_output_class tw_flame_graph_output;

/* Whether a struct tw_stacks has any calls or samples. */
bool tw_flame_graph_applies(const void *source);
