/* The query "callgraph": an experiment's call graph, as nodes or as folded stacks. */
#pragma once

#include "analyses/engine/output.h"

extern const struct tw_query_class tw_callgraph_query;
