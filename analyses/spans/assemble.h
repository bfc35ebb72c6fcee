/* Makes a request of the records that share a trace id. It merges repeated records, finds each
 * span's parent, cuts cycles and corrects skew, in n log n time and with no recursion. */
#pragma once

#include "analyses/spans/request.h"

/* Zeroed, it is ready, and it can be used again. */
struct tw_assembler {
    tw_span_list records; /* The caller fills it, with the times and flags that were recorded. */
    tw_span_list spans;   /* The result. It borrows the records' texts. */

    struct tw_buffer merged_events;
    TW_ARRAY(struct tw_span_links) links;
    TW_ARRAY(struct tw_span_start) starts;
};

void tw_assembler_free(struct tw_assembler *assembler);

/* Replaces `spans`, and leaves `records` empty. */
TW_NODISCARD bool tw_assemble(struct tw_assembler *assembler, struct tw_error *err);
