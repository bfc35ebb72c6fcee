/* The tree is Trace Compass's: Grouped/CPU/0/NAME, Grouped/TID/7/NAME and Ungrouped/NAME.
 *
 * Above `id_base` come the entries "Grouped" and one for each group. Then each meter has two: one
 * for its CPU or thread, if it is the first of that, and its own. */
#include <inttypes.h>

#include "analyses/common/views/chart.h"
#include "analyses/common/views/defaults.h"
#include "analyses/perf_counters/analysis.h"

enum { GROUPED_ID = TW_PERF_UNGROUPED + 1, FIRST_METER_ID };

static int in_tree_order(const void *left, const void *right, void *list)
{
    const struct tw_meter *a = (const struct tw_meter *)list + *(const uint32_t *)left;
    const struct tw_meter *b = (const struct tw_meter *)list + *(const uint32_t *)right;

    if (a->group != b->group)
        return TW_COMPARE(a->group, b->group);
    if (a->group != TW_PERF_UNGROUPED && a->numbers[TW_PERF_OWNER] != b->numbers[TW_PERF_OWNER])
        return TW_COMPARE(a->numbers[TW_PERF_OWNER], b->numbers[TW_PERF_OWNER]);
    return TW_COMPARE(a, b);
}

/* Counters differ by orders of magnitude, so only the first that rose is shown from the start. */
static struct tw_defaults choose_defaults(const struct tw_meters *meters)
{
    struct tw_defaults defaults = { 0 };
    tw_name name = TW_NO_NAME;

    for (uint32_t i = 0; i < meters->list.count; i++) {
        const struct tw_meter *meter = &meters->list.items[i];

        name = name || !meter->root ? name : meter->name;
        if (meter->name == name)
            tw_defaults_offer(&defaults, i, meter->total);
    }
    return defaults;
}

static void send_folder(struct tw_sink *sink, uint32_t id, uint32_t parent, struct tw_str label)
{
    sink->entry(sink, &(struct tw_entry){ (int32_t)id, (int32_t)parent, .labels = { label } });
}

bool tw_perf_counters_tree(const struct tw_meters *meters, uint32_t id_base,
                           const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_defaults defaults = choose_defaults(meters);
    const struct tw_meter *last = NULL;
    uint32_t parent = 0;

    if (!meters->list.count)
        return true;
    if (id_base + FIRST_METER_ID + 2 * meters->list.count > view->id_limit)
        return tw_fail(err, TW_ERR_LIMIT, "'%s' has too many counters to list them",
                       view->trace_name);
    uint32_t *order = tw_alloc(meters->list.count, sizeof *order, err);

    if (!order)
        return false;
    for (uint32_t i = 0; i < meters->list.count; i++)
        order[i] = i;
    qsort_r(order, meters->list.count, sizeof *order, in_tree_order, meters->list.items);
    for (size_t i = 0; i < meters->list.count; i++) {
        const struct tw_meter *meter = &meters->list.items[order[i]];
        const uint32_t group = id_base + TW_MIN(TW_MAX(meter->group, 1), TW_PERF_UNGROUPED);
        const uint32_t id = id_base + FIRST_METER_ID + 2 * order[i];
        const bool is_grouped = meter->group < TW_PERF_UNGROUPED;
        const bool starts_group = !last || last->group != meter->group;

        if (!last && is_grouped)
            send_folder(sink, id_base + GROUPED_ID, TW_ROOT_ENTRY, TW_STR("Grouped"));
        if (starts_group)
            send_folder(sink, parent = group, is_grouped ? id_base + GROUPED_ID : TW_ROOT_ENTRY,
                        tw_names_text(&meters->names, meter->group));
        if (is_grouped &&
            (starts_group || last->numbers[TW_PERF_OWNER] != meter->numbers[TW_PERF_OWNER]))
            send_folder(sink, parent = id, group,
                        tw_str_of(tw_label_integer(meter->numbers[TW_PERF_OWNER]).text));
        sink->entry(sink,
                    &(struct tw_entry){ (int32_t)id + 1, (int32_t)parent, .has_data = true,
                                        .is_default = tw_defaults_have(&defaults, order[i]),
                                        .labels = { tw_names_text(&meters->names, meter->name) } });
        last = meter;
    }
    free(order);
    return true;
}

/* Turns what it rose by at each point into its value there. */
static bool accumulate(const struct tw_meters *meters, const struct tw_meter *meter,
                       struct tw_chart *chart, struct tw_error *err)
{
    const int64_t before[] = { TW_MIN(TW_TIME_MIN - 1, chart->edges[0]), chart->edges[0] };
    double value = (double)meter->numbers[TW_PERF_FIRST];

    if (!tw_meter_between(meters, meter, before, 1, &value, err))
        return false;
    for (size_t i = 0; i < chart->count; i++)
        chart->y[i] = value += chart->y[i];
    return true;
}

bool tw_perf_counters_series(const struct tw_meters *meters, uint32_t id_base,
                             const struct tw_view *view, const uint32_t *entries, size_t count,
                             const struct tw_sampling *sampling, struct tw_sink *sink,
                             struct tw_error *err)
{
    const bool is_cumulative = json_is_true(json_object_get(view->params, "isCumulative"));
    struct tw_chart chart;
    bool ok = tw_chart_begin(&chart, sampling, err);

    for (size_t i = 0; ok && i < count; i++) {
        const uint32_t offset = entries[i] - id_base - FIRST_METER_ID;

        if (offset % 2 == 0 || offset / 2 >= meters->list.count)
            continue;
        const struct tw_meter *meter = &meters->list.items[offset / 2];
        const char *group = tw_names_text(&meters->names, meter->group).data;

        if (meter->group == TW_PERF_UNGROUPED)
            tw_buffer_printf(&chart.name, "%s/%s/", view->trace_name, group);
        else
            tw_buffer_printf(&chart.name, "%s/Grouped/%s/%" PRId64 "/", view->trace_name, group,
                             meter->numbers[TW_PERF_OWNER]);
        tw_buffer_add_str(&chart.name, tw_names_text(&meters->names, meter->name));
        ok = tw_go_on(view->cancel, err) &&
             tw_meter_between(meters, meter, chart.edges, chart.count, chart.y, err) &&
             (!is_cumulative || accumulate(meters, meter, &chart, err)) &&
             tw_chart_send(&chart, entries[i], sink, err);
    }
    tw_chart_free(&chart);
    return ok;
}
