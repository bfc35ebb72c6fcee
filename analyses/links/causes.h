/* Flows as steps of the critical path. It is given the flow log. */
#pragma once

#include "analyses/common/causes/source.h"

extern const struct tw_cause_source tw_flow_causes;
