/* Threads take turns too fast for their stacks and rows to stay in the cache. So the calls of a
 * few batches are held back, and then nested one thread after another. */
#include "analyses/callstack/recorder.h"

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
    return tw_array_reserve(&held->calls, calls) && tw_array_reserve(&held->order, calls) &&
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

        tw_record_calls(recorder, &recorder->threads.items[thread], held->order.items + first,
                        end - first);
        held->places.items[thread] = 0;
        first = end;
    }
    held->in_hand = NULL;
    held->calls.count = held->threads.count = 0;
    release_warnings(recorder);
}
