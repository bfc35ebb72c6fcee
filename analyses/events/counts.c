/* The Event Counts output: how many events there are of each type, in all and in a selection. */
#include <stdio.h>

#include "analyses/common/views/rows.h"
#include "analyses/engine/engine.h"
#include "analyses/events/type_counts.h"
#include "base/text/units.h"

/* An entry's id is twice its place, plus one in the selection. Types follow these places. */
enum { HEADING_PLACE = 1, LOST_PLACE, FIRST_TYPE_PLACE };
enum group { WHOLE_TRACE, SELECTION };

static void send_row(const struct tw_type_counts *counts, enum group group, size_t place,
                     struct tw_str label, int64_t count, struct tw_sink *sink)
{
    struct tw_label number = tw_label_integer(count);
    struct tw_label share = { "" };

    if (place != LOST_PLACE && counts->count)
        snprintf(share.text, sizeof share.text, "%.3f %%",
                 100 * (double)count / (double)counts->count);
    sink->entry(sink, &(struct tw_entry){
                          .id = (int32_t)(2 * place + group),
                          .parent = place == HEADING_PLACE ? TW_ROOT_ENTRY
                                                           : (int32_t)(2 * HEADING_PLACE + group),
                          .has_data = true,
                          .labels = { label, tw_str_of(number.text), tw_str_of(share.text) } });
}

static void send_group(const struct tw_events_result *events, const struct tw_type_counts *counts,
                       enum group group, struct tw_sink *sink)
{
    send_row(counts, group, HEADING_PLACE,
             group == SELECTION ? TW_STR("Selection") : TW_STR("Total"), (int64_t)counts->count,
             sink);
    for (size_t i = 0; i < events->types_by_text.count; i++) {
        tw_name type = events->types_by_text.items[i];

        if (counts->by_type[type])
            send_row(counts, group, FIRST_TYPE_PLACE + i, tw_names_text(&events->types, type),
                     counts->by_type[type], sink);
    }
    if (counts->lost)
        send_row(counts, group, LOST_PLACE, TW_STR("Lost event"),
                 (int64_t)TW_MIN(counts->lost, INT64_MAX), sink);
}

static bool send_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_events_result *events = view->result;
    size_t type_count = events->types_by_text.count;
    struct tw_entry root = tw_root_entry(view);

    if (2 * (FIRST_TYPE_PLACE + type_count) > view->id_limit)
        return tw_fail(err, TW_ERR_LIMIT, "'%s' has too many event types to list them",
                       view->trace_name);
    struct tw_event_cursor cursor = tw_index_cursor(view->index);
    struct tw_type_counts counts = { tw_alloc(type_count, sizeof(int64_t), err) };
    bool ok =
        counts.by_type && tw_count_types(events, &cursor, TW_ALL_TIME, view->cancel, &counts, err);

    root.labels[1] = root.labels[2] = TW_STR("");
    sink->entry(sink, &root);
    if (ok)
        send_group(events, &counts, WHOLE_TRACE, sink);
    if (ok && view->is_filtered) {
        ok = tw_count_types(events, &cursor, view->range, view->cancel, &counts, err);
        if (ok && (counts.count || counts.lost))
            send_group(events, &counts, SELECTION, sink);
    }
    tw_event_cursor_free(&cursor);
    free(counts.by_type);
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
