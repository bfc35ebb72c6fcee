/* Meter N has the entry 2N + 2. A group has the one before that of its first meter. */
#include "analyses/common/meters/rates.h"

#include "analyses/common/views/defaults.h"
#include "analyses/common/views/rows.h"

bool tw_rates_apply(const void *result)
{
    return tw_meters_have_amounts(result);
}

bool tw_rates_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_meters *meters = view->result;
    const struct tw_entry root = tw_root_entry(view);
    struct tw_defaults defaults = { 0 };
    const struct tw_meter *last = NULL;
    int32_t group = 0;

    if (2 * meters->list.count >= view->id_limit)
        return tw_fail(err, TW_ERR_LIMIT, "'%s' has too many devices to list them",
                       view->trace_name);
    for (uint32_t i = 0; i < meters->list.count; i++) {
        if (meters->list.items[i].root)
            tw_defaults_offer(&defaults, i, meters->list.items[i].total);
    }
    sink->entry(sink, &root);
    for (uint32_t i = 0; i < meters->list.count; i++) {
        const struct tw_meter *meter = &meters->list.items[i];

        if (!meter->root)
            continue;
        if (!last || last->group != meter->group) {
            group = (int32_t)(2 * i + 1);
            sink->entry(sink, &(struct tw_entry){
                                  group, TW_ROOT_ENTRY,
                                  .labels = { tw_names_text(&meters->names, meter->group) } });
        }
        sink->entry(sink,
                    &(struct tw_entry){ (int32_t)(2 * i + 2), group, .has_data = true,
                                        .is_default = tw_defaults_have(&defaults, i),
                                        .labels = { tw_names_text(&meters->names, meter->name) } });
        last = meter;
    }
    return true;
}

static bool fill(const struct tw_view *view, size_t number, struct tw_chart *chart,
                 struct tw_error *err)
{
    const struct tw_rate_chart *class = view->output->context;
    const struct tw_meters *meters = view->result;
    const struct tw_meter *meter = &meters->list.items[number];

    if (!tw_go_on(view->cancel, err) ||
        !tw_meter_between(meters, meter, chart->edges, chart->count, chart->y, err) ||
        (class && class->amend && !class->amend(view, number, chart, err)))
        return false;
    for (size_t i = 0; i < chart->count; i++) {
        const int64_t length_ns = chart->edges[i + 1] - chart->edges[i];

        chart->y[i] = length_ns ? chart->y[i] * 1e9 / (double)length_ns : 0;
    }
    tw_buffer_printf(&chart->name, "%s/%s/%s", view->trace_name,
                     tw_names_text(&meters->names, meter->group).data,
                     tw_names_text(&meters->names, meter->name).data);
    return true;
}

bool tw_rates_series(const struct tw_view *view, const uint32_t *entries, size_t count,
                     const struct tw_sampling *sampling, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_meters *meters = view->result;
    struct tw_chart chart;
    bool ok = tw_chart_begin(&chart, sampling, err);

    for (size_t i = 0; ok && i < count; i++) {
        const uint32_t number = entries[i] / 2 - 1;

        if (entries[i] % 2 == 0 && number < meters->list.count && meters->list.items[number].root)
            ok = fill(view, number, &chart, err) && tw_chart_send(&chart, entries[i], sink, err);
    }
    tw_chart_free(&chart);
    return ok;
}
