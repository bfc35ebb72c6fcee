/* Cuts the event list into chunks of whole elements, without parsing them. */
#pragma once

#include "readers/common/input/input.h"

/* An event up to this size is always read. */
#define TW_MAX_EVENT_BYTES TW_MIB(16)

/* A chunk ends with the element that passes this size, which leaves it room within 1 MiB. */
#define TW_LIST_CHUNK_BYTES TW_KIB(1020)

enum tw_list_end {
    TW_LIST_GOES_ON,
    TW_LIST_CLOSED, /* Its bracket has been consumed, and is not in the chunk. */
    TW_LIST_INPUT_ENDED,
    TW_LIST_HOLE,      /* The chunk ends with the first bytes of a block of zeros. */
    TW_LIST_OVERSIZED, /* The chunk ends inside an element that has no end within the limit. */
};

/* Appends the next chunk to the empty `bytes`. The input must stand between two elements. */
TW_NODISCARD bool tw_list_read(struct tw_input *input, struct tw_buffer *bytes,
                               enum tw_list_end *end, struct tw_error *err);
