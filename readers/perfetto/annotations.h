/* The debug annotations of a track event, which are its arguments. */
#pragma once

#include "readers/perfetto/decoder.h"

#define TW_ANNOTATION_PREFIX "args."

/* Gives a DebugAnnotation to `event`, the batch's last, as "args.NAME": in one of its `*free` slots
 * if it fits. A nested one becomes JSON. */
void tw_add_annotation(struct tw_perfetto *in, struct tw_str bytes, struct tw_event *event,
                       unsigned *free);
