#include "base/event/batch.h"
#include "base/radix_sort.h"
#include "base/vectors.h"

/* A call's event among those of one instant. */
struct tied_call {
    struct tw_event event;
    size_t at;
};

typedef TW_ARRAY(struct tied_call) tied_calls;

void tw_batch_place_untimed(struct tw_batch *batch)
{
    struct tw_event *events = batch->events.items;
    size_t count = batch->events.count;
    size_t timed_end = count;

    while (timed_end > 0 && events[timed_end - 1].flags & TW_EVENT_UNTIMED)
        timed_end--;
    int64_t next_ns = timed_end ? events[timed_end - 1].ts_ns : TW_TIME_MIN;

    for (size_t i = count; i-- > 0;) {
        if (events[i].flags & TW_EVENT_UNTIMED)
            events[i].ts_ns = next_ns;
        next_ns = events[i].ts_ns;
    }
}

/* Events that were in order only move towards the end, so merging backwards needs no second array.
 */
static void merge_back(struct tw_event *events, const struct tw_keyed *punctual,
                       size_t punctual_count, const struct tw_event *held,
                       const struct tw_keyed *late, size_t late_count)
{
    while (late_count && punctual_count) {
        bool late_is_last = late[late_count - 1].key >= punctual[punctual_count - 1].key;
        const struct tw_event *choices[] = { &events[punctual[punctual_count - 1].place],
                                             &held[late[late_count - 1].place] };

        tw_event_copy(&events[punctual_count + late_count - 1], choices[late_is_last]);
        late_count -= late_is_last;
        punctual_count -= !late_is_last;
    }
    for (size_t i = 0; i < late_count; i++)
        events[i] = held[late[i].place];
}

/* Most events are in order even in an unsorted trace, so only the late ones are sorted. */
TW_CLONED static bool sort_by_time(struct tw_event *events, size_t count, struct tw_error *err)
{
    struct tw_keyed *punctual = reallocarray(NULL, 2 * count, sizeof *punctual);

    if (!punctual)
        return tw_fail_memory(err);
    struct tw_keyed *late = punctual + count;
    size_t late_count = 0;
    int64_t latest_ns = TW_TIME_MIN;

    for (size_t i = 0; i < count; i++) {
        int64_t ts_ns = events[i].ts_ns;

        punctual[i - late_count] = (struct tw_keyed){ ts_ns, i };
        late[late_count] = (struct tw_keyed){ ts_ns, i };
        late_count += ts_ns < latest_ns;
        latest_ns = TW_MAX(latest_ns, ts_ns);
    }
    size_t punctual_count = count - late_count;
    struct tw_event *held = reallocarray(NULL, late_count + 1, sizeof *held);

    if (!held) {
        free(punctual);
        return tw_fail_memory(err);
    }
    for (size_t i = 0; i < late_count; i++) {
        tw_event_copy(&held[i], &events[late[i].place]);
        late[i].place = i;
    }
    late = tw_radix_sort(late, punctual + punctual_count, late_count);
    merge_back(events, punctual, punctual_count, held, late, late_count);
    free(held);
    free(punctual);
    return true;
}

static int compare_threads(const struct tw_event *a, const struct tw_event *b)
{
    int order = TW_COMPARE(a->tid, b->tid);

    return order ? order : TW_COMPARE(a->pid, b->pid);
}

static int by_thread_and_place(const void *left, const void *right)
{
    const struct tied_call *a = left;
    const struct tied_call *b = right;
    int order = compare_threads(&a->event, &b->event);

    return order ? order : TW_COMPARE(a->at, b->at);
}

static int longest_first(const void *left, const void *right)
{
    const struct tied_call *a = left;
    const struct tied_call *b = right;
    int order = TW_COMPARE(b->event.call.duration_ns, a->event.call.duration_ns);

    return order ? order : TW_COMPARE(a->at, b->at);
}

/* How many complete calls of one thread come first among the `count` from `calls` on. */
static size_t run_length(const struct tied_call *calls, size_t count)
{
    size_t length = 0;

    while (length < count && calls[length].event.kind == TW_EVENT_CALL_COMPLETE &&
           !compare_threads(&calls->event, &calls[length].event))
        length++;
    return length;
}

/* Each thread's complete calls trade places among themselves, but never across one of its begins
 * or ends, which would put them inside another call. All other events stay put. */
static bool order_tie(struct tw_event *events, size_t count, tied_calls *calls, tied_calls *run)
{
    calls->count = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_call = events[i].kind == TW_EVENT_CALL_COMPLETE ||
                       events[i].kind == TW_EVENT_CALL_BEGIN || events[i].kind == TW_EVENT_CALL_END;

        if (is_call && !tw_array_push(calls, (struct tied_call){ events[i], i }))
            return false;
    }
    tw_array_sort(calls, by_thread_and_place);
    for (size_t first = 0; first < calls->count; first += TW_MAX(run->count, 1)) {
        const struct tied_call *places = &calls->items[first];
        size_t length = run_length(places, calls->count - first);

        for (run->count = 0; run->count < length;) {
            if (!tw_array_push(run, places[run->count]))
                return false;
        }
        tw_array_sort(run, longest_first);
        for (size_t i = 0; i < length; i++)
            events[places[i].at] = run->items[i].event;
    }
    return true;
}

static bool is_async(const struct tw_event *event)
{
    return event->kind == TW_EVENT_ASYNC_BEGIN || event->kind == TW_EVENT_ASYNC_END;
}

static bool is_begin_or_end(const struct tw_event *event)
{
    return event->kind == TW_EVENT_CALL_BEGIN || event->kind == TW_EVENT_CALL_END ||
           is_async(event);
}

/* 0 unless it is a paired begin. */
static int64_t paired_ns(const struct tw_event *event)
{
    if (event->kind == TW_EVENT_CALL_BEGIN && event->variant & TW_CALL_PAIRED)
        return event->call.duration_ns;
    return event->kind == TW_EVENT_ASYNC_BEGIN && event->variant & TW_ASYNC_PAIRED
               ? event->async.duration_ns
               : 0;
}

/* 0 for begins and ends that nest in one another: those of one thread, or of one id. */
static int compare_stacks(const struct tw_event *a, const struct tw_event *b)
{
    if (is_async(a) != is_async(b))
        return TW_COMPARE(is_async(a), is_async(b));
    if (!is_async(a))
        return compare_threads(a, b);
    int order = TW_COMPARE(a->async.id, b->async.id);

    return order ? order : TW_COMPARE(a->async.scope, b->async.scope);
}

static int by_stack_and_place(const void *left, const void *right)
{
    const struct tied_call *a = left;
    const struct tied_call *b = right;
    int order = compare_stacks(&a->event, &b->event);

    return order ? order : TW_COMPARE(a->at, b->at);
}

static int by_stack_with_pairs_last(const void *left, const void *right)
{
    const struct tied_call *a = left;
    const struct tied_call *b = right;
    int64_t a_ns = paired_ns(&a->event), b_ns = paired_ns(&b->event);

    if (a_ns == b_ns || compare_stacks(&a->event, &b->event))
        return by_stack_and_place(a, b);
    return a_ns && b_ns ? TW_COMPARE(b_ns, a_ns) : TW_COMPARE(a_ns, b_ns);
}

/* The begins and ends of each stack trade places among themselves. A pair that was written whole
 * holds none of the others, and lies in the longer pairs. */
static bool order_pairs(struct tw_event *events, size_t count, tied_calls *places,
                        tied_calls *ordered)
{
    places->count = ordered->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct tied_call call = { events[i], i };

        if (is_begin_or_end(&events[i]) &&
            !(tw_array_push(places, call) && tw_array_push(ordered, call)))
            return false;
    }
    tw_array_sort(places, by_stack_and_place);
    tw_array_sort(ordered, by_stack_with_pairs_last);
    for (size_t i = 0; i < places->count; i++)
        events[places->items[i].at] = ordered->items[i].event;
    return true;
}

/* Where a tracer writes in time order, nothing of its stack follows a paired begin. */
static bool may_have_early_pair(const struct tw_event *events, size_t count)
{
    enum { MOST_COMPARED = 32 };

    for (size_t i = 0; i + 1 < count; i++) {
        for (size_t later = i + 1; later < count && paired_ns(&events[i]); later++) {
            if (later - i > MOST_COMPARED ||
                (is_begin_or_end(&events[later]) && !compare_stacks(&events[i], &events[later])))
                return true;
        }
    }
    return false;
}

static bool has_rival_calls(const struct tw_event *events, size_t count)
{
    size_t complete = 0;

    for (size_t i = 0; i < count && complete < 2; i++)
        complete += events[i].kind == TW_EVENT_CALL_COMPLETE;
    return complete == 2;
}

/* The first event from `at` on that is no later than the one before it, or `count`. */
static size_t pass_rising(const struct tw_event *events, size_t at, size_t count)
{
#pragma GCC unroll 4
    for (; at < count; at++) {
        if (events[at].ts_ns <= events[at - 1].ts_ns)
            break;
    }
    return at;
}

/* Orders each instant, up to the first event that is out of order; `is_sorted` tells if none is. */
static bool order_ties(struct tw_event *events, size_t count, bool *is_sorted, struct tw_error *err)
{
    tied_calls calls = { 0 };
    tied_calls run = { 0 };
    bool ok = true;
    size_t end = pass_rising(events, 1, count);

    for (; ok && end < count && events[end].ts_ns == events[end - 1].ts_ns;
         end = pass_rising(events, end + 1, count)) {
        size_t first = end - 1;

        while (end + 1 < count && events[end + 1].ts_ns == events[first].ts_ns)
            end++;
        if (may_have_early_pair(events + first, end + 1 - first))
            ok = order_pairs(events + first, end + 1 - first, &calls, &run);
        if (ok && has_rival_calls(events + first, end + 1 - first))
            ok = order_tie(events + first, end + 1 - first, &calls, &run);
    }
    *is_sorted = end >= count;
    free(calls.items);
    free(run.items);
    return ok || tw_fail_memory(err);
}

bool tw_batch_sort(struct tw_batch *batch, struct tw_error *err)
{
    struct tw_event *events = batch->events.items;
    size_t count = batch->events.count;
    bool is_sorted;

    return order_ties(events, count, &is_sorted, err) &&
           (is_sorted ||
            (sort_by_time(events, count, err) && order_ties(events, count, &is_sorted, err)));
}
