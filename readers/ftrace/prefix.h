/* The columns before an event's text:  "  comm-tid  (tgid) [cpu] flags  seconds.fraction: ".
 * The tgid and the flags are optional, and `comm` may hold anything. The latency format has
 * "comm-tid  2d..1.  118us+: " instead. */
#pragma once

#include "base/event/event.h"

struct tw_ftrace_prefix {
    struct tw_str comm;     /* Empty for "<...>" and "<idle>". */
    struct tw_str instance; /* The buffer or file that trace-cmd names, or empty. */
    int64_t tid, pid;       /* `pid` may be TW_NO_ID. */
    int64_t ts_ns;
    int16_t cpu;
    uint8_t flags;      /* From tw_ftrace_context(). */
    bool in_ticks;      /* The clock is a counter, whose ticks stand in for nanoseconds. */
    struct tw_str rest; /* From the event's name on. */
};

/* False if `line` is no event line. */
bool tw_ftrace_prefix_parse(struct tw_str line, struct tw_ftrace_prefix *prefix);

/* Fills `comm`, `tid` and `pid`, if `text` is all that stands before the CPU, in the kernel's own
 * columns. */
bool tw_ftrace_task_parse(struct tw_str text, struct tw_ftrace_prefix *prefix);

/* What a column of flags such as "d.h2." shows: TW_EVENT_IN_HARDIRQ, TW_EVENT_IN_SOFTIRQ, both,
 * TW_EVENT_IN_TASK, or nothing. */
uint8_t tw_ftrace_context(struct tw_str column);

/* The same from the flags of a binary record, which are the kernel's enum trace_flag_type. */
static inline uint8_t tw_ftrace_context_of_bits(uint64_t bits)
{
    enum { HARDIRQ = 0x08, SOFTIRQ = 0x10, NMI = 0x40 };
    uint8_t flags = (bits & (HARDIRQ | NMI) ? TW_EVENT_IN_HARDIRQ : 0) |
                    (bits & SOFTIRQ ? TW_EVENT_IN_SOFTIRQ : 0);

    return flags ? flags : TW_EVENT_IN_TASK;
}

/* Takes "seconds.fraction", exactly; digits past the ninth are dropped. */
bool tw_take_seconds(struct tw_str *text, int64_t *ts_ns);
