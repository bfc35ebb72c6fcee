#include "analyses/futexes/recorder.h"

#include "analyses/common/processes/thread_attrs.h"
#include "analyses/futexes/analysis.h"
#include "analyses/futexes/arguments.h"
#include "base/map.h"
#include "storage/state/state_builder.h"

enum { MOST_LOCK_ROWS = 1 << 16 };

#define FOLLOWED_KINDS                                                                             \
    (TW_KIND(TW_EVENT_SYSCALL_ENTRY) | TW_KIND(TW_EVENT_SYSCALL_EXIT) | TW_KIND(TW_EVENT_LOST))

struct thread {
    struct tw_futex_arguments call;
    int64_t entered_ns;
    tw_attr attr;
    tw_attr row; /* Under the address that it now waits at, or 0. */
    bool is_in_call, is_listed;
};

struct recorder {
    struct tw_build build;
    struct tw_segment_log_builder logs[TW_FUTEX_LOGS];
    struct tw_state_builder *state;
    TW_ARRAY(struct thread) threads;
    TW_ARRAY(tw_thread_number) listed; /* Those that made a call since events were last lost. */
    struct tw_map rows;                /* By address and thread; by address and 0, their parent. */
};

static bool is_charted(uint32_t op)
{
    const unsigned commands = 1U << TW_FUTEX_WAIT | 1U << TW_FUTEX_WAIT_BITSET |
                              1U << TW_FUTEX_LOCK_PI | 1U << TW_FUTEX_TRYLOCK_PI |
                              1U << TW_FUTEX_WAKE | 1U << TW_FUTEX_WAKE_BITSET |
                              1U << TW_FUTEX_UNLOCK_PI | 1U << TW_FUTEX_WAKE_OP;

    return (op & ~(uint32_t)TW_FUTEX_COMMAND_MASK) == TW_FUTEX_PRIVATE &&
           commands >> tw_futex_command_of(op) & 1;
}

static tw_attr add_attr(struct recorder *recorder, tw_attr parent, const char *fact, int64_t value)
{
    tw_attr attr = tw_state_add(recorder->state, parent, TW_NO_NAME);

    tw_state_describe(recorder->state, attr, fact, TW_INTEGER(value));
    return attr;
}

static tw_attr row_of(struct recorder *recorder, uint64_t address, tw_thread_number thread,
                      int64_t ts_ns)
{
    tw_attr row = tw_map_get(&recorder->rows, address, thread);

    if (row)
        return row;
    if (thread && recorder->rows.count >= MOST_LOCK_ROWS) {
        tw_notes_warn(recorder->build.notes, TW_WARN_TOO_MANY_SERIES, 1, TW_TIME(ts_ns));
        return 0;
    }
    row = thread ? add_attr(recorder, row_of(recorder, address, 0, ts_ns), "thread", thread)
                 : add_attr(recorder, tw_state_path(recorder->state, TW_ROOT_ATTR, "lock"),
                            "address", (int64_t)address);
    if (!tw_map_put(&recorder->rows, address, thread, row))
        tw_state_fail_memory(recorder->state);
    return row;
}

static void leave(struct recorder *recorder, struct thread *thread, int64_t ts_ns)
{
    if (tw_futex_waits(thread->call.op))
        tw_state_set(recorder->state, thread->attr, ts_ns, TW_NULL, TW_NO_DETAIL);
    if (thread->row)
        tw_state_set(recorder->state, thread->row, ts_ns, TW_NULL, TW_NO_DETAIL);
    thread->row = 0;
    thread->is_in_call = false;
}

/* Takes back a call whose exit is missing. */
static void forget(struct recorder *recorder, struct thread *thread)
{
    if (thread->is_in_call)
        leave(recorder, thread, thread->entered_ns);
}

static bool enter(struct recorder *recorder, tw_thread_number number,
                  struct tw_futex_arguments call, int64_t ts_ns)
{
    if (!tw_array_extend(&recorder->threads, (size_t)number + 1))
        return false;
    struct thread *thread = &recorder->threads.items[number];

    if (!thread->is_listed && !tw_array_push(&recorder->listed, number))
        return false;
    thread->is_listed = thread->is_in_call = true;
    thread->call = call;
    thread->entered_ns = ts_ns;
    if (tw_futex_waits(call.op)) {
        if (!thread->attr)
            thread->attr = tw_thread_attr_add(recorder->state, number);
        tw_state_set(recorder->state, thread->attr, ts_ns, TW_INTEGER((int64_t)call.address),
                     TW_NO_DETAIL);
    }
    if (is_charted(call.op) &&
        (tw_futex_waits(call.op) || tw_futex_command_of(call.op) == TW_FUTEX_TRYLOCK_PI))
        thread->row = row_of(recorder, call.address, number, ts_ns);
    if (thread->row)
        tw_state_set(recorder->state, thread->row, ts_ns, TW_INTEGER(1), TW_NO_DETAIL);
    return true;
}

static bool add_call(struct recorder *recorder, tw_thread_number number,
                     const struct tw_event *exit, struct tw_error *err)
{
    struct thread *thread = &recorder->threads.items[number];
    const struct tw_futex_arguments call = thread->call;
    struct tw_segment_log_builder *log =
        &recorder->logs[is_charted(call.op) ? TW_FUTEX_CHARTED : TW_FUTEX_UNCHARTED];
    const struct tw_segment_key key = {
        .numbers = { [TW_FUTEX_OP] = call.op,
                     /* A 32-bit kernel's errors are printed without their sign. */
                     [TW_FUTEX_RESULT] = (int32_t)exit->syscall.result,
                     [TW_FUTEX_SEEMS_LOCK] = tw_futex_seems_lock(&call) }
    };

    leave(recorder, thread, exit->ts_ns);
    return tw_segment_log_add(log, &recorder->build,
                              &(struct tw_segment){ thread->entered_ns, exit->ts_ns,
                                                    tw_segment_log_key(log, &key), number,
                                                    (int64_t)call.address },
                              err);
}

static bool on_syscall(struct recorder *recorder, const struct tw_batch *batch,
                       const struct tw_event *event, tw_thread_number number, struct tw_error *err)
{
    struct tw_futex_arguments call;

    if (number < recorder->threads.count && recorder->threads.items[number].is_in_call) {
        /* Old LTTng has one exit for all calls, with the number -1. */
        if (event->kind == TW_EVENT_SYSCALL_EXIT &&
            (tw_may_be_futex(batch, event) ||
             (!event->syscall.name && event->syscall.number == -1)))
            return add_call(recorder, number, event, err);
        forget(recorder, &recorder->threads.items[number]);
    }
    return event->kind != TW_EVENT_SYSCALL_ENTRY || !tw_may_be_futex(batch, event) || !number ||
           !tw_futex_arguments_read(batch, event, &call) ||
           enter(recorder, number, call, event->ts_ns) || tw_fail_memory(err);
}

/* Any of them may have returned, and entered again, on the CPU that lost events. */
static void on_loss(struct recorder *recorder)
{
    for (size_t i = 0; i < recorder->listed.count; i++) {
        struct thread *thread = &recorder->threads.items[recorder->listed.items[i]];

        forget(recorder, thread);
        thread->is_listed = false;
    }
    recorder->listed.count = 0;
}

/* A raw event has a number for a name, so this goes by kind, and not through a subscription. */
bool tw_futex_recorder_consume(void *builder, const struct tw_feed *feed, struct tw_error *err)
{
    struct recorder *recorder = builder;
    uint32_t places[TW_SIFTED_EVENTS];

    if (!(feed->kinds & FOLLOWED_KINDS))
        return true;
    for (size_t first = 0; first < feed->batch->events.count; first += TW_SIFTED_EVENTS) {
        size_t count = tw_feed_sift(feed, first, FOLLOWED_KINDS, places);

        for (const uint32_t *place = places; place < places + count; place++) {
            const struct tw_event *event = &feed->batch->events.items[*place];

            if (tw_is_kernel_loss(event))
                on_loss(recorder);
            else if (event->kind != TW_EVENT_LOST &&
                     !on_syscall(recorder, feed->batch, event,
                                 tw_running_thread(event, &feed->actors[*place]), err))
                return false;
        }
    }
    return tw_state_check(recorder->state, err);
}

void *tw_futex_recorder_begin(const struct tw_build *build, struct tw_error *err)
{
    struct recorder *recorder = tw_alloc(1, sizeof *recorder, err);

    if (!recorder)
        return NULL;
    recorder->build = *build;
    recorder->state = tw_state_builder_create(build->store, build->budget, err);
    if (recorder->state)
        return recorder;
    free(recorder);
    return NULL;
}

bool tw_futex_recorder_finish(void *builder, struct tw_range span, struct tw_error *err)
{
    struct recorder *recorder = builder;

    for (size_t i = 0; i < TW_FUTEX_LOGS; i++) {
        if (!tw_segment_log_finish(&recorder->logs[i], &recorder->build, TW_FUTEX_PARTS[i], err))
            return false;
    }
    return tw_state_close(recorder->state, span, err);
}

void tw_futex_recorder_discard(void *builder)
{
    struct recorder *recorder = builder;

    for (size_t i = 0; i < TW_FUTEX_LOGS; i++)
        tw_segment_log_builder_free(&recorder->logs[i]);
    tw_state_builder_destroy(recorder->state);
    free(recorder->threads.items);
    free(recorder->listed.items);
    tw_map_free(&recorder->rows);
    free(recorder);
}
