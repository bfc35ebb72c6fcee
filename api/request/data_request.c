#include "api/request/data_request.h"

enum { DEFAULT_SAMPLES = 1000 };

static bool refuse_output(struct tw_handler_context *handler, struct tw_error *err)
{
    handler->status = 405;
    return tw_fail(err, TW_ERR_NOT_FOUND,
                   "Analysis cannot run: the experiment has no output %.300s of this kind",
                   handler->request->captures[1]);
}

bool tw_data_begin(struct tw_data_request *request, struct tw_handler_context *handler,
                   unsigned types, struct tw_error *err)
{
    *request = (struct tw_data_request){ .handler = handler, .window.samples = DEFAULT_SAMPLES };
    if (!tw_handler_open_experiment(handler, err))
        return false;
    return (tw_output_find(handler->experiment, handler->request->captures[1], &request->output) &&
            types & TW_TYPE(request->output.class->type)) ||
           refuse_output(handler, err);
}

bool tw_data_end(struct tw_data_request *request, bool ok)
{
    free(request->times.items);
    free(request->items.items);
    free(request->own_items.items);
    free(request->parts.items);
    return ok;
}

static int by_value(const void *left, const void *right)
{
    return TW_COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

bool tw_data_read_times(struct tw_data_request *request, struct tw_error *err)
{
    tw_integers *times = &request->times;

    if (!tw_param_require(request->handler->params, "requested_times", err) ||
        !tw_param_integers(request->handler->params, "requested_times", times, err))
        return false;
    if (!times->count || times->count > 2 * TW_MAX_SAMPLES)
        return tw_param_reject("requested_times", "a list of 1 to 131072 times", err);
    tw_array_sort(times, by_value);
    for (size_t i = 0; i < times->count; i++)
        times->items[i] = tw_time_clamp(times->items[i]);
    request->has_range = true;
    request->window.range = (struct tw_range){ times->items[0], *tw_array_last(times) };
    request->window.samples = (uint32_t)TW_MIN(times->count, TW_MAX_SAMPLES);
    return true;
}

bool tw_data_read_window(struct tw_data_request *request, bool required, struct tw_error *err)
{
    const json_t *params = request->handler->params;
    const json_t *range = tw_param(params, "requested_timerange");
    const json_t *times = tw_param(params, "requested_times");
    bool has_both = tw_param(range, "nbTimes") && tw_param(range, "nbSamples");
    bool is_generic = request->output.class->type == TW_OUTPUT_GENERIC_XY;
    const char *key =
        (has_both ? is_generic : tw_param(range, "nbSamples") != NULL) ? "nbSamples" : "nbTimes";

    if (!range && times && (json_array_size(times) || !json_is_array(times)))
        return tw_data_read_times(request, err);
    if (!range)
        return !required || tw_param_require(params, "requested_timerange", err);
    if (!tw_param_range(params, "requested_timerange", &request->window.range, err) ||
        !tw_param_integer(range, key, &request->asked_samples, err))
        return false;
    if (request->asked_samples < 0)
        return tw_param_reject(key, "0 or more", err);
    request->has_range = true;
    request->asked_samples = TW_MIN(request->asked_samples, TW_MAX_SAMPLES);
    if (request->asked_samples)
        request->window.samples = (uint32_t)request->asked_samples;
    return true;
}

bool tw_data_read_items(struct tw_data_request *request, bool required, struct tw_error *err)
{
    const json_t *params = request->handler->params;
    tw_integers ids = { 0 };
    bool ok = (!required || tw_param_require(params, "requested_items", err)) &&
              tw_param_integers(params, "requested_items", &ids, err) &&
              ((tw_array_reserve(&request->items, ids.count + 1) &&
                tw_array_reserve(&request->own_items, ids.count + 1)) ||
               tw_fail_memory(err));

    tw_array_sort(&ids, by_value);
    for (size_t i = 0; ok && i < ids.count; i++) {
        int64_t id = ids.items[i];

        if (id >= 0 && id <= INT32_MAX && (i == 0 || id != ids.items[i - 1]))
            request->items.items[request->items.count++] = (uint32_t)id;
    }
    free(ids.items);
    return ok;
}

static bool make_part(const struct tw_data_request *request, const struct tw_output *output,
                      struct tw_part *part, struct tw_error *err)
{
    struct tw_experiment *experiment = request->handler->experiment;
    const struct tw_trace *trace = &experiment->traces[part->number];

    if (!tw_output_view(output, experiment, trace, &part->view, err))
        return false;
    if (output->class->type != TW_OUTPUT_GANTT_CHART)
        part->clock = tw_trace_clock(trace);
    else
        part->view.id_limit = TW_FITTED_IDS / part->count;
    part->window = request->window;
    part->window.range = request->has_range
                             ? tw_clock_range_to_own(&part->clock, request->window.range)
                             : part->view.span;
    part->view.range = part->window.range;
    part->view.is_filtered = request->is_filtered;
    part->view.params = request->handler->params;
    part->view.baseline = output->config ? request->handler->baseline : NULL;
    return true;
}

bool tw_data_split_other(const struct tw_data_request *request, const struct tw_output *output,
                         tw_parts *parts, struct tw_error *err)
{
    struct tw_experiment *experiment = request->handler->experiment;

    for (uint32_t number = 0; number < experiment->trace_count; number++) {
        struct tw_part part = { .number = number, .count = (uint32_t)experiment->trace_count };

        if (!tw_output_covers(output, &experiment->traces[number]))
            continue;
        if (!make_part(request, output, &part, err))
            return false;
        if (!tw_array_push(parts, part))
            return tw_fail_memory(err);
    }
    return true;
}

static void take_items(struct tw_data_request *request, struct tw_part *part)
{
    for (size_t i = 0; i < request->items.count; i++) {
        if (request->items.items[i] % part->count != part->number)
            continue;
        if (!part->entry_count++)
            part->entries = &request->own_items.items[request->own_items.count];
        request->own_items.items[request->own_items.count++] =
            request->items.items[i] / part->count;
    }
}

static bool open_baseline(struct tw_data_request *request, struct tw_error *err)
{
    const struct tw_config *config = request->output.config;

    if (!config || tw_handler_open_baseline(request->handler, config->parameters, err))
        return true;
    if (err->code == TW_ERR_NOT_FOUND) /* It has been deleted since: the request is not at fault. */
        err->code = TW_ERR_UNREADABLE;
    return false;
}

/* Leaves only the items of a fitted chart, if there are any, as that chart's own ids. */
static void take_fitted_items(struct tw_data_request *request)
{
    size_t count = 0;

    for (size_t i = 0; i < request->items.count; i++) {
        if (request->items.items[i] >= TW_FITTED_IDS)
            request->items.items[count++] = request->items.items[i] - TW_FITTED_IDS;
    }
    if (count) {
        request->items.count = count;
        request->wants_fit = true;
    }
}

static bool fit_chart(struct tw_data_request *request, struct tw_error *err)
{
    struct tw_chart_width width = { 0 };

    take_fitted_items(request);
    for (size_t i = 0; request->wants_fit && i < request->parts.count; i++) {
        if (!tw_chart_width_add(&width, &request->parts.items[i].view, err))
            return false;
    }
    struct tw_fit fit = tw_fit_chart(&width, tw_experiment_axis(request->handler->experiment));

    for (size_t i = 0; i < request->parts.count; i++) {
        struct tw_part *part = &request->parts.items[i];

        part->fit = fit;
        part->window.range.start_ns = tw_fit_to_weight(fit, part->window.range.start_ns);
        part->window.range.end_ns = tw_fit_to_weight(fit, part->window.range.end_ns);
    }
    return true;
}

bool tw_data_split(struct tw_data_request *request, struct tw_error *err)
{
    struct tw_handler_context *handler = request->handler;

    if (!tw_experiment_settle(handler->experiment, err) || !open_baseline(request, err) ||
        !tw_data_split_other(request, &request->output, &request->parts, err) ||
        (request->output.class->type == TW_OUTPUT_GANTT_CHART && !fit_chart(request, err)))
        return false;
    for (size_t i = 0; i < request->parts.count; i++)
        take_items(request, &request->parts.items[i]);
    return request->parts.count ||
           (tw_experiment_check(handler->experiment, err) && refuse_output(handler, err));
}
