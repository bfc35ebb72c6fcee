#include "analyses/common/views/state_chart.h"

#include "analyses/common/views/defaults.h"
#include "storage/state/state_walk.h"

enum { MAX_NAME_LEVELS = 32 };

static bool add_label(const struct tw_state_chart *source, tw_attr attr, struct tw_buffer *text)
{
    if (source->label)
        return source->label(source->peaks->state, attr, text);
    tw_buffer_add_str(text, tw_state_name(source->peaks->state, attr));
    return true;
}

static struct tw_str unit_of(const struct tw_state_chart *source, tw_attr attr)
{
    return source->unit ? source->unit(source->peaks->state, attr) : TW_STR("");
}

/* Those that change often go first. They share an axis, so all have the unit of the first. */
static struct tw_defaults choose_defaults(const struct tw_state_chart *source)
{
    const struct tw_numeric_attr *attrs = source->peaks->attrs.items;
    const size_t count = source->has_no_defaults ? 0 : source->peaks->attrs.count;
    struct tw_defaults defaults = { 0 };
    size_t first = 0;

    for (size_t i = count; i-- > 0;)
        first = attrs[i].groups ? i : first;
    for (size_t i = 0; i < count; i++) {
        if (tw_str_equal(unit_of(source, attrs[i].attr), unit_of(source, attrs[first].attr)))
            tw_defaults_offer(&defaults, attrs[i].attr, attrs[i].groups != TW_NO_BLOCK);
    }
    return defaults;
}

struct place {
    bool is_needed; /* It is numeric, or lies above one that is. */
    int32_t entry;  /* That its children go under. */
};

bool tw_state_chart_tree(const struct tw_state_chart *source, const struct tw_view *view,
                         struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_peaks *peaks = source->peaks;
    const struct tw_state *state = peaks->state;
    const struct tw_defaults defaults = choose_defaults(source);
    struct tw_buffer label = { 0 };

    if (source->id_base + tw_state_attr_count(state) > view->id_limit)
        return tw_fail(err, TW_ERR_LIMIT, "'%s' has too many attributes to list them",
                       view->trace_name);
    struct place *places = tw_alloc(tw_state_attr_count(state), sizeof *places, err);
    bool ok = places;

    for (size_t i = 0; ok && i < peaks->attrs.count; i++) {
        for (tw_attr attr = peaks->attrs.items[i].attr; attr && !places[attr].is_needed;
             attr = tw_state_parent(state, attr))
            places[attr].is_needed = true;
    }
    for (tw_attr attr = TW_ROOT_ATTR; ok && (attr = tw_state_walk(state, attr));) {
        int32_t parent = places[attr].entry = places[tw_state_parent(state, attr)].entry;

        tw_buffer_clear(&label);
        if (!places[attr].is_needed || !add_label(source, attr, &label))
            continue;
        ok = tw_buffer_check(&label, err);
        places[attr].entry = (int32_t)(source->id_base + attr);
        sink->entry(sink, &(struct tw_entry){ .id = places[attr].entry,
                                              .parent = parent,
                                              .has_data = tw_peaks_find(peaks, attr),
                                              .is_default = tw_defaults_have(&defaults, attr),
                                              .labels = { tw_buffer_str(&label) } });
    }
    tw_buffer_free(&label);
    free(places);
    return ok;
}

/* Appends "/label" for each level of the tree down to `attr`. */
static void add_path(const struct tw_state_chart *source, tw_attr attr, unsigned levels,
                     struct tw_buffer *name)
{
    if (!attr || !levels)
        return;
    add_path(source, tw_state_parent(source->peaks->state, attr), levels - 1, name);
    size_t size = name->size;

    tw_buffer_add_byte(name, '/');
    if (!add_label(source, attr, name))
        name->size = size;
}

/* The window's own extremes are shown even where the opposite swing was larger. */
static void choose_points(const struct tw_swing *swings, size_t count, double *y)
{
    size_t lowest = 0;
    size_t highest = 0;

    for (size_t i = 0; i < count; i++) {
        const struct tw_swing *swing = &swings[i];

        y[i] = swing->before - swing->lowest > swing->highest - swing->before ? swing->lowest
                                                                              : swing->highest;
        lowest = swing->lowest < swings[lowest].lowest ? i : lowest;
        highest = swing->highest > swings[highest].highest ? i : highest;
    }
    bool shows_lowest = false;
    bool shows_highest = false;

    for (size_t i = 0; i < count; i++) {
        shows_lowest |= y[i] == swings[lowest].lowest;
        shows_highest |= y[i] == swings[highest].highest;
    }
    if (!shows_highest)
        y[highest] = swings[highest].highest;
    if (!shows_lowest && lowest != highest)
        y[lowest] = swings[lowest].lowest;
}

bool tw_chart_sample_peaks(struct tw_chart *chart, const struct tw_peaks *peaks,
                           const struct tw_numeric_attr *numeric, struct tw_error *err)
{
    struct tw_swing *swings = tw_alloc(chart->count, sizeof *swings, err);
    bool ok = swings && tw_peaks_sample(peaks, numeric, chart->edges, chart->count, swings, err);

    if (ok)
        choose_points(swings, chart->count, chart->y);
    free(swings);
    return ok;
}

bool tw_state_chart_series(const struct tw_state_chart *source, const struct tw_view *view,
                           const uint32_t *entries, size_t count,
                           const struct tw_sampling *sampling, struct tw_sink *sink,
                           struct tw_error *err)
{
    struct tw_chart chart;
    bool ok = tw_chart_begin(&chart, sampling, err);

    for (size_t i = 0; ok && i < count; i++) {
        const struct tw_numeric_attr *numeric =
            tw_peaks_find(source->peaks, entries[i] - source->id_base);

        if (!numeric)
            continue;
        struct tw_str unit = unit_of(source, numeric->attr);
        struct tw_axis own_axis = { "Value", unit.data, TW_DATA_NUMBER };

        chart.y_axis = unit.size ? &own_axis : source->y_axis;
        ok = tw_go_on(view->cancel, err) &&
             tw_chart_sample_peaks(&chart, source->peaks, numeric, err);
        tw_buffer_add_str(&chart.name, tw_str_of(view->trace_name));
        add_path(source, numeric->attr, MAX_NAME_LEVELS, &chart.name);
        ok = ok && tw_chart_send(&chart, entries[i], sink, err);
    }
    tw_chart_free(&chart);
    return ok;
}
