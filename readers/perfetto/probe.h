/* The format has no magic number. Any text may begin with its first byte, a line end, and so does
 * any protobuf message with a message in field 1, such as OTLP's spans and pprof's profiles. */
#pragma once

#include "base/str.h"

/* Whether a file's first bytes look like packets. */
bool tw_perfetto_probe(struct tw_str head);
