#include "analyses/callstack/call_ids.h"

#include "storage/store/part.h"

#define PART "periods"

enum { PERIOD_EVENTS = 2048 };

static const struct tw_period first_period = { TW_TIME_MIN, 0 };

bool tw_periods_follow(struct tw_periods *periods, const struct tw_batch *batch)
{
    const struct tw_event *events = batch->events.items;
    size_t count = batch->events.count;

    if (!periods->list.count && !tw_array_push(&periods->list, first_period))
        return false;
    for (uint64_t at = 0;; at++) {
        uint64_t due = tw_array_last(&periods->list)->first_event + PERIOD_EVENTS;

        at = TW_MAX(at + periods->events, due) - periods->events;
        if (at >= count)
            break;
        /* All events of one instant belong to one period. */
        if (events[at].ts_ns > (at ? events[at - 1].ts_ns : periods->last_ns) &&
            !tw_array_push(&periods->list,
                           (struct tw_period){ events[at].ts_ns, periods->events + at }))
            return false;
    }
    periods->events += count;
    if (count)
        periods->last_ns = events[count - 1].ts_ns;
    return true;
}

bool tw_periods_save(const struct tw_periods *periods, struct tw_store *store, struct tw_error *err)
{
    const struct tw_period *list = periods->list.items;
    struct tw_buffer bytes = { 0 };

    for (size_t i = 1; i < periods->list.count; i++) {
        tw_buffer_add_varint(&bytes, (uint64_t)(list[i].start_ns - list[i - 1].start_ns));
        tw_buffer_add_varint(&bytes, list[i].first_event - list[i - 1].first_event);
    }
    bool ok = tw_store_put(store, PART, &bytes, err);

    tw_buffer_free(&bytes);
    return ok;
}

static bool decode(void *into, struct tw_decoder *in)
{
    struct tw_periods *periods = into;

    for (struct tw_period period = first_period; tw_array_push(&periods->list, period);) {
        if (!tw_decoder_left(in))
            return true;
        uint64_t length_ns = tw_decode_varint(in);

        if (length_ns > (uint64_t)(TW_TIME_MAX - period.start_ns))
            tw_decoder_fail(in);
        else
            period.start_ns += (int64_t)length_ns;
        period.first_event += tw_decode_varint(in);
    }
    return false;
}

bool tw_periods_load(struct tw_periods *periods, struct tw_store *store, struct tw_error *err)
{
    return tw_part_load(store, PART, decode, periods, err);
}

/* The last period that starts by both that time and that event. */
static size_t last_by(const struct tw_periods *periods, int64_t ts_ns, uint64_t event)
{
    size_t low = 0;

    for (size_t high = periods->list.count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        const struct tw_period *period = &periods->list.items[middle];

        if (period->start_ns <= ts_ns && period->first_event <= event)
            low = middle;
        else
            high = middle;
    }
    return low;
}

size_t tw_period_at(const struct tw_periods *periods, int64_t ts_ns)
{
    return last_by(periods, ts_ns, UINT64_MAX);
}

size_t tw_period_of_event(const struct tw_periods *periods, uint64_t number)
{
    return last_by(periods, INT64_MAX, number);
}

struct tw_range tw_period_range(const struct tw_periods *periods, size_t place)
{
    const struct tw_period *period = &periods->list.items[place];

    return (struct tw_range){ period->start_ns, place + 1 < periods->list.count
                                                    ? period[1].start_ns - 1
                                                    : TW_TIME_MAX };
}
