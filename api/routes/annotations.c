#include "api/routes/annotations.h"

#include "analyses/workspace/marker_sets.h"
#include "api/response/sink.h"

/* Where some of a category's marks come from: an output's class, another trace, or the marker set.
 */
struct source {
    const char *category;
    const struct tw_output_class *owner;
    struct tw_mark_class marks;
    size_t marker;
    const struct tw_trace *other;
};

struct annotations {
    struct tw_data_request request;
    struct tw_json_sink writer;
    tw_configs sets;
    const struct tw_config *set; /* The one asked for, or NULL. */
    TW_ARRAY(struct source) sources;
};

/* Those of the server, and then those of the experiment. */
static bool list_sets(struct tw_handler_context *handler, tw_configs *sets, struct tw_error *err)
{
    return tw_workspace_list_shared_configs(handler->api->workspace, &tw_marker_set_type, sets,
                                            err) &&
           tw_experiment_list_configs(handler->experiment, &tw_marker_set_type, sets, err);
}

bool tw_get_marker_sets(struct tw_handler_context *handler, struct tw_error *err)
{
    tw_configs sets = { 0 };
    bool ok = tw_handler_open_experiment(handler, err) && list_sets(handler, &sets, err);

    tw_json_begin_array(handler->json, NULL);
    for (size_t i = 0; i < sets.count; i++) {
        tw_json_begin_object(handler->json, NULL);
        tw_json_text(handler->json, "id", sets.items[i]->id.text);
        tw_json_text(handler->json, "name", sets.items[i]->name);
        tw_json_end_object(handler->json);
    }
    tw_json_end_array(handler->json);
    tw_configs_free(&sets);
    return ok;
}

static bool add_marks_of(struct annotations *annotations, const struct tw_output_class *class,
                         bool everywhere)
{
    for (const struct tw_mark_class *marks = class->annotations; marks && marks->category;
         marks++) {
        if ((marks->everywhere != NULL) == everywhere &&
            !tw_array_push(&annotations->sources,
                           (struct source){ marks->category, class, *marks }))
            return false;
    }
    return true;
}

static bool fails_to_add_shared_marks(void *annotations, const struct tw_output_class *class)
{
    return !add_marks_of(annotations, class, true);
}

static bool add_foreign_marks(struct annotations *annotations,
                              const struct tw_foreign_marks_class *foreign_marks)
{
    const struct tw_experiment *experiment = annotations->request.handler->experiment;

    for (size_t i = 0; foreign_marks && i < experiment->trace_count; i++) {
        const struct tw_trace *trace = &experiment->traces[i];

        if (foreign_marks->admits(trace) &&
            !tw_array_push(&annotations->sources, (struct source){ trace->name, .other = trace }))
            return false;
    }
    return true;
}

/* An unknown set is none: viewers send "-1" for that, and remember sets that have been deleted. */
static bool add_markers(struct annotations *annotations, const char *set_id, struct tw_error *err)
{
    const char *category;

    if (!list_sets(annotations->request.handler, &annotations->sets, err))
        return false;
    for (size_t i = 0; i < annotations->sets.count; i++) {
        if (strcmp(annotations->sets.items[i]->id.text, set_id) == 0)
            annotations->set = annotations->sets.items[i];
    }
    for (size_t i = 0; annotations->set && (category = tw_marker_category(annotations->set, i));
         i++) {
        if (!tw_array_push(&annotations->sources, (struct source){ category, .marker = i }))
            return tw_fail_memory(err);
    }
    return true;
}

static bool begin(struct annotations *annotations, struct tw_handler_context *handler,
                  const char *set_id, struct tw_error *err)
{
    *annotations = (struct annotations){ .writer = tw_json_sink_of(handler->json) };
    if (!tw_data_begin(&annotations->request, handler, TW_ANY_TYPE, err))
        return false;
    const struct tw_output_class *class = annotations->request.output.class;
    bool is_over_time = class->type == TW_OUTPUT_TIME_GRAPH;

    if (!add_marks_of(annotations, class, false) ||
        !add_foreign_marks(annotations, tw_output_foreign_marks(class)) ||
        (is_over_time && tw_output_class_search(fails_to_add_shared_marks, annotations)))
        return tw_fail_memory(err);
    return !is_over_time || !set_id || add_markers(annotations, set_id, err);
}

static bool end(struct annotations *annotations, bool ok)
{
    tw_configs_free(&annotations->sets);
    free(annotations->sources.items);
    return tw_data_end(&annotations->request, ok);
}

static bool opens_category(const struct annotations *annotations, size_t place)
{
    const struct source *sources = annotations->sources.items;

    for (size_t i = 0; i < place; i++) {
        if (strcmp(sources[i].category, sources[place].category) == 0)
            return false;
    }
    return true;
}

bool tw_get_annotation_categories(struct tw_handler_context *handler, struct tw_error *err)
{
    struct annotations annotations;
    char set_id[TW_MAX_CAPTURE_BYTES];
    bool has_set = tw_handler_argument(handler, "markerSetId", set_id, sizeof set_id);
    bool ok = begin(&annotations, handler, has_set ? set_id : NULL, err);

    tw_json_begin_object(handler->json, NULL);
    tw_json_begin_array(handler->json, "annotationCategories");
    for (size_t i = 0; i < annotations.sources.count; i++) {
        if (opens_category(&annotations, i))
            tw_json_text(handler->json, NULL, annotations.sources.items[i].category);
    }
    tw_json_end_array(handler->json);
    tw_json_end_object(handler->json);
    return end(&annotations, ok);
}

static bool write_marks(struct annotations *annotations, const struct tw_mark_class *marks,
                        const tw_parts *parts, struct tw_error *err)
{
    struct tw_json_sink *writer = &annotations->writer;

    writer->mark_style = marks->everywhere;
    for (size_t i = 0; i < parts->count; i++) {
        const struct tw_part *part = writer->part = &parts->items[i];

        if (!marks->send(&part->view, part->entries, part->entry_count, part->window, &writer->sink,
                         err))
            return false;
    }
    return true;
}

static bool write_foreign(struct annotations *annotations, const struct tw_trace *other,
                          struct tw_error *err)
{
    const struct tw_data_request *request = &annotations->request;
    const struct tw_foreign_marks_class *foreign_marks =
        tw_output_foreign_marks(request->output.class);
    struct tw_json_sink *writer = &annotations->writer;

    writer->mark_style = &foreign_marks->style;
    for (size_t i = 0; i < request->parts.count; i++) {
        const struct tw_part *part = writer->part = &request->parts.items[i];

        if (!foreign_marks->send(&part->view, other, part->entries, part->entry_count, part->window,
                                 &writer->sink, err))
            return false;
    }
    return true;
}

static void write_marker(void *json, struct tw_range times, struct tw_str label,
                         const struct tw_style *style)
{
    static const struct tw_part unshifted = { .count = 1 };
    struct tw_json_sink writer = tw_json_sink_of(json);

    writer.part = &unshifted;
    writer.mark_style = style;
    writer.sink.mark(&writer.sink, TW_NO_ENTRY, times, &(struct tw_look){ .label = label });
}

static bool write_source(struct annotations *annotations, const struct source *source,
                         struct tw_error *err)
{
    const struct tw_data_request *request = &annotations->request;
    tw_parts parts = { 0 };

    if (source->other)
        return write_foreign(annotations, source->other, err);
    if (!source->owner) {
        tw_marker_send(annotations->set, source->marker,
                       tw_experiment_span(request->handler->experiment), request->window,
                       write_marker, request->handler->json);
        return true;
    }
    if (!source->marks.everywhere)
        return write_marks(annotations, &source->marks, &request->parts, err);
    bool ok = tw_data_split_other(request, &(struct tw_output){ source->owner }, &parts, err) &&
              write_marks(annotations, &source->marks, &parts, err);

    free(parts.items);
    return ok;
}

static bool write_category(struct annotations *annotations, const char *category,
                           struct tw_error *err)
{
    struct tw_json *json = annotations->writer.json;
    bool ok = true;

    tw_json_foreign_key(json, tw_str_of(category));
    tw_json_begin_array(json, NULL);
    for (size_t i = 0; ok && i < annotations->sources.count; i++) {
        if (strcmp(annotations->sources.items[i].category, category) == 0)
            ok = write_source(annotations, &annotations->sources.items[i], err);
    }
    tw_json_end_array(json);
    return ok;
}

/* No list of categories means all of them. */
static bool is_wanted(const json_t *wanted, const char *category)
{
    for (size_t i = 0; i < json_array_size(wanted); i++) {
        const char *name = json_string_value(json_array_get(wanted, i));

        if (name && strcmp(name, category) == 0)
            return true;
    }
    return !wanted;
}

bool tw_post_annotations(struct tw_handler_context *handler, struct tw_error *err)
{
    const json_t *wanted = tw_param(handler->params, "requested_marker_categories");
    const char *set_id = json_string_value(tw_param(handler->params, "requested_marker_set"));
    struct annotations annotations;
    struct tw_data_request *request = &annotations.request;
    bool ok = begin(&annotations, handler, set_id, err) &&
              tw_data_read_window(request, true, err) && tw_data_read_items(request, false, err) &&
              (!wanted || json_is_array(wanted) ||
               tw_param_reject("requested_marker_categories", "a list of strings", err)) &&
              tw_data_split(request, err);

    tw_json_begin_object(handler->json, NULL);
    tw_json_begin_object(handler->json, "annotations");
    for (size_t i = 0; ok && i < annotations.sources.count; i++) {
        const char *category = annotations.sources.items[i].category;

        if (opens_category(&annotations, i) && is_wanted(wanted, category))
            ok = write_category(&annotations, category, err);
    }
    tw_json_end_object(handler->json);
    tw_json_end_object(handler->json);
    return end(&annotations, ok);
}
