/* An event class, compiled when its first event is met: what its fields are called, what they mean,
 * and the two programs that read them. It does not change afterwards. */
#pragma once

#include "readers/common/linux/plan.h"
#include "readers/ctf/threads.h"
#include "readers/ctf/trace.h"
#include "readers/ctf/ust.h"

struct tw_ctf_class {
    struct tw_str name;
    const struct tw_ctf_trace *trace;
    unsigned carried_count;

    /* Finds the record's end. Its outputs are the clues to its thread, each at its key. */
    struct tw_ctf_program framing;
    struct tw_ctf_clues clues;

    /* Its outputs are the clues of identity, each at its key, and then the fields. */
    struct tw_ctf_program decoding;
    const struct tw_field *fields; /* Their names. */
    size_t field_count;
    struct tw_plan plan;
    struct tw_ust_plan ust;
};

/* It lives in the trace's arena. NULL on failure. */
struct tw_ctf_class *tw_ctf_class_compile(const struct tw_ctf_trace *trace,
                                          const struct tw_ctf_stream_layout *stream,
                                          const struct tw_ctf_event_layout *event,
                                          const struct tw_ctf_threads *threads,
                                          struct tw_error *err);
