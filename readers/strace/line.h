/* One line of strace's output, such as
 *
 *     [pid  812] 1700000000.000120 read(3, "ab", 64) = 2 <0.000031>
 */
#pragma once

#include "base/str.h"

enum tw_strace_clock {
    TW_STRACE_NO_TIME,
    TW_STRACE_SECONDS,     /* Since 1970 (-ttt), or since the line before (-r). */
    TW_STRACE_TIME_OF_DAY, /* -t and -tt. */
};

enum tw_strace_form {
    TW_STRACE_CALL,
    TW_STRACE_UNFINISHED, /* Another thread's line came before the call returned. */
    TW_STRACE_RESUMED,    /* The rest of that call. */
    TW_STRACE_SIGNAL,
    TW_STRACE_EXIT,
};

struct tw_strace_line {
    int64_t tid; /* 0 if it has none. */
    struct tw_str comm;
    enum tw_strace_clock clock;
    int64_t ts_ns;
    enum tw_strace_form form;
    struct tw_str name; /* Of the call or the signal. */
    struct tw_str text; /* A call's arguments, or all that is said of a signal or an exit. */
    /* Of a call that returned. A failure's result is minus its error's number. */
    bool has_result;
    int64_t result;
    struct tw_str error;
    int64_t duration_ns; /* -1 if it is not given. */
};

/* False for any other line, such as the traced program's own. */
bool tw_strace_parse(struct tw_str text, struct tw_strace_line *line);

/* The tid in "strace: Process N attached", or 0. On standard error that notice can come in the
 * middle of a line: it is then cut off `*text`, whose rest is on the next line. */
int64_t tw_strace_take_notice(struct tw_str *text);

static inline bool tw_strace_is_fork(struct tw_str name)
{
    return tw_str_starts(name, TW_STR("clone")) || tw_str_ends(name, TW_STR("fork"));
}
