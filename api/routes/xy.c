#include "api/routes/xy.h"

#include "api/response/sink.h"

enum { DEFAULT_BARS = 50 };

struct chart {
    struct tw_sink sink;
    struct tw_json *json;
    const struct tw_output_class *class;
    const struct tw_part *part;
    const tw_integers *instants; /* As the client sees them. */
};

/* Trace Compass's instants: a whole number of nanoseconds apart, and then the end. */
static bool make_instants(struct tw_range range, int64_t samples, tw_integers *instants)
{
    if (samples < 2)
        return tw_array_push(instants, range.start_ns) && tw_array_push(instants, range.end_ns);
    int64_t step_ns = TW_MAX(1, (range.end_ns - range.start_ns) / (samples - 1));

    for (int64_t ts_ns = range.start_ns; ts_ns < range.end_ns;
         ts_ns = tw_add_saturating(ts_ns, step_ns)) {
        if (!tw_array_push(instants, ts_ns))
            return false;
    }
    return tw_array_push(instants, range.end_ns);
}

static void write_categories(struct tw_json *json, const char *key,
                             const struct tw_xy_series *series)
{
    tw_json_begin_array(json, key);
    for (size_t i = 0; i < series->count; i++)
        tw_json_str(json, NULL, series->x_categories[i]);
    tw_json_end_array(json);
}

static void write_ranges(struct tw_json *json, const struct tw_xy_series *series)
{
    tw_json_begin_array(json, "xRanges");
    for (size_t i = 0; i < series->count; i++) {
        tw_json_begin_object(json, NULL);
        tw_json_int(json, "start", series->x_ranges[i].start_ns);
        tw_json_int(json, "end", series->x_ranges[i].end_ns);
        tw_json_end_object(json);
    }
    tw_json_end_array(json);
}

static void write_values(const struct chart *chart, const struct tw_xy_series *series)
{
    bool are_times = chart->class->type == TW_OUTPUT_TIME_XY;

    tw_json_begin_array(chart->json, "xValues");
    for (size_t i = 0; series->x && i < series->count; i++)
        tw_json_int(chart->json, NULL,
                    are_times ? tw_part_public_time(chart->part, series->x[i]) : series->x[i]);
    for (size_t i = 0; !series->x && i < TW_MIN(series->count, chart->instants->count); i++)
        tw_json_int(chart->json, NULL, chart->instants->items[i]);
    tw_json_end_array(chart->json);
}

static void write_domain(struct tw_json *json, const struct tw_xy_series *series)
{
    tw_json_begin_object(json, "axisDomain");
    tw_json_text(json, "type", series->x_categories ? "categorical" : "range");
    if (series->x_categories) {
        write_categories(json, "categories", series);
    } else {
        tw_json_int(json, "start", series->x_ranges[0].start_ns);
        tw_json_int(json, "end", series->x_ranges[series->count - 1].end_ns);
    }
    tw_json_end_object(json);
}

/* `series` is given for the x axis. */
static void write_axis(struct tw_json *json, const char *key, const struct tw_axis *axis,
                       const struct tw_xy_series *series)
{
    bool is_categorical = series && series->x_categories;
    /* An axis that says nothing is zeroed, and only categories can be strings. */
    bool is_plain = axis->type == TW_DATA_STRING && !is_categorical;

    tw_json_begin_object(json, key);
    tw_json_text(json, "label", axis->label ? axis->label : "");
    tw_json_text(json, "unit", axis->unit ? axis->unit : "");
    tw_json_text(json, "dataType", tw_data_type_name(is_plain ? TW_DATA_NUMBER : axis->type));
    if (is_categorical || (series && series->x_ranges && series->count))
        write_domain(json, series);
    tw_json_end_object(json);
}

static void write_series(struct tw_sink *sink, const struct tw_xy_series *series)
{
    static const struct tw_axis time_axis = { "Time", "ns", TW_DATA_TIMESTAMP };
    static const char *const kinds[] = {
        [TW_SERIES_LINE] = "line", [TW_SERIES_SCATTER] = "scatter", [TW_SERIES_BAR] = "bar"
    };
    const struct chart *chart = (struct chart *)sink;
    const struct tw_output_class *class = chart->class;
    struct tw_json *json = chart->json;

    tw_json_begin_object(json, NULL);
    tw_json_int(json, "seriesId", tw_part_public_id(chart->part, series->entry));
    tw_json_str(json, "seriesName", series->name);
    if (series->x_categories)
        write_categories(json, "xCategories", series);
    else if (series->x_ranges)
        write_ranges(json, series);
    else
        write_values(chart, series);
    tw_json_begin_array(json, "yValues");
    for (size_t i = 0; i < series->count; i++)
        tw_json_real(json, NULL, series->y[i]);
    tw_json_end_array(json);
    tw_json_begin_object(json, "style");
    tw_json_begin_object(json, "values");
    tw_json_text(json, "series-type", kinds[series->kind]);
    tw_json_end_object(json);
    tw_json_end_object(json);
    write_axis(json, "xValuesDescription",
               class->type == TW_OUTPUT_TIME_XY ? &time_axis : &class->x_axis, series);
    write_axis(json, "yValuesDescription", series->y_axis ? series->y_axis : &class->y_axis, NULL);
    tw_json_end_object(json);
}

static bool write_part(struct chart *chart, const struct tw_part *part, struct tw_error *err)
{
    size_t count = chart->instants->count;
    int64_t *instants = tw_alloc(count, sizeof *instants, err);

    if (!instants)
        return false;
    for (size_t i = 0; i < count; i++)
        instants[i] = tw_part_own_time(part, chart->instants->items[i]);
    chart->part = part;
    bool ok = chart->class->series(&part->view, part->entries, part->entry_count,
                                   &(struct tw_sampling){ part->window, instants, count },
                                   &chart->sink, err);

    free(instants);
    return ok;
}

static bool write_chart(struct tw_data_request *request, struct tw_error *err)
{
    struct tw_json *json = request->handler->json;
    struct chart chart = {
        { .series = write_series }, json, request->output.class, .instants = &request->times
    };

    if (chart.class->type == TW_OUTPUT_GENERIC_XY && !request->asked_samples &&
        !request->times.count)
        request->asked_samples = request->window.samples = DEFAULT_BARS;
    if (!request->times.count &&
        !make_instants(request->window.range, request->asked_samples, &request->times))
        return tw_fail_memory(err);
    bool ok = tw_data_split(request, err);

    tw_json_begin_object(json, NULL);
    tw_json_text(json, "title",
                 request->output.config ? request->output.name : request->output.class->name);
    tw_json_begin_array(json, "series");
    for (size_t i = 0; ok && i < request->parts.count; i++)
        ok = write_part(&chart, &request->parts.items[i], err);
    tw_json_end_array(json);
    tw_json_end_object(json);
    return ok;
}

bool tw_post_xy(struct tw_handler_context *handler, struct tw_error *err)
{
    struct tw_data_request request;
    bool ok = tw_data_begin(&request, handler,
                            TW_TYPE(TW_OUTPUT_TIME_XY) | TW_TYPE(TW_OUTPUT_GENERIC_XY), err) &&
              tw_data_read_window(&request, true, err) && tw_data_read_items(&request, true, err) &&
              write_chart(&request, err);

    return tw_data_end(&request, ok);
}
