#include "readers/ctf/reader.h"

static bool probe_nothing(const struct tw_probe *probe)
{
    (void)probe;
    return false;
}

const struct tw_reader_class tw_ctf_reader = {
    .id = "ctf", .name = "CTF", .calls = &tw_trace_event_calls, .probe = probe_nothing
};
