/* The kernel analysis: what each thread and each CPU was doing. Its result is a struct
 * tw_kernel_result.
 *
 *   attribute                   value                first detail    second detail
 *   Threads/TID                 a status             CPU plus one    see below
 *   Threads/TID/Blocked_reason  the caller           1 if for I/O
 *   CPUs/N/Current_thread       tid; null when idle  thread number
 *   CPUs/N/Status               a status             thread number   system call
 *   CPUs/N/Frequency            kHz
 *   CPUs/N/FAMILY/V             a status
 *   FAMILY/V                    the same, over all CPUs
 *
 * FAMILY is the folder of one of `tw_irq_families`.
 *
 * A thread's second detail is the name of its system call while it is in one. Off a CPU, it is for
 * tw_kernel_letters() and tw_waker_of().
 *
 * A thread has an attribute for each lifetime, with the fact "thread", its number, and perhaps
 * "started_by", the number of the thread that forked or woke it when it was first seen, with
 * "start_doubts". CPUs and vectors have the fact "number", and a vector over all CPUs may have
 * "name". Arrows join thread attributes. */
#pragma once

#include "analyses/common/processes/model.h"
#include "analyses/engine/analysis.h"
#include "analyses/kernel/latencies.h"
#include "storage/series/arrows.h"
#include "storage/state/state.h"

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

/* Each numbers its interrupts apart: a device's IRQ 236 is not x86's vector 236. */
enum tw_irq_family { TW_FAMILY_DEVICE, TW_FAMILY_VECTOR, TW_FAMILY_SOFT, TW_FAMILY_COUNT };

struct tw_irq_family_names {
    const char *folder, *label, *kind; /* In the state system, in rows, and in SQL. */
};

extern const struct tw_irq_family_names tw_irq_families[TW_FAMILY_COUNT];

#define TW_CPU_ARROWS "cpu_arrows"

/* What ended a sleep. Stored in indexes. */
enum tw_cause {
    TW_CAUSE_NONE, /* The trace does not tell. */
    TW_CAUSE_THREAD,
    TW_CAUSE_TIMER,
    TW_CAUSE_BLOCK_DEVICE,
    TW_CAUSE_NETWORK,
    TW_CAUSE_SCHEDULER,
    TW_CAUSE_IPI,
    TW_CAUSE_INTERRUPT, /* Any other, or one that only an event's flags tell of. */
    TW_CAUSE_COUNT
};

/* Whether it is an interrupt or a softirq of any sort. */
static inline bool tw_cause_is_interrupt(enum tw_cause cause)
{
    return cause != TW_CAUSE_NONE && cause != TW_CAUSE_THREAD;
}

struct tw_waker {
    uint8_t cause;  /* enum tw_cause */
    uint8_t doubts; /* enum tw_doubt; tw_kernel_is_inferred() judges them. */
    uint32_t who;   /* A thread's number, or else the attribute of a vector over all CPUs, or 0. */
};

/* While a thread is off a CPU, its second detail packs four numbers. From the lowest bit: an index
 * into the result's `letters`, and the waker's `cause`, `doubts` and `who`. */
enum {
    TW_LETTERS_BITS = 5,
    TW_CAUSE_BITS = 4,
    TW_WHO_BITS = 32 - TW_LETTERS_BITS - TW_CAUSE_BITS - TW_DOUBT_BITS,
    TW_MAX_LETTERS = 1 << TW_LETTERS_BITS,
};

_Static_assert(TW_CAUSE_COUNT <= 1 << TW_CAUSE_BITS, "every cause fits in its bits");
_Static_assert(TW_MAX_THREADS <= 1 << TW_WHO_BITS, "every thread can be a waker");

/* The bits of a second detail that tw_waker_of() reads. */
static inline uint32_t tw_waker_pack(struct tw_waker waker)
{
    uint32_t who = waker.who >> TW_WHO_BITS ? 0 : waker.who;

    return ((who << TW_DOUBT_BITS | waker.doubts) << TW_CAUSE_BITS | waker.cause)
           << TW_LETTERS_BITS;
}

struct tw_kernel_result {
    const struct tw_processes *processes;
    struct tw_state *state;
    struct tw_arrows arrows;
    TW_ARRAY(tw_attr) thread_attrs; /* By thread number. Empty if the trace has no kernel events. */
    struct tw_latencies latencies;
    tw_name letters[TW_MAX_LETTERS];
    struct tw_evidence evidence;
};

extern const struct tw_analysis_class tw_kernel_analysis;
extern const struct tw_output_class tw_thread_status_output;
extern const struct tw_output_class tw_wakeups_output;
extern const struct tw_output_class tw_resources_output;

static inline enum tw_status tw_status_of(const struct tw_interval *interval)
{
    bool known =
        interval->value.type == TW_VALUE_STRING && interval->value.string < TW_STATUS_COUNT;

    return known ? (enum tw_status)interval->value.string : TW_STATUS_NONE;
}

static inline bool tw_status_is_on_cpu(enum tw_status status)
{
    return status >= TW_STATUS_USER && status <= TW_STATUS_INTERRUPT;
}

/* These four take any interval of a thread. */

/* Turns a wait for a CPU into an unknown state if that CPU lost events meanwhile. Call it on every
 * interval before looking at its status. */
void tw_kernel_revise(const struct tw_kernel_result *kernel, struct tw_interval *interval);

/* The scheduler's letters for how the thread left its CPU, such as "D|K"; or empty. */
struct tw_str tw_kernel_letters(const struct tw_kernel_result *kernel,
                                const struct tw_interval *interval);

/* What woke the thread at the interval's end. */
static inline struct tw_waker tw_waker_of(const struct tw_interval *interval)
{
    uint32_t bits = tw_status_is_on_cpu(tw_status_of(interval))
                        ? 0
                        : interval->detail.second >> TW_LETTERS_BITS;
    uint8_t cause = bits % (1 << TW_CAUSE_BITS);

    return (struct tw_waker){ .cause = cause < TW_CAUSE_COUNT ? cause : TW_CAUSE_NONE,
                              .doubts = (bits >> TW_CAUSE_BITS) % (1 << TW_DOUBT_BITS),
                              .who = bits >> (TW_CAUSE_BITS + TW_DOUBT_BITS) };
}

/* Whether it is a wait whose waker is a guess, or during which events were lost. */
bool tw_kernel_is_inferred(const struct tw_kernel_result *kernel,
                           const struct tw_interval *interval);

/* "timer", "block_device" and so on; NULL for none and for a thread. */
const char *tw_cause_name(enum tw_cause cause);

/* The interrupt handler or softirq that a waker ran in, or empty. */
struct tw_str tw_kernel_device(const struct tw_kernel_result *kernel, struct tw_waker waker);

/* The lifetime of a tid that shares the most of `range`, or else the nearest; 0 if there is none.
 * The idle threads are never found. */
tw_thread_number tw_kernel_find_thread(const struct tw_kernel_result *kernel, int64_t tid,
                                       struct tw_range range);
