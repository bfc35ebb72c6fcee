#include "api/time_graph.h"

#include "api/sink.h"

enum { DEFAULT_SAMPLES = 1000, MAX_SAMPLES = 65536 };

struct query {
    struct tw_call *call;
    const struct tw_output_class *output;
    struct tw_json_sink writer;
    struct tw_window window;
    tw_integers items;
    TW_ARRAY(uint32_t) own_items; /* Those of the trace in hand. */
    struct tw_element element;
};

static bool begin(struct query *query, struct tw_call *call, struct tw_error *err)
{
    *query = (struct query){ .call = call,
                             .output = tw_call_output_class(call, err),
                             .writer = tw_json_sink_of(call->json) };
    return query->output;
}

static bool end(struct query *query, bool ok)
{
    free(query->items.items);
    free(query->own_items.items);
    return ok;
}

static bool for_each_trace(struct query *query,
                           bool (*visit)(void *, const struct tw_part *, struct tw_error *),
                           struct tw_error *err)
{
    return tw_call_each_part(query->call, query->output, visit, query, err);
}

static int by_value(const void *left, const void *right)
{
    return TW_COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

/* Older clients send the instants themselves. */
static bool read_instants(const json_t *params, struct tw_window *window, struct tw_error *err)
{
    tw_integers times = { 0 };
    bool ok = tw_param_integers(params, "requested_times", &times, err) &&
              (times.count || tw_param_require(params, "requested_timerange", err));

    tw_array_sort(&times, by_value);
    if (ok && times.count)
        *window = (struct tw_window){ { tw_time_clamp(times.items[0]),
                                        tw_time_clamp(*tw_array_last(&times)) },
                                      (uint32_t)TW_MIN(times.count, MAX_SAMPLES) };
    free(times.items);
    return ok;
}

static bool read_window(struct query *query, struct tw_error *err)
{
    const json_t *params = query->call->params;
    const json_t *range = tw_param(params, "requested_timerange");
    int64_t samples = 0;

    if (!range)
        return read_instants(params, &query->window, err);
    if (!tw_param_range(params, "requested_timerange", &query->window.range, err) ||
        !tw_param_integer(range, "nbTimes", &samples, err))
        return false;
    query->window.samples = samples > 0 ? (uint32_t)TW_MIN(samples, MAX_SAMPLES) : DEFAULT_SAMPLES;
    return samples >= 0 || tw_param_reject("nbTimes", "0 or more", err);
}

static bool read_items(struct query *query, struct tw_error *err)
{
    if (!tw_param_integers(query->call->params, "requested_items", &query->items, err))
        return false;
    tw_array_sort(&query->items, by_value);
    return tw_array_reserve(&query->own_items, query->items.count) || tw_fail_memory(err);
}

/* Each id counts once, so an answer is never larger than the trace. */
static struct query *enter_trace(void *context, const struct tw_part *part)
{
    struct query *query = context;

    query->writer.part = part;
    query->own_items.count = 0;
    for (size_t i = 0; i < query->items.count; i++) {
        uint32_t entry;

        if ((i == 0 || query->items.items[i] != query->items.items[i - 1]) &&
            tw_part_own_id(part, query->items.items[i], &entry))
            query->own_items.items[query->own_items.count++] = entry;
    }
    return query;
}

static bool add_entries(void *context, const struct tw_part *part, struct tw_error *err)
{
    struct query *query = enter_trace(context, part);

    return query->output->tree(&part->view, &query->writer.sink, err);
}

bool tw_post_tree(struct tw_call *call, struct tw_error *err)
{
    struct tw_json *json = call->json;
    struct query query;

    if (!begin(&query, call, err) ||
        !tw_param_range(call->params, "requested_timerange", &query.window.range, err))
        return false;
    tw_json_begin_object(json, NULL);
    tw_json_begin_array(json, "headers");
    for (const char *const *header = query.output->headers; header && *header;
         header++, query.writer.label_count++) {
        tw_json_begin_object(json, NULL);
        tw_json_text(json, "name", *header);
        tw_json_text(json, "tooltip", "");
        tw_json_end_object(json);
    }
    for (const struct tw_column *column = query.output->columns; column && column->name;
         column++, query.writer.label_count++) {
        tw_json_begin_object(json, NULL);
        tw_json_text(json, "name", column->name);
        tw_json_text(json, "tooltip", "");
        tw_json_end_object(json);
    }
    tw_json_end_array(json);
    tw_json_int(json, "autoExpandLevel",
                query.output->auto_expand_level ? query.output->auto_expand_level : -1);
    tw_json_begin_array(json, "entries");
    bool ok = for_each_trace(&query, add_entries, err);

    tw_json_end_array(json);
    tw_json_end_object(json);
    return end(&query, ok);
}

static bool add_rows(void *context, const struct tw_part *part, struct tw_error *err)
{
    struct query *query = enter_trace(context, part);

    return query->output->rows(&part->view, query->own_items.items, query->own_items.count,
                               query->window, &query->writer.sink, err);
}

bool tw_post_states(struct tw_call *call, struct tw_error *err)
{
    struct query query;

    tw_json_begin_object(call->json, NULL);
    tw_json_begin_array(call->json, "rows");
    bool ok = begin(&query, call, err) && read_window(&query, err) &&
              tw_param_require(call->params, "requested_items", err) && read_items(&query, err) &&
              for_each_trace(&query, add_rows, err);

    tw_json_sink_end_row(&query.writer);
    tw_json_end_array(call->json);
    tw_json_end_object(call->json);
    return end(&query, ok);
}

static bool add_arrows(void *context, const struct tw_part *part, struct tw_error *err)
{
    struct query *query = enter_trace(context, part);

    return !query->output->arrows ||
           query->output->arrows(&part->view, query->window, &query->writer.sink, err);
}

bool tw_post_arrows(struct tw_call *call, struct tw_error *err)
{
    struct query query;

    tw_json_begin_array(call->json, NULL);
    bool ok = begin(&query, call, err) && read_window(&query, err) &&
              for_each_trace(&query, add_arrows, err);

    tw_json_end_array(call->json);
    return end(&query, ok);
}

static bool add_tooltip(void *context, const struct tw_part *part, struct tw_error *err)
{
    struct query *query = enter_trace(context, part);

    if (!query->output->tooltip || !query->own_items.count)
        return true;
    query->element.entry = query->own_items.items[0];
    return query->output->tooltip(&part->view, query->element, &query->writer.sink, err);
}

static bool read_element(struct query *query, struct tw_error *err)
{
    const json_t *params = query->call->params;
    const char *type = "state";

    if (!tw_param_require(params, "requested_times", err) ||
        !read_instants(params, &query->window, err) ||
        !tw_param_require(params, "requested_items", err) || !read_items(query, err) ||
        !tw_param_text(tw_param(params, "requested_element"), "elementType", &type, err))
        return false;
    query->items.count = TW_MIN(query->items.count, 1);
    query->element.ts_ns = query->window.range.start_ns;
    if (strcasecmp(type, "annotation") == 0)
        query->element.type = TW_ELEMENT_MARK;
    else if (strcasecmp(type, "arrow") == 0)
        query->element.type = TW_ELEMENT_ARROW;
    else if (strcasecmp(type, "state") != 0)
        return tw_param_reject("elementType", "STATE, ANNOTATION or ARROW", err);
    return true;
}

bool tw_post_tooltip(struct tw_call *call, struct tw_error *err)
{
    struct query query;

    tw_json_begin_object(call->json, NULL);
    bool ok = begin(&query, call, err) && read_element(&query, err) &&
              for_each_trace(&query, add_tooltip, err);

    tw_json_end_object(call->json);
    return end(&query, ok);
}

/* Styles are fixed, so that viewers can have them before the trace is indexed. */
bool tw_post_style(struct tw_call *call, struct tw_error *err)
{
    struct query query;

    if (!begin(&query, call, err))
        return false;
    tw_json_begin_object(call->json, NULL);
    tw_json_begin_object(call->json, "styles");
    query.output->styles(&query.writer.sink);
    tw_json_end_object(call->json);
    tw_json_end_object(call->json);
    return true;
}

bool tw_get_annotation_categories(struct tw_call *call, struct tw_error *err)
{
    const struct tw_output_class *output = tw_call_output_class(call, err);

    tw_json_begin_object(call->json, NULL);
    tw_json_begin_array(call->json, "annotationCategories");
    if (output && output->marks)
        tw_json_text(call->json, NULL, output->mark_category);
    tw_json_end_array(call->json);
    tw_json_end_object(call->json);
    return output;
}

static bool add_marks(void *context, const struct tw_part *part, struct tw_error *err)
{
    struct query *query = enter_trace(context, part);

    return query->output->marks(&part->view, query->own_items.items, query->own_items.count,
                                query->window, &query->writer.sink, err);
}

/* No list of categories means all of them. */
static bool wants_category(const json_t *params, const char *category)
{
    const json_t *wanted = tw_param(params, "requested_marker_categories");

    for (size_t i = 0; i < json_array_size(wanted); i++) {
        const char *name = json_string_value(json_array_get(wanted, i));

        if (name && strcmp(name, category) == 0)
            return true;
    }
    return !wanted;
}

bool tw_post_annotations(struct tw_call *call, struct tw_error *err)
{
    struct query query;
    bool ok = begin(&query, call, err) && read_window(&query, err) && read_items(&query, err);

    tw_json_begin_object(call->json, NULL);
    tw_json_begin_object(call->json, "annotations");
    if (ok && query.output->marks && wants_category(call->params, query.output->mark_category)) {
        tw_json_begin_array(call->json, query.output->mark_category);
        ok = for_each_trace(&query, add_marks, err);
        tw_json_end_array(call->json);
    }
    tw_json_end_object(call->json);
    tw_json_end_object(call->json);
    return end(&query, ok);
}
