/* Finds contended locks: those for which threads wait so often that it adds up, though no one wait
 * is long. Long waits are found in analyses/latency/lock_waits.c.
 *
 * Idle workers on a condition variable wait often too. But only a lock is waited for with the same
 * value every time, and only its waiters go on to wake the same address, when they unlock it. */

#include "analyses/common/causes/finder.h"
#include "analyses/common/causes/outliers.h"
#include "analyses/common/causes/thread_name.h"
#include "analyses/futexes/analysis.h"
#include "base/map.h"

enum {
    FEWEST_WAITS = 20,
    BUSY_SHARE = 5,    /* Of the time from a lock's first wait to its last. */
    TRACE_SHARE = 100, /* Of the range that is searched. */
    MOST_LOCKS = 1 << 16,
};

struct lock {
    int64_t address;
    struct tw_range times;
    int64_t waits, total_ns, longest_ns;
    int64_t unlocks; /* By a thread whose call before was a wait for it. */
    tw_thread_number longest_waiter, last_waiter;
    bool has_several_waiters;
};

struct finder {
    const struct tw_futexes *futexes;
    const struct tw_segment_log *log;
    int64_t long_ns; /* A wait of this length is a finding of its own. */
    TW_ARRAY(struct lock) locks;
    struct tw_map places;       /* By process and address: the place in `locks`, plus one. */
    TW_ARRAY(uint32_t) awaited; /* By thread: the same, if its last call waited for a lock. */
};

static bool is_lock_wait(const struct tw_segment_key *key)
{
    return key->numbers[TW_FUTEX_SEEMS_LOCK] && !key->numbers[TW_FUTEX_RESULT];
}

static bool add_wait(struct finder *finder, const struct tw_segment *call, tw_thread_number thread)
{
    const tw_process_number process = tw_thread_at(finder->futexes->processes, thread)->process;
    /* Where the trace gives no pids, each thread seems to be a process of its own. */
    const uint64_t scope =
        finder->futexes->processes->processes.items[process].assumed ? 0 : process;
    const int64_t length_ns = call->end_ns - call->start_ns;
    uint32_t place = tw_map_get(&finder->places, scope, (uint64_t)call->value);

    if (!place && finder->locks.count == MOST_LOCKS)
        return true;
    if (!place) {
        const struct lock added = { call->value,
                                    { call->start_ns, call->end_ns },
                                    .last_waiter = thread };

        place = (uint32_t)finder->locks.count + 1;
        if (!tw_array_push(&finder->locks, added) ||
            !tw_map_put(&finder->places, scope, (uint64_t)call->value, place))
            return false;
    }
    struct lock *lock = &finder->locks.items[place - 1];

    lock->times.start_ns = TW_MIN(lock->times.start_ns, call->start_ns);
    lock->times.end_ns = TW_MAX(lock->times.end_ns, call->end_ns);
    lock->waits++;
    lock->total_ns = tw_add_saturating(lock->total_ns, length_ns);
    lock->longest_waiter = length_ns >= lock->longest_ns ? thread : lock->longest_waiter;
    lock->longest_ns = TW_MAX(lock->longest_ns, length_ns);
    lock->has_several_waiters |= thread != lock->last_waiter;
    lock->last_waiter = thread;
    lock->unlocks +=
        tw_futex_is_pi_lock(tw_segment_key_of(finder->log, call)->numbers[TW_FUTEX_OP]);
    finder->awaited.items[thread] = place;
    return true;
}

static bool take_calls(struct tw_segment_scan *scan, const struct tw_segment *calls, size_t count,
                       struct tw_error *err)
{
    struct finder *finder = scan->context;

    for (const struct tw_segment *call = calls; call < calls + count; call++) {
        const struct tw_segment_key *key = tw_segment_key_of(finder->log, call);
        const tw_thread_number thread = tw_stored_thread(finder->futexes->processes, call->owner);
        const uint32_t place = finder->awaited.items[thread];

        if (is_lock_wait(key) && call->end_ns - call->start_ns < finder->long_ns) {
            if (!add_wait(finder, call, thread))
                return tw_fail_memory(err);
        } else if (place && finder->locks.items[place - 1].address == call->value &&
                   tw_futex_command_of(key->numbers[TW_FUTEX_OP]) == TW_FUTEX_WAKE) {
            finder->locks.items[place - 1].unlocks++;
            finder->awaited.items[thread] = 0;
        }
    }
    return true;
}

/* The summaries tell whether the log's calls are worth reading. */
static bool scan_log(struct finder *finder, const struct tw_finding_search *search,
                     int64_t least_ns, struct tw_error *err)
{
    struct tw_segment_scan scan = { search->range, INT64_MIN, search->cancel, take_calls, finder };
    struct tw_sums sums = { 0 };
    struct tw_sum waits = { 0 };
    bool ok = tw_segment_index_sum(&finder->log->index, search->range, search->cancel, &sums, err);

    for (size_t i = 0; ok && i < sums.keys.count; i++) {
        if (is_lock_wait(&finder->log->keys.items[sums.keys.items[i]]))
            tw_sum_merge(&waits, &sums.sums.items[i]);
    }
    tw_sums_free(&sums);
    if (!ok || waits.count < FEWEST_WAITS || waits.total_ns < least_ns)
        return ok;
    return (tw_array_extend(&finder->awaited, finder->futexes->processes->threads.count) ||
            tw_fail_memory(err)) &&
           tw_segment_list_set_scan(&finder->log->index.lists, &scan, err);
}

static bool is_contended(const struct lock *lock, int64_t least_ns)
{
    /* A waiter that was woken may lose the lock to another, and wait again before it unlocks. */
    return lock->waits >= FEWEST_WAITS && lock->has_several_waiters &&
           lock->unlocks >= FEWEST_WAITS / 2 && lock->total_ns >= least_ns &&
           lock->total_ns >= (lock->times.end_ns - lock->times.start_ns) / BUSY_SHARE;
}

static bool report(const struct tw_finding_search *search, const struct lock *lock,
                   struct tw_error *err)
{
    const struct tw_futexes *futexes = search->result;
    const struct tw_label address = tw_futex_address_label(lock->address);
    struct tw_buffer name = { 0 };

    tw_add_thread_name(&name, futexes->processes, lock->longest_waiter);
    tw_findings_add(
        search,
        &(struct tw_finding){ .kind = "lock_contention",
                              .cost_ns = lock->total_ns,
                              .place = tw_thread_place(search->trace, lock->longest_waiter),
                              .range = lock->times,
                              .fields = { { "futex", tw_cell_text(tw_str_of(address.text)) } } },
        "%.*s and other threads waited %s times for the lock at %s, %s in all within %s",
        TW_STR_ARG(tw_buffer_str(&name)), tw_label_grouped(lock->waits).text, address.text,
        tw_label_duration((double)lock->total_ns).text,
        tw_label_duration((double)(lock->times.end_ns - lock->times.start_ns)).text);
    bool ok = tw_buffer_check(&name, err);

    tw_buffer_free(&name);
    return ok;
}

static bool find(const struct tw_finding_search *search, struct tw_error *err)
{
    const struct tw_futexes *futexes = search->result;
    const struct tw_range span = tw_state_span(futexes->state);
    const int64_t searched_ns = TW_MIN(span.end_ns, search->range.end_ns) / TRACE_SHARE -
                                TW_MAX(span.start_ns, search->range.start_ns) / TRACE_SHARE;
    struct finder finder = { futexes, .long_ns = tw_least_lock_wait_ns(span) };
    const int64_t least_ns = TW_MAX(finder.long_ns, searched_ns);
    bool ok = true;

    for (size_t i = 0; ok && i < TW_FUTEX_LOGS; i++) {
        finder.log = &futexes->logs[i];
        ok = !finder.log->list.count || scan_log(&finder, search, least_ns, err);
    }
    for (size_t i = 0; ok && i < finder.locks.count; i++)
        ok = !is_contended(&finder.locks.items[i], least_ns) ||
             report(search, &finder.locks.items[i], err);
    free(finder.locks.items);
    free(finder.awaited.items);
    tw_map_free(&finder.places);
    return ok;
}

const struct tw_finder tw_futex_finder = { .find = find };
