/* ftrace text, wherever it is found: in a file of its own, or inside another format. */
#pragma once

#include "base/event/batch.h"

/* Adds the events and notes of `text`, whole lines, to `batch`, and counts them in `batch->lines`.
 * A last line with no line end is read, with a warning that it may be cut. */
void tw_ftrace_text_parse(struct tw_str text, struct tw_batch *batch);

/* The same without the fast path of fast_path.h, as on a processor that lacks AVX2. */
void tw_ftrace_text_parse_portably(struct tw_str text, struct tw_batch *batch);

bool tw_ftrace_is_event_line(struct tw_str line);

/* For the formats that are close to it. Each is about the line that `batch->lines` counted last. */

/* Reads a line that holds no event: a notice of loss, a comment, or else something to warn of. */
void tw_ftrace_read_notice(struct tw_batch *batch, struct tw_str line);
