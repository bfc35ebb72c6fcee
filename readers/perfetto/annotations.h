/* The debug annotations of a track event, which are its arguments. */
#pragma once

#include "readers/perfetto/decoder.h"

#define TW_ANNOTATION_PREFIX "args."

/* Adds a DebugAnnotation to the batch's last event, as "args.NAME". A nested one becomes JSON. */
void tw_add_annotation(struct tw_perfetto *in, struct tw_str bytes);
