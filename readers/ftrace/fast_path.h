/* A shortcut, in AVX2, through the lines that make up nearly all of a large trace. It gives exactly
 * what prefix.h and body.h would, and leaves any other line to them. */
#pragma once

#include "readers/ftrace/body.h"

struct tw_usual_lines;

/* For one text and one batch. NULL, which is no failure, if this processor cannot run it or memory
 * is short. Release it with free(). */
struct tw_usual_lines *tw_usual_lines_create(struct tw_ftrace_bodies *bodies);

/* Takes lines from the front of `*text` for as long as they are usual, adding their events to the
 * batch and counting them. If it took any, `*last` is the result of the last one's body. */
bool tw_usual_lines_take(struct tw_usual_lines *usual, struct tw_str *text,
                         enum tw_body_result *last);
