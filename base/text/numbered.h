/* The parts of a name that may differ from run to run: numbers, addresses, UUIDs and the names of
 * temporary files. */
#pragma once

#include "base/buffer.h"

/* Replaces `pattern` with `name`, with '*' for each such part. Digits that are part of a word, as
 * in sha256, stay, except in the name of a thread or process.
 *
 * Returns whether a part counts repetitions of one thing, as in "ProfilerStep#7" or "worker-2". */
bool tw_name_pattern(struct tw_str name, bool is_thread, struct tw_buffer *pattern);
