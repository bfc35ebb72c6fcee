#include "readers/perf/reader.h"

static bool probe_nothing(const struct tw_probe *probe)
{
    (void)probe;
    return false;
}

const struct tw_reader_class tw_perf_reader = { .id = "perf-script",
                                                .name = "perf script text",
                                                .calls = &tw_trace_event_calls,
                                                .probe = probe_nothing };
