/* Finds long waits for a lock among the futex calls.
 *
 * Most long futex calls are harmless: idle workers on a condition variable, or joins. A mutex of
 * glibc, bionic or Rust waits on a word that holds 2, for "locked, with waiters". Some condition
 * variables can hold 2 as well, but only a lock's waiter goes on to wake that same word, when it
 * unlocks. A priority-inheriting futex is always a lock. */
#include <inttypes.h>
#include <stdio.h>

#include "analyses/common/causes/outliers.h"
#include "analyses/common/causes/thread_name.h"
#include "analyses/engine/engine.h"
#include "analyses/futexes/arguments.h"
#include "analyses/kernel/syscalls.h"
#include "analyses/latency/waits.h"

enum { MOST_CHECKED_LOCKS = 16, MOST_EVENTS_TO_UNLOCK = 16384 };
enum judgement { UNCHECKED, NO_LOCK, LIKELY_LOCK, LOCK };

struct finder {
    const struct tw_finding_search *search;
    const struct tw_kernel_result *kernel;
    struct tw_syscall_namer namer;
    int64_t least_ns;
    tw_wait_list waits;
    struct tw_event_cursor events;
    struct tw_map judgements; /* By process and address. */
    struct tw_buffer text;
};

static bool is_futex(const struct finder *finder, struct tw_syscall call)
{
    struct tw_str name = tw_syscall_label(&finder->namer, call);

    return tw_str_equal(name, TW_STR("futex")) || tw_str_equal(name, TW_STR("futex_time64"));
}

static bool has_futex(const struct finder *finder, const struct tw_segment_list_set *calls)
{
    for (uint32_t key = 0; key < calls->key_limit; key++) {
        if (is_futex(finder, tw_latencies_syscall(&finder->kernel->latencies, key)))
            return true;
    }
    return false;
}

static bool take_long(struct tw_segment_scan *scan, const struct tw_segment *calls, size_t count,
                      struct tw_error *err)
{
    struct finder *finder = scan->context;

    for (const struct tw_segment *call = calls; call < calls + count; call++) {
        const struct tw_wait wait = { { call->start_ns, call->end_ns }, call->owner };

        if (call->end_ns - call->start_ns >= finder->least_ns && !call->value && call->owner &&
            is_futex(finder, tw_latencies_syscall(&finder->kernel->latencies, call->key)) &&
            !tw_waits_add(&finder->waits, wait))
            return tw_fail_memory(err);
    }
    return true;
}

/* LTTng's events need not name their thread. */
static bool may_be_entry_by(const struct finder *finder, const struct tw_event *event,
                            tw_thread_number thread)
{
    return event->kind == TW_EVENT_SYSCALL_ENTRY &&
           (event->tid == TW_NO_ID ||
            event->tid == tw_thread_at(finder->kernel->processes, thread)->tid.number);
}

/* Sets the wait's address if its arguments fit a lock. */
static bool check_entry(struct finder *finder, struct tw_wait *wait, struct tw_error *err)
{
    const struct tw_event *event;
    struct tw_futex_arguments call;
    enum tw_step step;

    if (!tw_events_seek_time(&finder->events, wait->times.start_ns, err))
        return false;
    while ((step = tw_events_next(&finder->events, &event, err)) == TW_STEP_ITEM &&
           event->ts_ns == wait->times.start_ns) {
        if (!may_be_entry_by(finder, event, wait->thread) ||
            !tw_futex_arguments_read(&finder->events.batch, event, &call))
            continue;
        /* The last entry of the instant is the one that lasted. */
        wait->is_plain = tw_futex_command_of(call.op) == TW_FUTEX_WAIT;
        wait->is_certain = tw_futex_is_pi_lock(call.op);
        wait->address = tw_futex_seems_lock(&call) ? call.address : 0;
    }
    return step != TW_STEP_FAILED;
}

/* Looks for the unlock. If the trace shows no more of the waiter, the arguments alone must do. */
static bool judge(struct finder *finder, const struct tw_wait *wait, enum judgement *judgement,
                  struct tw_error *err)
{
    const struct tw_event *event;
    struct tw_futex_arguments call;
    enum tw_step step = TW_STEP_ITEM;
    bool has_gone_on = false;

    *judgement = NO_LOCK;
    if (!tw_events_seek_time(&finder->events, wait->times.end_ns, err))
        return false;
    for (size_t read = 0; read < MOST_EVENTS_TO_UNLOCK &&
                          (step = tw_events_next(&finder->events, &event, err)) == TW_STEP_ITEM;
         read++) {
        if (!may_be_entry_by(finder, event, wait->thread))
            continue;
        has_gone_on = true;
        if (tw_futex_arguments_read(&finder->events.batch, event, &call) &&
            call.address == wait->address) {
            *judgement = tw_futex_command_of(call.op) == TW_FUTEX_WAKE ? LOCK : NO_LOCK;
            /* A waiter that was woken, and lost the lock to another, waits again. */
            if (*judgement == LOCK || event->tid == TW_NO_ID)
                return true;
        }
    }
    if (step == TW_STEP_END && !has_gone_on && wait->is_plain)
        *judgement = LIKELY_LOCK;
    return step != TW_STEP_FAILED;
}

/* The thread's long sleep within the wait; it has no length if there is none. Where the scheduler's
 * events are missing, that is the wait itself. */
static bool find_sleep(const struct finder *finder, const struct tw_wait *wait,
                       struct tw_interval *sleep, struct tw_error *err)
{
    const struct tw_kernel_result *kernel = finder->kernel;
    const tw_attr attr =
        wait->thread < kernel->thread_attrs.count ? kernel->thread_attrs.items[wait->thread] : 0;
    struct tw_intervals cursor = { 0 };
    struct tw_interval each;
    enum tw_step step;

    if (attr && !tw_state_at(kernel->state, attr, wait->times.start_ns, &each, err))
        return false;
    if (!attr || (!each.value.type && each.end_ns >= wait->times.end_ns)) {
        *sleep =
            (struct tw_interval){ .start_ns = wait->times.start_ns, .end_ns = wait->times.end_ns };
        return true;
    }
    *sleep = (struct tw_interval){ 0 };
    tw_intervals_seek_long(&cursor, kernel->state, attr, wait->times.start_ns + 1,
                           finder->least_ns);
    while ((step = tw_intervals_next(&cursor, &each, err)) == TW_STEP_ITEM &&
           each.start_ns < wait->times.end_ns) {
        each.start_ns = TW_MAX(each.start_ns, wait->times.start_ns);
        each.end_ns = TW_MIN(each.end_ns, wait->times.end_ns);
        if (each.end_ns - each.start_ns >= finder->least_ns &&
            tw_status_of(&each) != TW_STATUS_WAIT_CPU)
            *sleep = each;
    }
    tw_intervals_free(&cursor);
    return step != TW_STEP_FAILED;
}

static bool report(struct finder *finder, const struct tw_wait *wait, bool is_inferred,
                   struct tw_error *err)
{
    const struct tw_processes *model = finder->kernel->processes;
    const struct tw_label address = tw_futex_address_label((int64_t)wait->address);
    struct tw_interval sleep;
    char lock[48];

    if (!find_sleep(finder, wait, &sleep, err))
        return false;
    const struct tw_waker waker = tw_waker_of(&sleep);
    const bool has_holder =
        waker.cause == TW_CAUSE_THREAD && waker.who && waker.who < model->threads.count;

    if (sleep.start_ns == sleep.end_ns)
        return true;
    finder->text.size = 0;
    tw_add_thread_name(&finder->text, model, wait->thread);
    tw_buffer_printf(&finder->text, " waited %s for the lock at %s",
                     tw_label_duration((double)(sleep.end_ns - sleep.start_ns)).text, address.text);
    if (has_holder) {
        tw_buffer_add_str(&finder->text, TW_STR(" until "));
        tw_add_thread_name(&finder->text, model, waker.who);
        tw_buffer_add_str(&finder->text, TW_STR(" released it"));
    }
    snprintf(lock, sizeof lock, "%" PRIu32 " %" PRIx64, tw_thread_at(model, wait->thread)->process,
             wait->address);
    tw_findings_add(
        finder->search,
        &(struct tw_finding){ .kind = "lock_wait",
                              .cost_ns = sleep.end_ns - sleep.start_ns,
                              .place = tw_thread_place(finder->search->trace, wait->thread),
                              .range = { sleep.start_ns, sleep.end_ns },
                              .group = tw_str_of(lock),
                              .as_part = TW_STR("waiting for a lock"),
                              .wants_cause = has_holder,
                              .is_inferred = is_inferred,
                              .fields = { { "futex", tw_cell_text(tw_str_of(address.text)) } } },
        "%.*s", TW_STR_ARG(tw_buffer_str(&finder->text)));
    return tw_buffer_check(&finder->text, err);
}

/* A word is judged once, by its longest wait. */
static bool consider(struct finder *finder, const struct tw_wait *wait, struct tw_error *err)
{
    const tw_process_number process =
        tw_thread_at(finder->kernel->processes, wait->thread)->process;
    enum judgement judgement =
        wait->is_certain ? LOCK : tw_map_get(&finder->judgements, process, wait->address);

    if (judgement == UNCHECKED && finder->judgements.count < MOST_CHECKED_LOCKS) {
        if (!judge(finder, wait, &judgement, err))
            return false;
        if (!tw_map_put(&finder->judgements, process, wait->address, judgement))
            return tw_fail_memory(err);
    }
    return (judgement != LOCK && judgement != LIKELY_LOCK) ||
           report(finder, wait, judgement == LIKELY_LOCK, err);
}

bool tw_find_lock_waits(const struct tw_finding_search *search, struct tw_error *err)
{
    const struct tw_kernel_result *kernel = search->result;
    const struct tw_segment_list_set calls = tw_latencies_syscalls(&kernel->latencies);
    struct finder finder = { search, kernel, tw_syscall_namer_of(kernel, search->trace->index),
                             tw_least_lock_wait_ns(tw_state_span(kernel->state)),
                             .events = tw_index_cursor(search->trace->index) };
    struct tw_segment_scan scan = { search->range, INT64_MIN, search->cancel, take_long, &finder };
    tw_wait_list *waits = &finder.waits;

    if (calls.longest_ns < finder.least_ns || !has_futex(&finder, &calls))
        return true;
    bool ok = tw_segment_list_set_scan(&calls, &scan, err) &&
              tw_waits_narrow(waits, finder.events.index, false, err);

    for (size_t i = 0; ok && i < waits->count; i++)
        ok = tw_go_on(search->cancel, err) && check_entry(&finder, &waits->items[i], err);
    tw_array_sort(waits, tw_by_falling_length);
    for (size_t i = 0; ok && i < waits->count; i++)
        ok = !waits->items[i].address || consider(&finder, &waits->items[i], err);
    free(waits->items);
    tw_event_cursor_free(&finder.events);
    tw_map_free(&finder.judgements);
    tw_buffer_free(&finder.text);
    return ok;
}
