/* atrace markers: the text that programs write to trace_marker, such as "B|1234|draw". */
#pragma once

#include "base/event/batch.h"

/* Gives `event` the meaning of `text`, if that is a marker; only its first line counts.
 * False for text that starts like a marker but is malformed. `text` may be in `batch->fields`. */
bool tw_marker_interpret(struct tw_batch *batch, struct tw_event *event, struct tw_str text);
