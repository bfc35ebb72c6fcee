/* The call stacks and the samples that all of Perfetto's profilers share. */
#pragma once

#include "readers/perfetto/decoder.h"

/* A stack as a sample holds it: from an interned Callstack, or from an InlineCallstack. */
tw_name tw_interned_stack(struct tw_perfetto *in, uint64_t id);
tw_name tw_inline_stack(struct tw_perfetto *in, struct tw_str bytes);

struct tw_stack_sample {
    int64_t ts_ns;
    struct tw_task task;
    uint64_t cpu; /* TW_MAX_CPUS or more if it is not known. */
    tw_name stack;
};

/* Adds it in one measure, unless it weighs nothing. `declared` is as in struct tw_event. */
void tw_add_stack_sample(struct tw_perfetto *in, const struct tw_stack_sample *sample,
                         struct tw_weight weight, int64_t declared);

/* Reads an interned message. Id 0 gives an empty one. */
void tw_read_interned(struct tw_perfetto *in, struct tw_message *message,
                      enum tw_interned_kind kind, uint64_t id);
