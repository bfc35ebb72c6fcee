/* CTF 1.8's metadata: blocks that declare the trace, its clocks, streams and events. */
#pragma once

#include "readers/ctf/metadata/builder.h"

/* An event that is not valid is left out, and reading stops at any other such declaration. Either
 * is the metadata's flaw, and no failure. */
TW_NODISCARD bool tw_tsdl_parse(struct tw_ctf_builder *builder, struct tw_str text);
