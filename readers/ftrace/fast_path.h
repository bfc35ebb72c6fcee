/* A fast path, in AVX2, through the lines that make up nearly all of a large trace. It gives
 * exactly what prefix.h and body.h would, and leaves any other line to them. */
#pragma once

#include "readers/ftrace/body.h"

struct tw_ftrace_fast_path;

/* For one text and one batch. NULL, which is no failure, if this processor cannot run it or memory
 * is short. Release it with free(). */
struct tw_ftrace_fast_path *tw_ftrace_fast_path_create(struct tw_ftrace_bodies *bodies);

/* Takes lines from the front of `*text` for as long as they are of a known form, adding their
 * events to the batch and counting them. If it took any, `*last` is the result of the last one's
 * body. */
bool tw_ftrace_fast_path_take(struct tw_ftrace_fast_path *fast, struct tw_str *text,
                              enum tw_body_result *last);
