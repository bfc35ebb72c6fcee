/* Puts the lines of a Ninja log into builds, steps and rows. The log says none of this: builds are
 * appended to it, each counting from 0, and a step with several outputs has a line for each. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/names.h"

struct tw_ninja_line {
    int64_t start_ns, end_ns; /* From the start of its build. */
    int64_t began_ns; /* When that build began, going by the output's time; 0 if it is not known. */
    uint64_t command; /* A hash. */
    tw_name output;
    uint32_t number;     /* Its place in the log. */
    uint32_t build, row; /* Each from 0. */
};

typedef TW_ARRAY(struct tw_ninja_line) tw_ninja_lines;

static inline bool tw_ninja_same_step(const struct tw_ninja_line *a, const struct tw_ninja_line *b)
{
    return a->build == b->build && a->start_ns == b->start_ns && a->end_ns == b->end_ns &&
           a->command == b->command;
}

/* Sets each line's `build` and `row`, and sorts them by build and start, with the lines of a step
 * together. `*compacted` is how many lines Ninja had rewritten in no order. */
TW_NODISCARD bool tw_ninja_arrange(tw_ninja_lines *lines, size_t *compacted, struct tw_error *err);
