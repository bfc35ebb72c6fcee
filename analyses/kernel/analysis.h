/* The kernel analysis: what each thread and each CPU was doing. Its result is a struct
 * tw_kernel_result.
 *
 *   attribute                     value                    first detail       second detail
 *   Threads/TID                   a status                 CPU plus one       system call, or state
 * letters Threads/TID/Blocked_reason    the caller               1 if waiting for I/O
 *   CPUs/N/Current_thread         tid; null when idle      thread number
 *   CPUs/N/Status                 a status                 thread number      system call
 *   CPUs/N/Frequency              kHz
 *   CPUs/N/IRQs/V, Soft_IRQs/V    a status
 *   IRQs/V, Soft_IRQs/V           the same, over all CPUs
 *
 * A thread has an attribute for each lifetime, with the fact "thread", its number. CPUs and vectors
 * have the fact "number", and a vector over all CPUs may have "name". Arrows join thread
 * attributes. */
#pragma once

#include "analyses/engine/analysis.h"
#include "analyses/processes/model.h"
#include "storage/arrows.h"
#include "storage/state.h"

/* The state system's first names are these statuses, so a status is its own tw_name. */
enum tw_status {
    TW_STATUS_NONE,
    TW_STATUS_UNKNOWN,
    TW_STATUS_USER,
    TW_STATUS_SYSCALL,
    TW_STATUS_INTERRUPT,
    TW_STATUS_BLOCKED,
    TW_STATUS_WAIT_CPU,
    TW_STATUS_WAIT,
    TW_STATUS_IDLE,
    TW_STATUS_SOFTIRQ,
    TW_STATUS_SOFTIRQ_RAISED,
    TW_STATUS_COUNT
};

/* Trace Compass's keys and looks, by status. The key is also the status's name. */
extern const struct tw_style tw_status_styles[TW_STATUS_COUNT];

#define TW_CPU_ARROWS "cpu_arrows"

struct tw_kernel_result {
    const struct tw_processes *processes;
    struct tw_state *state;
    struct tw_arrows arrows;
    TW_ARRAY(tw_attr) thread_attrs; /* By thread number. Empty if the trace has no kernel events. */
};

extern const struct tw_analysis_class tw_kernel_analysis;
extern const struct tw_output_class tw_thread_status_output;
extern const struct tw_output_class tw_resources_output;

static inline enum tw_status tw_status_of(const struct tw_interval *interval)
{
    bool known =
        interval->value.type == TW_VALUE_STRING && interval->value.string < TW_STATUS_COUNT;

    return known ? (enum tw_status)interval->value.string : TW_STATUS_NONE;
}
