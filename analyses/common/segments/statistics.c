/* The statistics: under the trace, "Total" and perhaps "Selection", each with a row for each kind.
 */
#include "analyses/common/segments/kinds.h"
#include "analyses/common/views/rows.h"
#include "base/text/units.h"

/* A kind's id is that of its section, plus SECTIONS for each kind up to itself. */
enum { TOTAL_ENTRY = 1, SELECTION_ENTRY, SECTIONS = 2, FIGURES = 6, RANGES = 2 };
enum { COUNT_FIGURE = 4, TOTAL_FIGURE };

const struct tw_column tw_segment_statistics_columns[] = {
    { "Label", TW_DATA_STRING, NULL },
    { "Minimum", TW_DATA_STRING, NULL },
    { "Maximum", TW_DATA_STRING, NULL },
    { "Average", TW_DATA_STRING, NULL },
    { "Std Dev", TW_DATA_STRING, NULL },
    { "Count", TW_DATA_STRING, NULL },
    { "Total", TW_DATA_STRING, NULL },
    { "Min Time Range", TW_DATA_TIME_RANGE, "Of the shortest" },
    { "Max Time Range", TW_DATA_TIME_RANGE, "Of the longest" },
    { NULL },
};

static void send_row(const struct tw_view *view, struct tw_entry entry,
                     const struct tw_kind_sum *row, struct tw_sink *sink)
{
    const struct tw_sum *sum = &row->sum;
    const struct tw_label figures[FIGURES] = {
        tw_label_duration((double)sum->min_ns), tw_label_duration((double)sum->max_ns),
        tw_label_duration(tw_sum_mean(sum)),    tw_label_duration(tw_sum_deviation(sum)),
        tw_label_integer(sum->count),           tw_label_duration((double)row->spent_ns),
    };
    const struct tw_range_label ranges[RANGES] = {
        tw_view_range_label(
            view, (struct tw_range){ sum->min_start_ns, sum->min_start_ns + sum->min_ns }),
        tw_view_range_label(
            view, (struct tw_range){ sum->max_start_ns, sum->max_start_ns + sum->max_ns }),
    };

    for (size_t i = 0; i < FIGURES + RANGES; i++) {
        const char *text = i < FIGURES ? figures[i].text : ranges[i - FIGURES].text;
        bool is_known = !row->is_unfinished || i == COUNT_FIGURE || i == TOTAL_FIGURE;

        entry.labels[1 + i] = sum->count && is_known ? tw_str_of(text) : TW_STR("");
    }
    if (sum->count) {
        entry.metadata[1] = (struct tw_metadata){ "total_ns", .number = row->spent_ns };
        entry.metadata[2] =
            (struct tw_metadata){ row->is_unfinished ? NULL : "min_ns", .number = sum->min_ns };
        entry.metadata[3] = (struct tw_metadata){ "max_ns", .number = sum->max_ns };
        entry.metadata[4] = (struct tw_metadata){ "mean_ns", .number = sum->total_ns / sum->count };
    }
    if (!entry.metadata[0].key)
        entry.metadata[0] = (struct tw_metadata){ "count", .number = sum->count };
    entry.has_data = true;
    sink->entry(sink, &entry);
}

/* Every segment counts here, as in Trace Compass. */
static struct tw_kind_sum add_up(const tw_kind_sums *list)
{
    struct tw_kind_sum total = { 0 };

    for (size_t i = 0; i < list->count; i++)
        tw_sum_merge(&total.sum, &list->items[i].sum);
    total.spent_ns = total.sum.total_ns;
    return total;
}

static void send_section(const struct tw_view *view, int32_t id, const char *label,
                         const tw_kind_sums *list, struct tw_sink *sink)
{
    struct tw_entry entry = { .id = id, .parent = TW_ROOT_ENTRY, .labels = { tw_str_of(label) } };
    struct tw_kind_sum total = add_up(list);

    if (total.sum.count)
        send_row(view, entry, &total, sink);
    entry.parent = id;
    for (size_t i = 0; i < list->count; i++) {
        entry.id = id + SECTIONS * ((int32_t)list->items[i].kind + 1);
        entry.labels[0] = list->items[i].name;
        send_row(view, entry, &list->items[i], sink);
    }
}

bool tw_segment_statistics(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    struct tw_segment_kinds kinds = { 0 };
    tw_kind_sums all = { 0 };
    tw_kind_sums selected = { 0 };
    bool ok = tw_segment_kinds_open(&kinds, view, err) &&
              tw_segment_kinds_sum(&kinds, TW_ALL_TIME, &all, err) &&
              (!view->is_filtered || tw_segment_kinds_sum(&kinds, view->range, &selected, err));

    if (ok) {
        struct tw_kind_sum total = add_up(&all);

        send_row(view, tw_root_entry(view), &total, sink);
        send_section(view, TOTAL_ENTRY, "Total", &all, sink);
        send_section(view, SELECTION_ENTRY, "Selection", &selected, sink);
    }
    free(all.items);
    free(selected.items);
    tw_segment_kinds_free(&kinds);
    return ok;
}
