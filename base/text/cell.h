/* One value in a row of results, and its exact text. A zeroed cell is null. */
#pragma once

#include "base/text/json.h"

enum tw_cell_type {
    TW_CELL_NULL,
    TW_CELL_INTEGER,
    TW_CELL_DURATION, /* Nanoseconds in `integer`, which people are shown in a fitting unit. */
    TW_CELL_CHANGE,   /* A difference of durations, which people are shown with its sign. */
    TW_CELL_REAL,
    TW_CELL_TEXT,
    TW_CELL_BLOB, /* Bytes in `text`. */
};

struct tw_cell {
    enum tw_cell_type type;
    unsigned indent; /* Levels in a tree, which only people are shown. */
    union {
        int64_t integer;
        double real;
        struct tw_str text; /* Borrowed. */
    };
};

#define TW_NULL_CELL ((struct tw_cell){ .type = TW_CELL_NULL })

static inline struct tw_cell tw_cell_integer(int64_t value)
{
    return (struct tw_cell){ .type = TW_CELL_INTEGER, .integer = value };
}

static inline struct tw_cell tw_cell_duration(int64_t duration_ns)
{
    return (struct tw_cell){ .type = TW_CELL_DURATION, .integer = duration_ns };
}

static inline struct tw_cell tw_cell_change(int64_t change_ns)
{
    return (struct tw_cell){ .type = TW_CELL_CHANGE, .integer = change_ns };
}

static inline struct tw_cell tw_cell_real(double value)
{
    return (struct tw_cell){ .type = TW_CELL_REAL, .real = value };
}

static inline struct tw_cell tw_cell_text(struct tw_str text)
{
    return (struct tw_cell){ .type = TW_CELL_TEXT, .text = text };
}

/* Appends the value with nothing rounded: a real has the digits that read back as the same number,
 * or is Infinity, -Infinity or NaN; a blob is X'..' in hexadecimal; null is no text. */
void tw_cell_format(struct tw_cell cell, struct tw_buffer *out);

/* Writes that text as a number where JSON has one for it, and otherwise as a string or null. */
void tw_cell_write(struct tw_cell cell, struct tw_json *json);

/* Starts the member of an object that a cell will be. Any text keeps its spelling. */
void tw_cell_write_key(struct tw_str key, struct tw_json *json);
