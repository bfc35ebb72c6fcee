/* Futex calls, and who waited at which address. The result is a struct tw_futexes.
 *
 * A call's segment has its thread as the owner and its address as the value. The state system:
 *
 *   attribute              value                                facts
 *   Threads/(a thread)     the address that it waits at         thread
 *   lock/(an address)                                           address
 *   lock/(...)/(a thread)  1 while it waits, in a charted call  thread */
#pragma once

#include "analyses/common/processes/model.h"
#include "analyses/common/segments/log.h"
#include "storage/state/state.h"

/* From Linux's include/uapi/linux/futex.h. */
enum tw_futex_command {
    TW_FUTEX_WAIT,
    TW_FUTEX_WAKE,
    TW_FUTEX_FD,
    TW_FUTEX_REQUEUE,
    TW_FUTEX_CMP_REQUEUE,
    TW_FUTEX_WAKE_OP,
    TW_FUTEX_LOCK_PI,
    TW_FUTEX_UNLOCK_PI,
    TW_FUTEX_TRYLOCK_PI,
    TW_FUTEX_WAIT_BITSET,
    TW_FUTEX_WAKE_BITSET,
    TW_FUTEX_WAIT_REQUEUE_PI,
    TW_FUTEX_CMP_REQUEUE_PI,
    TW_FUTEX_LOCK_PI2,
    TW_FUTEX_COMMAND_COUNT
};

enum { TW_FUTEX_COMMAND_MASK = 127, TW_FUTEX_PRIVATE = 128, TW_FUTEX_REALTIME = 256 };

/* The numbers of a call's key. */
enum {
    TW_FUTEX_OP,
    TW_FUTEX_RESULT,
    TW_FUTEX_SEEMS_LOCK, /* See tw_futex_seems_lock(). */
};

/* The views have the calls that Trace Compass's analysis lttng.analysis.futex has. */
enum tw_futex_log { TW_FUTEX_CHARTED, TW_FUTEX_UNCHARTED, TW_FUTEX_LOGS };

#define TW_FUTEX_PARTS ((const char *const[]){ "charted", "uncharted" })

struct tw_futexes {
    const struct tw_processes *processes;
    struct tw_segment_log logs[TW_FUTEX_LOGS];
    struct tw_state *state;
    tw_attrs thread_attrs; /* By thread number, as far as any has one. */
};

extern const struct tw_analysis_class tw_futexes_analysis;
extern const struct tw_output_class *const tw_futex_outputs[]; /* Ends with NULL. */
extern const struct tw_output_class tw_futex_waiters_output;
extern const struct tw_sql_table tw_sql_futex_calls_table;
extern const struct tw_cause_source tw_futex_causes;
extern const struct tw_finder tw_futex_finder;

static inline enum tw_futex_command tw_futex_command_of(int64_t op)
{
    return (enum tw_futex_command)(op & TW_FUTEX_COMMAND_MASK);
}

static inline bool tw_futex_is_pi_lock(int64_t op)
{
    return tw_futex_command_of(op) == TW_FUTEX_LOCK_PI ||
           tw_futex_command_of(op) == TW_FUTEX_LOCK_PI2;
}

static inline bool tw_futex_waits(int64_t op)
{
    return tw_futex_command_of(op) == TW_FUTEX_WAIT ||
           tw_futex_command_of(op) == TW_FUTEX_WAIT_BITSET ||
           tw_futex_command_of(op) == TW_FUTEX_WAIT_REQUEUE_PI || tw_futex_is_pi_lock(op);
}

/* Such as "WAIT_BITSET", whatever the flags. */
struct tw_str tw_futex_command_name(int64_t op);

/* "0x7f3a5c001040". */
struct tw_label tw_futex_address_label(int64_t address);
