#include "readers/funcgraph/reader.h"

static bool probe_nothing(const struct tw_probe *probe)
{
    (void)probe;
    return false;
}

const struct tw_reader_class tw_funcgraph_reader = { .id = "function-graph",
                                                     .name = "function_graph text",
                                                     .calls = &tw_trace_event_calls,
                                                     .probe = probe_nothing };
