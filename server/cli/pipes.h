/* Traces that come through standard input or a pipe. Readers seek, and open their source more than
 * once, so such a trace is saved first. */
#pragma once

#include "analyses/engine/engine.h"

/* Whether the operand is "-", or the path of a pipe. */
bool tw_names_pipe(const char *operand);

/* Passes all of it to `write`, a piece at a time. */
TW_NODISCARD bool tw_pipe_drain(const char *operand,
                                bool (*write)(void *context, struct tw_str bytes,
                                              struct tw_error *err),
                                void *context, struct tw_error *err);

/* Saves it in the data folder, in a file that goes with this process. `path` opens that file until
 * then, also in child programs. It may be as large as the index cache. */
TW_NODISCARD bool tw_pipe_save(const char *operand, const struct tw_engine_options *options,
                               struct tw_path *path, struct tw_error *err);
