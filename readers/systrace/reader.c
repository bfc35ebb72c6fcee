#include "readers/systrace/reader.h"

static bool probe_nothing(const struct tw_probe *probe)
{
    (void)probe;
    return false;
}

const struct tw_reader_class tw_systrace_reader = { .id = "systrace-html",
                                                    .name = "systrace HTML",
                                                    .calls = &tw_trace_event_calls,
                                                    .probe = probe_nothing };
