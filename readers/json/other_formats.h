/* JSON that users take for a trace, but that is not Trace Event JSON. */
#pragma once

#include "base/buffer.h"

/* What a file that begins with `head` seems to be, as in "a Jaeger trace"; or NULL. */
const char *tw_json_other_format(struct tw_str head);
