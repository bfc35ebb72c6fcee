/* CTF 2's metadata: a sequence of JSON objects, each after the byte 0x1e. */
#pragma once

#include "readers/ctf/metadata/builder.h"

/* `text` must be padded as base/text/json_scanner.h asks. An event record class that is not valid
 * is left out, and reading stops at any other such fragment. Either is the metadata's flaw, and no
 * failure. */
TW_NODISCARD bool tw_ctf_parse_fragments(struct tw_ctf_builder *builder, struct tw_str text);
