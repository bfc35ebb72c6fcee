/* Lays requests out as stacks in a state system, for the flame chart and the call graph.
 *
 *   SERVICE / LANE / CallStack / ROW
 *
 * A stack is a root span with all that it waited for, in whatever service. It takes the first free
 * lane of the root's service. A child takes the first free row below its parent's, and is cut to
 * its parent's time. A child that was not awaited, or lies mostly outside, begins a stack of its
 * own. A frame's first detail is its span's number. */
#pragma once

#include "analyses/callstack/stacks.h"
#include "analyses/engine/analysis.h"
#include "analyses/spans/pages.h"

extern const struct tw_stack_pattern tw_span_stack_pattern;

struct tw_span_stacker;

/* Both arguments must outlive it. */
struct tw_span_stacker *tw_span_stacker_create(const struct tw_build *build,
                                               const struct tw_span_store *store,
                                               struct tw_error *err);
void tw_span_stacker_destroy(struct tw_span_stacker *stacker); /* Accepts NULL. */

/* Requests that come in the order of their starts need the fewest lanes. */
TW_NODISCARD bool tw_span_stacker_add(struct tw_span_stacker *stacker,
                                      const struct tw_request *request, struct tw_error *err);

/* `span` must hold all the requests. */
TW_NODISCARD bool tw_span_stacker_finish(struct tw_span_stacker *stacker, struct tw_range span,
                                         struct tw_error *err);
