/* The Flame Graph of any result that is a struct tw_call_index: a time graph whose axis is summed
 * weight. Its tree takes the parameters `group_by`, `selection_range` and `measure`. */
#pragma once

#include "analyses/engine/output.h"
#include "base/text/units.h"

extern const struct tw_output_class tw_flame_graph_output;

/* Whether a struct tw_stacks has any calls or samples. */
bool tw_flame_graph_applies(const void *source);

/* The columns of every flame graph's tree. */
extern const struct tw_column tw_flame_graph_columns[];

/* What a graph weighs, and the time of the unfinished calls that it leaves out. */
struct tw_flame_weight {
    int64_t weight, unfinished_ns;
};

static inline void tw_flame_weight_add(struct tw_flame_weight *sum, struct tw_flame_weight more)
{
    sum->weight = tw_time_clamp(tw_add_saturating(sum->weight, more.weight));
    sum->unfinished_ns = tw_add_saturating(sum->unfinished_ns, more.unfinished_ns);
}

/* Sends an entry that has only its first label. `shown` is NULL for a row. */
void tw_flame_send_entry(struct tw_entry entry, const struct tw_flame_weight *shown,
                         struct tw_str measure, enum tw_unit unit, struct tw_sink *sink);

/* The line of a tooltip with a box's true weight. It replaces the editors' own, which takes the
 * box's width for time. */
void tw_flame_describe_weight(int64_t weight, struct tw_str measure, enum tw_unit unit,
                              struct tw_sink *sink);
