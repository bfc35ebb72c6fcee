/* The lines of the kernel's function_graph text, in which any column may be missing:
 *
 *     seconds.fraction |  relative us |  cpu)  comm-tid  |  flags  |  duration us  |  text
 */
#pragma once

#include "base/event/event.h"

struct tw_graph_task {
    struct tw_str comm; /* Empty if it is not known. */
    int64_t tid;        /* Or TW_NO_ID. */
};

struct tw_graph_line {
    struct tw_graph_task task;
    int64_t ts_ns;       /* If `has_time`. */
    int64_t duration_ns; /* Or TW_GRAPH_NO_DURATION. */
    int16_t cpu;
    uint8_t flags; /* From tw_ftrace_context(). */
    bool has_time, has_columns;
    struct tw_str text; /* With its indentation. */
};

/* Takes off whichever columns `text` begins with. */
struct tw_graph_line tw_graph_split(struct tw_str text);

/* What the last lines of some CPUs had between the time and the duration. It starts zeroed, and
 * points into the text. */
struct tw_graph_middles {
    struct tw_graph_middle {
        struct tw_str text;
        struct tw_graph_task task;
        int16_t cpu;
        uint8_t flags;
    } cells[64];
};

/* The same result, but faster for a line that repeats those columns. */
void tw_graph_split_usual(struct tw_graph_middles *middles, struct tw_str text,
                          struct tw_graph_line *line);

/* " 2)  sh-118  =>  cat-152", which the kernel prints where a CPU's task changes. */
struct tw_graph_switch {
    struct tw_graph_task prev, next;
    int16_t cpu;
};

bool tw_graph_switch_parse(struct tw_str line, struct tw_graph_switch *change);
