/* The Event Counts output: how many events there are of each type, in all and in a selection. */
#include <stdio.h>

#include "analyses/common/views/rows.h"
#include "analyses/engine/engine.h"
#include "analyses/events/analysis.h"
#include "base/text/units.h"
#include "storage/summaries/checkpoints.h"
#include "storage/summaries/prefix_sums.h"

/* An entry's id is twice its place, plus one in the selection. Types follow these places. */
enum { HEADING_PLACE = 1, LOST_PLACE, FIRST_TYPE_PLACE };
enum group { WHOLE_TRACE, SELECTION };

struct counter {
    const struct tw_view *view;
    const struct tw_events_result *events;
    struct tw_event_cursor cursor;
    TW_ARRAY(int64_t) by_name; /* Of the cursor's batch. */
    int64_t *by_type;
    uint64_t count, lost;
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
    return events->types_by_text.items[low];
}

/* Counts on from the cursor until `end_rank` or the end of its block, and looks each name up once.
 */
static bool count_block(struct counter *counter, uint64_t end_rank, struct tw_error *err)
{
    struct tw_event_cursor *cursor = &counter->cursor;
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
    bool ok = tw_events_seek_rank(&counter->cursor, (uint64_t)from, err);

    while (ok && counter->cursor.rank < (uint64_t)to)
        ok = tw_go_on(counter->view->cancel, err) && count_block(counter, (uint64_t)to, err);
    return ok;
}

/* A list of prefix sums's sums before the range, and within it. */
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

static bool count_range(struct counter *counter, struct tw_range range, struct tw_error *err)
{
    const struct tw_events_result *events = counter->events;
    struct tw_checkpoints_query query = { events->file.store, events->type_counts,
                                          counter->by_type,   events->types_by_text.count,
                                          count_ranks,        counter };
    uint64_t before;

    memset(query.totals, 0, query.key_limit * sizeof *query.totals);
    return sum_around(events->file, events->lost, range, &before, &counter->lost, err) &&
           sum_around(events->file, events->times, range, &before, &counter->count, err) &&
           tw_checkpoints_sum(&query, (int64_t)before, (int64_t)(before + counter->count), err);
}

static void send_row(const struct counter *counter, enum group group, size_t place,
                     struct tw_str label, int64_t count, struct tw_sink *sink)
{
    struct tw_label number = tw_label_integer(count);
    struct tw_label share = { "" };

    if (place != LOST_PLACE && counter->count)
        snprintf(share.text, sizeof share.text, "%.3f %%",
                 100 * (double)count / (double)counter->count);
    sink->entry(sink, &(struct tw_entry){
                          .id = (int32_t)(2 * place + group),
                          .parent = place == HEADING_PLACE ? TW_ROOT_ENTRY
                                                           : (int32_t)(2 * HEADING_PLACE + group),
                          .has_data = true,
                          .labels = { label, tw_str_of(number.text), tw_str_of(share.text) } });
}

static void send_group(const struct counter *counter, enum group group, struct tw_sink *sink)
{
    const struct tw_events_result *events = counter->events;

    send_row(counter, group, HEADING_PLACE,
             group == SELECTION ? TW_STR("Selection") : TW_STR("Total"), (int64_t)counter->count,
             sink);
    for (size_t i = 0; i < events->types_by_text.count; i++) {
        tw_name type = events->types_by_text.items[i];

        if (counter->by_type[type])
            send_row(counter, group, FIRST_TYPE_PLACE + type, tw_names_text(&events->types, type),
                     counter->by_type[type], sink);
    }
    if (counter->lost)
        send_row(counter, group, LOST_PLACE, TW_STR("Lost event"),
                 (int64_t)TW_MIN(counter->lost, INT64_MAX), sink);
}

static bool send_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_events_result *events = view->result;
    size_t type_count = events->types_by_text.count;
    struct tw_entry root = tw_root_entry(view);

    if (2 * (FIRST_TYPE_PLACE + type_count) > view->id_limit)
        return tw_fail(err, TW_ERR_LIMIT, "'%s' has too many event types to list them",
                       view->trace_name);
    struct counter counter = { view, events, tw_index_cursor(view->index),
                               .by_type = tw_alloc(type_count, sizeof(int64_t), err) };
    bool ok = counter.by_type && count_range(&counter, TW_ALL_TIME, err);

    root.labels[1] = root.labels[2] = TW_STR("");
    sink->entry(sink, &root);
    if (ok)
        send_group(&counter, WHOLE_TRACE, sink);
    if (ok && view->is_filtered) {
        ok = count_range(&counter, view->range, err);
        if (ok && (counter.count || counter.lost))
            send_group(&counter, SELECTION, sink);
    }
    tw_event_cursor_free(&counter.cursor);
    free(counter.by_name.items);
    free(counter.by_type);
    return ok;
}

const struct tw_output_class tw_event_counts_output = {
    .id = "tracewell.events.counts",
    .name = "Event Counts",
    .description = "The number of events of each type",
    .type = TW_OUTPUT_DATA_TREE,
    .analysis = &tw_events_analysis,
    .columns = (const struct tw_column[]){ { "Event type", TW_DATA_STRING },
                                           { "Count", TW_DATA_NUMBER },
                                           { "%", TW_DATA_STRING, "Share of the recorded events" },
                                           { 0 } },
    .tree = send_tree,
};
