#include "readers/json/reader.h"

static bool probe_nothing(const struct tw_probe *probe)
{
    (void)probe;
    return false;
}

const struct tw_reader_class tw_trace_event_reader = { .id = "trace-event-json",
                                                       .name = "Trace Event JSON",
                                                       .calls = &tw_trace_event_calls,
                                                       .probe = probe_nothing };
