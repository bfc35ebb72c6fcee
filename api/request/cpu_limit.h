/* A limit on the processor time of a search, cheap enough to check for every item. Unlike the wall
 * clock, it does not run out sooner on a busy machine. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

struct tw_cpu_limit {
    int64_t cpu_end_ms;
    int64_t next_look_ms; /* By the wall clock: the CPU limit cannot be spent before. */
};

static inline int64_t tw_clock_ms(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* For the calling thread. */
static inline struct tw_cpu_limit tw_cpu_limit_of(int seconds)
{
    return (struct tw_cpu_limit){ tw_clock_ms(CLOCK_THREAD_CPUTIME_ID) + seconds * 1000, 0 };
}

static inline bool tw_cpu_limit_is_spent(struct tw_cpu_limit *cpu_limit)
{
    int64_t now_ms = tw_clock_ms(CLOCK_MONOTONIC_COARSE);

    if (now_ms < cpu_limit->next_look_ms)
        return false;
    int64_t left_ms = cpu_limit->cpu_end_ms - tw_clock_ms(CLOCK_THREAD_CPUTIME_ID);

    cpu_limit->next_look_ms = now_ms + left_ms;
    return left_ms <= 0;
}
