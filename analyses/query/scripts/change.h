/* The vocabulary of scripts: what one can do to its state system, in any language. */
#pragma once

#include <jansson.h>

#include "base/text/cell.h"

/* Stored in journals: add at the end, and never renumber. */
enum tw_change_kind {
    TW_CHANGE_ATTRIBUTE, /* A child of `attribute`, named `value`. */
    TW_CHANGE_SET,
    TW_CHANGE_CLEAR,
    TW_CHANGE_PUSH,
    TW_CHANGE_POP,
    TW_CHANGE_INCREMENT,
    TW_CHANGE_ARROW,   /* From `attribute` at `ts_ns` to `target` at `end_ns`. */
    TW_CHANGE_COLOR,   /* Of the states that hold `value`. */
    TW_CHANGE_SEGMENT, /* Named `value`, from `ts_ns` to `end_ns`, with `content`. */
    TW_CHANGE_KIND_COUNT
};

/* A script's number for an attribute: from 1, in the order made. 0 is the root. */
typedef uint32_t tw_handle;

struct tw_change {
    enum tw_change_kind kind;
    tw_handle attribute, target;
    uint32_t color; /* 0xRRGGBB. */
    int64_t ts_ns, end_ns;
    struct tw_cell value; /* Null, an integer, a real or text. */
    struct tw_str content;
};

/* Reads "#rrggbb", or fails with TW_ERR_INVALID. */
TW_NODISCARD bool tw_color_parse(struct tw_str text, uint32_t *color, struct tw_error *err);

/* Reads a change as clients send it: ["set", 1, 1000, "running"]. Its text is borrowed. */
TW_NODISCARD bool tw_change_parse(const json_t *list, struct tw_change *change,
                                  struct tw_error *err);

/* `last_ns` starts at 0 and is carried from one change to the next. Decoded text is borrowed. */
void tw_change_encode(const struct tw_change *change, int64_t *last_ns, struct tw_buffer *out);
struct tw_change tw_change_decode(struct tw_decoder *in, int64_t *last_ns);
