/* Tells futex calls from other system calls, and reads their arguments. */
#pragma once

#include "analyses/futexes/analysis.h"

struct tw_futex_arguments {
    uint64_t address;
    uint32_t op, value;
};

/* The numbers that a futex call has on x86-64, in the generic table, and on i386 and 32-bit Arm. */
enum { TW_FUTEX_X86_64 = 202, TW_FUTEX_GENERIC = 98, TW_FUTEX_32 = 240, TW_FUTEX_32_TIME64 = 422 };

/* A cheap test of the entry to a system call, or of its exit. */
static inline bool tw_may_be_futex(const struct tw_batch *batch, const struct tw_event *event)
{
    const int64_t number = event->syscall.number;

    if (!event->syscall.name)
        return (number == TW_FUTEX_X86_64) | (number == TW_FUTEX_GENERIC) |
               (number == TW_FUTEX_32) | (number == TW_FUTEX_32_TIME64);
    struct tw_str name = tw_batch_text(batch, event->syscall.name);

    return tw_str_equal(name, TW_STR("futex")) || tw_str_equal(name, TW_STR("futex_time64"));
}

/* For the entry to any system call. False unless it is a futex call. */
bool tw_futex_arguments_read(const struct tw_batch *batch, const struct tw_event *event,
                             struct tw_futex_arguments *arguments);

/* Whether it looks like a wait for a lock: with priority inheritance, or for the value 2, "locked,
 * with waiters", as in the mutexes of glibc, bionic and Rust. */
static inline bool tw_futex_seems_lock(const struct tw_futex_arguments *call)
{
    return tw_futex_is_pi_lock(call->op) || (tw_futex_waits(call->op) && call->value == 2);
}
