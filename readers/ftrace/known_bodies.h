/* The bodies that a chunk's events have had, with what they meant. Most tracepoints print a few
 * texts over and over, so this speeds up any of them with no knowledge of its format. */
#pragma once

#include "readers/ftrace/body.h"

enum { TW_BODY_CELL_BITS = 11 };

struct tw_known_bodies {
    uint16_t cells[1 << TW_BODY_CELL_BITS]; /* By a hash: a place in `all`, plus one. */
    size_t count;
    struct tw_known_body {
        struct tw_str text;
        struct tw_event event;
        enum tw_body_result result;
    } all[1 << TW_BODY_CELL_BITS];
};

/* Empties it. It need not have been zeroed. */
void tw_known_bodies_begin(struct tw_known_bodies *known);

/* As tw_ftrace_body_parse(). `body` must stay in place while `known` is used. */
enum tw_body_result tw_known_bodies_parse(struct tw_known_bodies *known,
                                          struct tw_ftrace_bodies *bodies, struct tw_event *event,
                                          struct tw_str body);
