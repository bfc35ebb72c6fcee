/* The critical path of a span: which span of its subtree it was waiting for at each instant.
 *
 * From the span's end, take the awaited child that ends last, and go on from that one's start with
 * the last child that had ended by then. Each child is cut to its parent, and walked the same way.
 * Time with no such child is the parent's own.
 *
 *   parent  [=====................====..........===]
 *   a            [================]
 *   b                [--------]                          not on the path
 *   c                                 [==========]
 */
#pragma once

#include "analyses/spans/request.h"

struct tw_span_step {
    struct tw_range range;
    uint32_t span; /* Its distance from the root, in the request. */
};

typedef TW_ARRAY(struct tw_span_step) tw_span_steps;

/* Replaces `steps` with ones that tile the root's time, in order. `root` is in a request. */
TW_NODISCARD bool tw_span_critical_path(const struct tw_span *root, tw_span_steps *steps,
                                        struct tw_error *err);
