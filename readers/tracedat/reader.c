#include "readers/tracedat/reader.h"

static bool probe_nothing(const struct tw_probe *probe)
{
    (void)probe;
    return false;
}

const struct tw_reader_class tw_tracedat_reader = {
    .id = "trace-dat", .name = "trace.dat", .calls = &tw_trace_event_calls, .probe = probe_nothing
};
