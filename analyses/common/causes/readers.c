#include "analyses/common/causes/readers.h"

/* A window should hold between these many intervals. */
enum { FEW = 64, MANY = 512 };

void tw_state_readers_free(struct tw_state_readers *readers)
{
    tw_intervals_free(&readers->cursor);
    for (size_t i = 0; i < TW_STATE_READER_SLOTS; i++)
        free(readers->slots[i].intervals.items);
}

static bool holds(const struct tw_state_window *window, int64_t ts_ns)
{
    const tw_interval_list *list = &window->intervals;

    return list->count && list->items[0].start_ns <= ts_ns && ts_ns < tw_array_last(list)->end_ns;
}

static bool add_null(tw_interval_list *list, int64_t start_ns, int64_t end_ns)
{
    return tw_array_push(list, (struct tw_interval){ .start_ns = start_ns, .end_ns = end_ns });
}

/* Reads from `from_ns` until `until_ns` is held, but gives up if that takes too many intervals. */
static bool load(struct tw_intervals *cursor, struct tw_state_window *window, int64_t from_ns,
                 int64_t until_ns, struct tw_error *err)
{
    const int64_t end_ns = tw_state_span(window->state).end_ns;
    tw_interval_list *list = &window->intervals;
    struct tw_interval next;

    list->count = 0;
    tw_intervals_seek_cached(cursor, window->state, window->attr, from_ns + 1);
    while (list->count < 2 * MANY && (!holds(window, until_ns) || list->count < FEW / 2)) {
        enum tw_step step = tw_intervals_next(cursor, &next, err);

        if (step == TW_STEP_FAILED)
            return false;
        if (step == TW_STEP_END) {
            int64_t unread_ns = from_ns >= end_ns ? end_ns : INT64_MIN;

            return add_null(list, list->count ? tw_array_last(list)->end_ns : unread_ns,
                            INT64_MAX) ||
                   tw_fail_memory(err);
        }
        if ((!list->count && next.start_ns > from_ns &&
             !add_null(list, INT64_MIN, next.start_ns)) ||
            (next.end_ns > next.start_ns && !tw_array_push(list, next)))
            return tw_fail_memory(err);
    }
    return true;
}

/* How dense the earlier intervals are is not known, so the reach adapts to what it finds. */
static bool load_earlier(struct tw_intervals *cursor, struct tw_state_window *window, int64_t ts_ns,
                         struct tw_error *err)
{
    const tw_interval_list *list = &window->intervals;
    const struct tw_interval *middle = &list->items[list->count / 2];

    if (!window->reach_ns)
        window->reach_ns = tw_time_clamp(middle->start_ns) - tw_time_clamp(list->items[0].start_ns);
    window->reach_ns = TW_MAX(TW_MIN(window->reach_ns, TW_TIME_MAX / 4), 1);
    if (!load(cursor, window, tw_time_clamp(ts_ns - window->reach_ns), ts_ns, err))
        return false;
    if (list->count < 2 * FEW)
        window->reach_ns *= 4;
    else if (list->count > MANY)
        window->reach_ns /= holds(window, ts_ns) ? 2 : 16;
    return true;
}

static size_t find(const struct tw_state_window *window, int64_t ts_ns)
{
    const struct tw_interval *items = window->intervals.items;
    size_t low = 0;
    size_t high = window->intervals.count - 1;

    if (window->last_used <= high && items[window->last_used].start_ns <= ts_ns &&
        ts_ns < items[window->last_used].end_ns)
        return window->last_used;
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (items[middle].end_ns <= ts_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool tw_state_readers_at(struct tw_state_readers *readers, const struct tw_state *state,
                         tw_attr attr, int64_t ts_ns, struct tw_interval *interval,
                         struct tw_error *err)
{
    struct tw_state_window *window = &readers->slots[attr % TW_STATE_READER_SLOTS];

    if (window->state != state || window->attr != attr) {
        window->state = state;
        window->attr = attr;
        window->intervals.count = 0;
        window->reach_ns = 0;
    }
    if (window->intervals.count && ts_ns < window->intervals.items[0].start_ns &&
        !load_earlier(&readers->cursor, window, ts_ns, err))
        return false;
    if (!holds(window, ts_ns) && !load(&readers->cursor, window, ts_ns, ts_ns, err))
        return false;
    window->last_used = find(window, ts_ns);
    *interval = window->intervals.items[window->last_used];
    return true;
}
