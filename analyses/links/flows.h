/* Joins the events of each flow into links. */
#pragma once

#include "analyses/engine/analysis.h"

/* A stored link's `kind`. */
enum tw_flow_kind {
    TW_FLOW_CAUSES,
    TW_FLOW_MAY_CAUSE, /* Two flows were open with its id, and this is from the later. */
    TW_FLOW_LAUNCHES,  /* These two are PyTorch's: from a launch to its kernel, */
    TW_FLOW_RELATES,   /* and from an operator to its gradient. */
};

/* The `derive` of `links`. The sources are the flow log and the call stacks. */
bool tw_derive_flows(const struct tw_build *build, const void *const *sources,
                     struct tw_error *err);
