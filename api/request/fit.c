#include "api/request/fit.h"

#include "base/text/units.h"

static void take_entry(struct tw_sink *sink, const struct tw_entry *entry)
{
    struct tw_chart_width *width = (struct tw_chart_width *)sink;

    width->weight = TW_MAX(width->weight, entry->span.end_ns);
    for (size_t i = 0; i < TW_MAX_METADATA && entry->metadata[i].key; i++) {
        if (strcmp(entry->metadata[i].key, "unit") == 0 && entry->span.end_ns)
            width->is_other_unit |=
                !tw_str_equal(entry->metadata[i].text, tw_str_of(tw_unit_name(TW_UNIT_NS)));
    }
}

bool tw_chart_width_add(struct tw_chart_width *width, const struct tw_view *view,
                        struct tw_error *err)
{
    struct tw_view plain = *view;

    plain.params = NULL;
    width->sink.entry = take_entry;
    return view->output->tree(&plain, &width->sink, err);
}

struct tw_fit tw_fit_chart(const struct tw_chart_width *width, struct tw_range span)
{
    int64_t axis_ns = tw_time_clamp(span.end_ns - span.start_ns);

    if (axis_ns > 0 && (width->weight > axis_ns || width->is_other_unit))
        return (struct tw_fit){ width->weight, axis_ns };
    return (struct tw_fit){ 0 };
}

static int64_t scale(int64_t value, int64_t times, int64_t over, bool rounds_up)
{
    tw_u128 product = (tw_u128)TW_MAX(value, 0) * (uint64_t)times;
    tw_u128 scaled = (product + (rounds_up ? (uint64_t)over - 1 : 0)) / (uint64_t)over;

    return (int64_t)TW_MIN(scaled, (tw_u128)TW_TIME_MAX);
}

int64_t tw_fit_to_axis(struct tw_fit fit, int64_t weight)
{
    return fit.weight ? scale(weight, fit.axis_ns, fit.weight, true) : weight;
}

int64_t tw_fit_to_weight(struct tw_fit fit, int64_t at_ns)
{
    return fit.weight ? scale(at_ns, fit.weight, fit.axis_ns, false) : at_ns;
}
