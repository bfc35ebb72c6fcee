/* The library opens all of its input or none. This finds what it refuses, by trying the parts. */
#pragma once

#include "base/event/notes.h"
#include "readers/ctf/child/graph.h"

/* Takes such folders out of `trace`, and such files out of the staged tree, with warnings. */
TW_NODISCARD bool tw_ctf_prune(struct tw_ctf_trace *trace, struct tw_notes *notes,
                               struct tw_error *err);
