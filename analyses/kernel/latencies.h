/* The segments that the kernel analysis records, in lists ordered by end.
 *
 *   segment      from, to               key               owner    value
 *   system call  entry, exit            of its name       thread   return value
 *   wakeup       wakeup, the next run   of its kind       thread   see tw_wakeup_waker()
 *
 * Threads are given by number. Names are the state system's. */
#pragma once

#include "analyses/kernel/evidence.h"
#include "base/map.h"
#include "storage/segments/segments.h"
#include "storage/series/arrows.h"

/* Wakeups by threads are kept apart, so that drawing them as arrows reads no others. */
enum tw_latency_list {
    TW_SEGMENT_LIST_SYSCALLS,
    TW_SEGMENT_LIST_THREAD_WAKEUPS,
    TW_SEGMENT_LIST_OTHER_WAKEUPS,
    TW_LATENCY_LISTS
};

/* The thread's name and priority when it came to run. */
struct tw_wakeup_kind {
    tw_name name;
    int64_t priority;
};

/* What is stored as a wakeup's key, to save a number in each. */
struct tw_woken {
    tw_thread_number thread;
    uint32_t kind;
};

/* Thread-safe once it is open. Zeroed, it can be freed. */
struct tw_latencies {
    struct tw_store *store;
    const struct tw_evidence *evidence;
    size_t thread_limit;
    struct tw_segment_list lists[TW_LATENCY_LISTS];
    int64_t longest_ns[TW_LATENCY_LISTS];
    TW_ARRAY(tw_name) syscall_names;              /* See tw_latencies_syscall(). */
    TW_ARRAY(struct tw_wakeup_kind) wakeup_kinds; /* By key. */
    TW_ARRAY(struct tw_woken) woken;
};

TW_NODISCARD bool tw_latencies_open(struct tw_latencies *latencies, struct tw_store *store,
                                    const struct tw_evidence *evidence, size_t thread_limit,
                                    struct tw_error *err);
void tw_latencies_free(struct tw_latencies *latencies);

/* They borrow `latencies`. The threads that they give are below its `thread_limit`. */
struct tw_segment_list_set tw_latencies_syscalls(const struct tw_latencies *latencies);
struct tw_segment_list_set tw_latencies_wakeups(const struct tw_latencies *latencies);

/* A system call as it was recorded. */
struct tw_syscall {
    tw_name name;
    bool is_compat; /* A 32-bit program made it. */
};

static inline struct tw_syscall tw_latencies_syscall(const struct tw_latencies *latencies,
                                                     uint32_t key)
{
    size_t count = latencies->syscall_names.count;

    return (struct tw_syscall){ latencies->syscall_names.items[key % count], key >= count };
}

/* These take a wakeup's value, or the source of its arrow. The waker is 0 unless it is a thread. */
static inline tw_thread_number tw_wakeup_waker(int64_t value)
{
    return (tw_thread_number)(value >> 1);
}

static inline bool tw_wakeup_is_inferred(int64_t value)
{
    return value & 1;
}

/* Fills an empty list with wakeups that touch `range`, from their value to their thread: all of
 * them if there are at most `samples`, and otherwise at most 2 * samples, spread over the range. */
TW_NODISCARD bool tw_latencies_arrows(const struct tw_latencies *latencies, struct tw_range range,
                                      uint32_t samples, const atomic_bool *cancel,
                                      tw_arrow_list *found, struct tw_error *err);

/* Writing. Zeroed, the builder can be freed. The first failure is kept for tw_latencies_check(). */

struct tw_latencies_builder {
    struct tw_latencies built;
    struct tw_segment_list_writer *writers[TW_LATENCY_LISTS];
    TW_ARRAY(uint32_t) syscall_keys; /* By name, plus one. */
    struct tw_map kind_keys, woken_keys;
    struct tw_error err;
};

struct tw_syscall_record {
    struct tw_range times;
    tw_name name;
    tw_thread_number thread;
    int64_t result;
    bool has_left_cpu;
};

struct tw_wakeup_record {
    struct tw_range times;
    tw_thread_number woken, waker;
    unsigned doubts;
    bool has_moved; /* It ran on another CPU than the one whose queue it was seen in. */
    struct tw_wakeup_kind kind;
};

/* Starts zeroed, and is kept for the woken thread's next wakeup, to spare a lookup. */
struct tw_wakeup_hint {
    uint32_t place; /* In `woken`, plus one. */
    tw_name name;
    int64_t priority;
};

TW_NODISCARD bool tw_latencies_begin(struct tw_latencies_builder *builder, struct tw_store *store,
                                     struct tw_error *err);
void tw_latencies_builder_free(struct tw_latencies_builder *builder);

void tw_latencies_add_syscall(struct tw_latencies_builder *builder,
                              const struct tw_syscall_record *call);

void tw_latencies_add_wakeup(struct tw_latencies_builder *builder,
                             const struct tw_wakeup_record *wakeup, struct tw_wakeup_hint *hint);

TW_NODISCARD bool tw_latencies_check(const struct tw_latencies_builder *builder,
                                     struct tw_error *err);

/* With `evidence`, it drops the segments that overlap a loss of events and are marked
 * `has_left_cpu` or `has_moved`, since their end may belong to a later start. */
TW_NODISCARD bool tw_latencies_finish(struct tw_latencies_builder *builder,
                                      const struct tw_evidence *evidence, const atomic_bool *cancel,
                                      struct tw_error *err);
