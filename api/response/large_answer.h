/* Memory for an answer of megabytes. Touching fresh pages costs a third as much as writing the
 * JSON, and in a virtual machine several times as much, so one such buffer is kept for the next
 * answer. Thread-safe. */
#pragma once

#include "base/buffer.h"

/* Makes room for TW_RESPONSE_MEMORY_BYTES and a little more. Failure changes nothing. */
void tw_large_answer_begin(struct tw_buffer *out);

/* Frees an answer's `data`, or keeps it. */
typedef void tw_answer_release(void *data);
tw_answer_release *tw_answer_release_of(const struct tw_buffer *out);
