/* ftrace text, wherever it is found: in a file of its own, or inside another format. */
#pragma once

#include "base/batch.h"

/* Adds the events and notes of `text`, whole lines, to `batch`, and counts them in `batch->lines`.
 * A last line with no line end is read, with a warning that it may be cut. */
void tw_ftrace_text_parse(struct tw_str text, struct tw_batch *batch);

bool tw_ftrace_is_event_line(struct tw_str line);
