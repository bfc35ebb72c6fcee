#include "analyses/common/segments/chart.h"

#include "analyses/common/views/rows.h"
#include "analyses/workspace/experiment.h"

enum { DEFAULT_SERIES = 8 };

static int by_falling_total(const void *left, const void *right)
{
    return TW_COMPARE(*(const int64_t *)right, *(const int64_t *)left);
}

/* Charts start with the kinds that took the most time. Sets `*least_ns` to the least of those. */
static bool find_default_total(const tw_kind_sums *list, int64_t *least_ns, struct tw_error *err)
{
    int64_t *totals = tw_alloc(list->count + DEFAULT_SERIES, sizeof *totals, err);

    if (!totals)
        return false;
    for (size_t i = 0; i < list->count; i++)
        totals[i] = list->items[i].spent_ns;
    qsort(totals, list->count, sizeof *totals, by_falling_total);
    *least_ns = totals[DEFAULT_SERIES - 1];
    free(totals);
    return true;
}

static bool list_finished(const struct tw_segment_kinds *kinds, tw_kind_sums *list,
                          struct tw_error *err)
{
    size_t kept = 0;

    if (!tw_segment_kinds_sum(kinds, kinds->source.view->range, list, err))
        return false;
    for (size_t i = 0; i < list->count; i++) {
        if (!list->items[i].is_unfinished)
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
    return true;
}

bool tw_segment_chart_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    struct tw_segment_kinds kinds = { 0 };
    struct tw_entry root = tw_root_entry(view);
    tw_kind_sums list = { 0 };
    size_t ties_left = DEFAULT_SERIES;
    int64_t least_ns = 0;
    bool ok = tw_segment_kinds_open(&kinds, view, err) && list_finished(&kinds, &list, err) &&
              find_default_total(&list, &least_ns, err);

    sink->entry(sink, &root);
    for (size_t i = 0; ok && i < list.count; i++)
        ties_left -= list.items[i].spent_ns > least_ns;
    for (size_t i = 0; ok && i < list.count; i++) {
        const struct tw_kind_sum *each = &list.items[i];
        bool is_tied = each->spent_ns == least_ns && ties_left;
        struct tw_entry entry = { .id = (int32_t)each->kind + 1,
                                  .parent = TW_ROOT_ENTRY,
                                  .has_data = true,
                                  .is_default = is_tied || each->spent_ns > least_ns,
                                  .labels = { each->name } };

        ties_left -= is_tied;
        sink->entry(sink, &entry);
    }
    free(list.items);
    tw_segment_kinds_free(&kinds);
    return ok;
}

bool tw_segment_chart_open(struct tw_segment_chart *chart, const struct tw_view *view,
                           const uint32_t *entries, size_t count, struct tw_error *err)
{
    if (!tw_segment_kinds_open(&chart->kinds, view, err))
        return false;
    size_t key_limit = chart->kinds.name_of_key.count;

    if (!tw_array_extend(&chart->series_of_key, key_limit) ||
        !tw_array_reserve(&chart->kind_of_series, count))
        return tw_fail_memory(err);
    uint32_t *series_of_key = chart->series_of_key.items;

    for (size_t i = 0; i < count; i++) {
        uint32_t kind = entries[i] - 1;

        if (kind >= key_limit || tw_segment_kind(&chart->kinds, kind) != kind ||
            series_of_key[kind])
            continue;
        chart->kind_of_series.items[chart->kind_of_series.count++] = kind;
        series_of_key[kind] = (uint32_t)chart->kind_of_series.count;
    }
    for (uint32_t key = 0; key < key_limit; key++)
        series_of_key[key] = series_of_key[tw_segment_kind(&chart->kinds, key)];
    return true;
}

void tw_segment_chart_free(struct tw_segment_chart *chart)
{
    tw_segment_kinds_free(&chart->kinds);
    free(chart->kind_of_series.items);
    free(chart->series_of_key.items);
    tw_buffer_free(&chart->name);
}

bool tw_segment_chart_send(struct tw_segment_chart *chart, size_t series,
                           struct tw_xy_series points, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_view *view = chart->kinds.source.view;
    uint32_t kind = chart->kind_of_series.items[series];

    tw_buffer_clear(&chart->name);
    if (view->experiment->trace_count > 1)
        tw_buffer_printf(&chart->name, "%s/", view->trace_name);
    tw_buffer_add_str(&chart->name, tw_segment_kind_name(&chart->kinds, kind));
    points.entry = kind + 1;
    points.name = tw_buffer_str(&chart->name);
    sink->series(sink, &points);
    return tw_buffer_check(&chart->name, err);
}
