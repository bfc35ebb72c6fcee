#include "analyses/events/type_counts.h"

#include "storage/summaries/checkpoints.h"
#include "storage/summaries/prefix_sums.h"

struct counter {
    const struct tw_events_result *events;
    struct tw_event_cursor *cursor;
    const atomic_bool *cancel;
    int64_t *by_type;
    TW_ARRAY(int64_t) by_name; /* Of the cursor's batch. */
};

static tw_name find_type(const struct tw_events_result *events, struct tw_str text)
{
    size_t low = 0;

    for (size_t high = events->types_by_text.count - 1; low < high;) {
        size_t middle = low + (high - low) / 2;
        tw_name type = events->types_by_text.items[middle];

        if (tw_str_compare(tw_names_text(&events->types, type), text) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    tw_name found = events->types_by_text.items[low];

    return tw_str_equal(tw_names_text(&events->types, found), text) ? found : events->other_type;
}

/* Counts on from the cursor until `end_rank` or the end of its block, and looks each name up once.
 */
static bool count_block(struct counter *counter, uint64_t end_rank, struct tw_error *err)
{
    struct tw_event_cursor *cursor = counter->cursor;
    const struct tw_event *event;

    counter->by_name.count = 0;
    do {
        enum tw_step step = tw_events_next(cursor, &event, err);

        if (step != TW_STEP_ITEM)
            return step == TW_STEP_END &&
                   tw_fail(err, TW_ERR_CORRUPT, "the index has fewer events than it counted");
        if (!tw_array_extend(&counter->by_name, (size_t)event->name + 1))
            return tw_fail_memory(err);
        counter->by_name.items[event->name] += !(event->flags & TW_EVENT_DERIVED);
    } while (cursor->rank < end_rank && cursor->at < cursor->batch.events.count);
    for (tw_name name = 0; name < counter->by_name.count; name++) {
        if (counter->by_name.items[name])
            counter->by_type[find_type(counter->events, tw_batch_text(&cursor->batch, name))] +=
                counter->by_name.items[name];
    }
    return true;
}

static bool count_ranks(void *context, int64_t from, int64_t to, struct tw_error *err)
{
    struct counter *counter = context;
    bool ok = tw_events_seek_rank(counter->cursor, (uint64_t)from, err);

    while (ok && counter->cursor->rank < (uint64_t)to)
        ok = tw_go_on(counter->cancel, err) && count_block(counter, (uint64_t)to, err);
    return ok;
}

/* The sums of a list before the range, and within it. */
static bool sum_around(struct tw_cached_store file, tw_block_id root, struct tw_range range,
                       uint64_t *before, uint64_t *within, struct tw_error *err)
{
    struct tw_prefix_sums_cursor prefix_sums = { 0 };
    bool ok = tw_prefix_sums_open(&prefix_sums, file, root, err) &&
              tw_prefix_sums_seek(&prefix_sums, range.start_ns - 1, before, err) &&
              tw_prefix_sums_seek(&prefix_sums, range.end_ns, within, err);

    if (ok)
        *within -= *before;
    tw_prefix_sums_cursor_free(&prefix_sums);
    return ok;
}

bool tw_count_types(const struct tw_events_result *events, struct tw_event_cursor *cursor,
                    struct tw_range range, const atomic_bool *cancel, struct tw_type_counts *counts,
                    struct tw_error *err)
{
    struct counter counter = { events, cursor, cancel, counts->by_type };
    struct tw_checkpoints_query query = { events->file.store, events->type_counts,
                                          counts->by_type,    events->types_by_text.count,
                                          count_ranks,        &counter };
    uint64_t before;

    memset(query.totals, 0, query.key_limit * sizeof *query.totals);
    bool ok = sum_around(events->file, events->lost, range, &before, &counts->lost, err) &&
              sum_around(events->file, events->times, range, &before, &counts->count, err) &&
              tw_checkpoints_sum(&query, (int64_t)before, (int64_t)(before + counts->count), err);

    free(counter.by_name.items);
    return ok;
}
