/* A file of options: one to a line, as `name = value`, with the name of the flag less its dashes.
 */
#pragma once

#include "base/buffer.h"

/* `option` has its dashes. `value` is NULL if the line has none. */
typedef bool tw_config_line_visitor(void *context, const char *option, const char *value,
                                    struct tw_error *err);

/* The values point into `text`, which the caller frees whatever the result. */
TW_NODISCARD bool tw_config_file_read(const char *path, struct tw_buffer *text,
                                      tw_config_line_visitor *visit, void *context,
                                      struct tw_error *err);

/* Reads a file of at most 1 MiB that holds no NUL, and ends it with one. It may be a pipe. */
TW_NODISCARD bool tw_read_small_text(const char *path, struct tw_buffer *text,
                                     struct tw_error *err);
