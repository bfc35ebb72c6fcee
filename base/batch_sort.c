#include "base/batch.h"

struct key {
    int64_t ts_ns;
    size_t at;
};

/* A complete call among those that share a start. */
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

static void merge(const struct key *left, size_t left_count, const struct key *right,
                  size_t right_count, struct key *out)
{
    const struct key *left_end = left + left_count;
    const struct key *right_end = right + right_count;

    while (left < left_end && right < right_end) {
        bool right_first = right->ts_ns < left->ts_ns;

        *out++ = *(right_first ? right : left);
        right += right_first;
        left += !right_first;
    }
    while (left < left_end)
        *out++ = *left++;
    while (right < right_end)
        *out++ = *right++;
}

/* A stable merge sort. Returns whichever of the two arrays holds the result. */
static struct key *sort_keys(struct key *keys, struct key *spare, size_t count)
{
    for (size_t width = 1; width < count; width *= 2) {
        for (size_t at = 0; at < count; at += 2 * width) {
            size_t left = TW_MIN(width, count - at);

            merge(keys + at, left, keys + at + left, TW_MIN(width, count - at - left), spare + at);
        }
        struct key *sorted = spare;

        spare = keys;
        keys = sorted;
    }
    return keys;
}

/* Moves each event to its place in `order`, cycle by cycle. */
static void permute(struct tw_event *events, struct key *order, size_t count)
{
    for (size_t first = 0; first < count; first++) {
        if (order[first].at == first)
            continue;
        struct tw_event held = events[first];
        size_t to = first;

        for (size_t from; (from = order[to].at) != first; to = from) {
            events[to] = events[from];
            order[to].at = to;
        }
        events[to] = held;
        order[to].at = to;
    }
}

/* Most events are in order even in an unsorted trace, so only the late ones are sorted. */
static bool sort_by_time(struct tw_event *events, size_t count, struct tw_error *err)
{
    struct key *memory = reallocarray(NULL, 3 * count, sizeof *memory);

    if (!memory)
        return tw_fail_memory(err);
    struct key *punctual = memory;
    struct key *late = memory + count;
    struct key *order = memory + 2 * count;
    size_t punctual_count = 0;
    size_t late_count = 0;

    for (size_t i = 0; i < count; i++) {
        struct key key = { events[i].ts_ns, i };

        if (punctual_count && key.ts_ns < punctual[punctual_count - 1].ts_ns)
            late[late_count++] = key;
        else
            punctual[punctual_count++] = key;
    }
    late = sort_keys(late, punctual + punctual_count, late_count);
    merge(punctual, punctual_count, late, late_count, order);
    permute(events, order, count);
    free(memory);
    return true;
}

static int compare_threads(const struct tied_call *a, const struct tied_call *b)
{
    int order = TW_COMPARE(a->event.tid, b->event.tid);

    return order ? order : TW_COMPARE(a->event.pid, b->event.pid);
}

static int by_thread_and_place(const void *left, const void *right)
{
    const struct tied_call *a = left;
    const struct tied_call *b = right;
    int order = compare_threads(a, b);

    return order ? order : TW_COMPARE(a->at, b->at);
}

static int by_thread_longest_first(const void *left, const void *right)
{
    const struct tied_call *a = left;
    const struct tied_call *b = right;
    int order = compare_threads(a, b);

    if (!order)
        order = TW_COMPARE(b->event.call.duration_ns, a->event.call.duration_ns);
    return order ? order : TW_COMPARE(a->at, b->at);
}

/* Each thread's complete calls trade places among themselves; all other events stay put. */
static bool order_tie(struct tw_event *events, size_t count, tied_calls *calls, tied_calls *places)
{
    calls->count = places->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (events[i].kind != TW_EVENT_CALL_COMPLETE)
            continue;
        struct tied_call call = { events[i], i };

        if (!tw_array_push(calls, call) || !tw_array_push(places, call))
            return false;
    }
    tw_array_sort(calls, by_thread_longest_first);
    tw_array_sort(places, by_thread_and_place);
    for (size_t i = 0; i < calls->count; i++)
        events[places->items[i].at] = calls->items[i].event;
    return true;
}

static bool order_ties(struct tw_event *events, size_t count, struct tw_error *err)
{
    tied_calls calls = { 0 };
    tied_calls places = { 0 };
    bool ok = true;

    for (size_t first = 0, end; ok && first < count; first = end) {
        for (end = first + 1; end < count && events[end].ts_ns == events[first].ts_ns;)
            end++;
        if (end - first > 1)
            ok = order_tie(events + first, end - first, &calls, &places);
    }
    free(calls.items);
    free(places.items);
    return ok || tw_fail_memory(err);
}

bool tw_batch_sort(struct tw_batch *batch, struct tw_error *err)
{
    struct tw_event *events = batch->events.items;
    size_t count = batch->events.count;
    bool unsorted = false;
    bool complete_calls = false;
    int64_t last_ns = TW_TIME_MIN;

    for (size_t i = 0; i < count; i++) {
        unsorted |= events[i].ts_ns < last_ns;
        complete_calls |= events[i].kind == TW_EVENT_CALL_COMPLETE;
        last_ns = events[i].ts_ns;
    }
    return (!unsorted || sort_by_time(events, count, err)) &&
           (!complete_calls || order_ties(events, count, err));
}
