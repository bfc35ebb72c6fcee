/* Tells the slices that are no work, but name or sum up other slices, by what their producers write
 * besides the name. */
#pragma once

#include "readers/json/parser.h"

bool tw_json_is_label_category(struct tw_str category);

/* Whether the parser's record, a complete call at `ts_ns`, is a label. No record that a form of
 * forms.h can stand for is one. */
bool tw_json_is_label(const struct tw_json_parser *parser, int64_t ts_ns);

/* Signs of a label that are not enough by themselves. */
static inline bool tw_json_is_profiler_category(struct tw_str category)
{
    return tw_str_equal(category, TW_STR("Trace"));
}

bool tw_json_has_totals(const struct tw_json_parser *parser);
