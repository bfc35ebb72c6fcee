/* Threads take turns too fast for their stacks and rows to stay in the cache. So the calls of a
 * few batches are held back, and then nested one thread after another. */
#include "analyses/callstack/recorder.h"

enum { FETCHED_THREADS = 32, MOST_FETCHED_ROWS = 8 };

void tw_held_calls_free(struct tw_held_calls *held)
{
    free(held->calls.items);
    free(held->order.items);
    free(held->threads.items);
    free(held->places.items);
    free(held->warnings.items);
}

bool tw_held_calls_reserve(struct tw_held_calls *held, size_t calls, size_t threads)
{
    calls += held->calls.count;
    return tw_array_reserve(&held->calls, calls) &&
           tw_array_reserve(&held->order, calls + TW_CALLS_AHEAD) &&
           tw_array_reserve(&held->threads, calls + 1) && tw_array_extend(&held->places, threads);
}

void tw_recorder_warn(struct tw_recorder *recorder, enum tw_warning_kind kind, int64_t ts_ns)
{
    struct tw_held_calls *held = &recorder->held;

    if (!held->in_hand)
        tw_notes_warn(recorder->build.notes, kind, 1, TW_TIME(ts_ns));
    else if (!tw_array_push(
                 &held->warnings,
                 (struct tw_held_warning){ held->in_hand, held->warnings.count, kind, ts_ns }))
        tw_state_fail_memory(recorder->state);
}

static int by_cause(const void *left, const void *right)
{
    const struct tw_held_warning *a = left;
    const struct tw_held_warning *b = right;

    return a->cause != b->cause ? TW_COMPARE(a->cause, b->cause) : TW_COMPARE(a->serial, b->serial);
}

/* The first of each kind is the one that is shown, so they go in the order of their calls. */
static void release_warnings(struct tw_recorder *recorder)
{
    struct tw_held_calls *held = &recorder->held;

    tw_array_sort(&held->warnings, by_cause);
    for (size_t i = 0; i < held->warnings.count; i++) {
        const struct tw_held_warning *warning = &held->warnings.items[i];

        tw_recorder_warn(recorder, warning->kind, warning->ts_ns);
    }
    held->warnings.count = 0;
}

/* Leaves in `places` where each thread's calls end. */
static void order_by_thread(struct tw_held_calls *held)
{
    const struct tw_call_event *calls = held->calls.items;
    uint32_t *places = held->places.items;
    uint32_t *order = held->order.items;
    uint32_t total = 0;

    for (size_t i = 0; i < held->threads.count; i++) {
        uint32_t count = places[held->threads.items[i]];

        places[held->threads.items[i]] = total;
        total += count;
    }
#pragma GCC unroll 4
    for (uint32_t i = 0; i < total; i++)
        order[places[calls[i].thread]++] = i;
    memset(order + total, 0, TW_CALLS_AHEAD * sizeof *order);
}

/* The depths that a thread's few next calls are likely to use lie around its top. */
static tw_attr row_near_top(const struct tw_recorded_thread *thread, uint32_t number)
{
    uint32_t depth = number % 2 ? thread->top + number / 2 : thread->top - 1 - number / 2;

    return depth < thread->frames.count ? thread->frames.items[depth].attr : TW_ROOT_ATTR;
}

/* Their stacks and rows have left the cache since their last turn. Each loop starts the loads that
 * the next one needs. */
static void fetch_threads(const struct tw_recorder *recorder, const tw_thread_number *numbers,
                          size_t count, size_t first_call)
{
    const struct tw_recorded_thread *threads = recorder->threads.items;
    tw_attr rows[FETCHED_THREADS * MOST_FETCHED_ROWS];
    size_t row_count = 0;

    for (size_t i = 0; i < count; i++)
        tw_prefetch_item(&threads[numbers[i]]);
    for (size_t i = 0; i < count; i++) {
        const struct tw_recorded_thread *thread = &threads[numbers[i]];

        if (thread->frames.count)
            tw_prefetch(&thread->frames.items[thread->top - (thread->top > 0)]);
        if (thread->begins.count)
            tw_prefetch(tw_array_last(&thread->begins));
    }
    for (size_t i = 0; i < count; i++) {
        size_t end = recorder->held.places.items[numbers[i]];

        for (uint32_t row = 0; row < TW_MIN(end - first_call + 1, MOST_FETCHED_ROWS); row++)
            rows[row_count++] = row_near_top(&threads[numbers[i]], row);
        first_call = end;
    }
    for (size_t i = 0; i < row_count; i++)
        tw_state_prefetch(recorder->state, rows[i]);
    for (size_t i = 0; i < row_count; i++)
        tw_state_prefetch_end(recorder->state, rows[i]);
}

void tw_release_calls(struct tw_recorder *recorder)
{
    struct tw_held_calls *held = &recorder->held;

    if (!held->calls.count)
        return;
    order_by_thread(held);
    for (size_t i = 0, first = 0; i < held->threads.count; i++) {
        tw_thread_number thread = held->threads.items[i];
        size_t end = held->places.items[thread];

        if (i % FETCHED_THREADS == 0)
            fetch_threads(recorder, &held->threads.items[i],
                          TW_MIN(held->threads.count - i, FETCHED_THREADS), first);
        tw_record_calls(recorder, &recorder->threads.items[thread], held->order.items + first,
                        end - first);
        held->places.items[thread] = 0;
        first = end;
    }
    held->in_hand = NULL;
    held->calls.count = held->threads.count = 0;
    release_warnings(recorder);
}
