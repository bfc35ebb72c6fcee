/* A place in a program, as `perf script` prints it:  "address symbol+0xoffset (file)". */
#pragma once

#include "base/buffer.h"

struct tw_perf_frame {
    uint64_t address;
    struct tw_str symbol, file; /* Empty if not known. */
    bool is_bare;               /* Only the address was asked for. */
};

/* A line of a stack. */
bool tw_perf_frame_parse(struct tw_str line, struct tw_perf_frame *frame);

/* The sampled place, for a record with no stack. Other fields may stand `before` and `after` it,
 * such as a data address or a branch's target. */
struct tw_perf_place {
    struct tw_perf_frame frame;
    struct tw_str before, after;
};

/* `text` is all that follows the event's name. */
bool tw_perf_place_find(struct tw_str text, struct tw_perf_place *place);

/* A frame with no symbol is named after its file, so that its samples add up. */
void tw_perf_frame_name(const struct tw_perf_frame *frame, struct tw_buffer *out);
