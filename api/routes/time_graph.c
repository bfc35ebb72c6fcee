#include "api/routes/time_graph.h"

#include "api/filter/filtered_rows.h"

bool tw_post_states(struct tw_handler_context *handler, struct tw_error *err)
{
    struct tw_json_sink writer = tw_json_sink_of(handler->json);
    struct tw_data_request request;

    tw_json_begin_object(handler->json, NULL);
    tw_json_begin_array(handler->json, "rows");
    bool ok = tw_data_begin(&request, handler, TW_TIME_GRAPHS, err) &&
              tw_data_read_window(&request, true, err) && tw_data_read_items(&request, true, err) &&
              tw_data_split(&request, err) && tw_write_filtered_rows(&request, &writer, err);

    tw_json_sink_end_row(&writer);
    tw_json_end_array(handler->json);
    tw_json_end_object(handler->json);
    return tw_data_end(&request, ok);
}

bool tw_post_arrows(struct tw_handler_context *handler, struct tw_error *err)
{
    struct tw_json_sink writer = tw_json_sink_of(handler->json);
    struct tw_data_request request;
    bool ok = tw_data_begin(&request, handler, TW_TIME_GRAPHS, err) &&
              tw_data_read_window(&request, true, err) && tw_data_split(&request, err);

    tw_json_begin_array(handler->json, NULL);
    for (size_t i = 0; ok && i < request.parts.count; i++) {
        const struct tw_part *part = writer.part = &request.parts.items[i];

        ok = tw_output_send_arrows(&part->view, part->window, &writer.sink, err);
    }
    tw_json_end_array(handler->json);
    return tw_data_end(&request, ok);
}

static bool read_element_type(const json_t *params, struct tw_element *element,
                              struct tw_error *err)
{
    const char *type = "state";

    if (!tw_param_text(tw_param(params, "requested_element"), "elementType", &type, err))
        return false;
    if (strcasecmp(type, "annotation") == 0)
        element->type = TW_ELEMENT_MARK;
    else if (strcasecmp(type, "arrow") == 0)
        element->type = TW_ELEMENT_ARROW;
    else if (strcasecmp(type, "state") != 0)
        return tw_param_reject("elementType", "STATE, ANNOTATION or ARROW", err);
    return true;
}

bool tw_post_tooltip(struct tw_handler_context *handler, struct tw_error *err)
{
    struct tw_json_sink writer = tw_json_sink_of(handler->json);
    struct tw_element element = { TW_ELEMENT_STATE };
    struct tw_data_request request;
    bool ok = tw_data_begin(&request, handler, TW_TIME_GRAPHS, err) &&
              tw_data_read_times(&request, err) && tw_data_read_items(&request, true, err) &&
              read_element_type(handler->params, &element, err);

    request.items.count = TW_MIN(request.items.count, 1);
    ok = ok && tw_data_split(&request, err);
    tw_json_begin_object(handler->json, NULL);
    for (size_t i = 0; ok && request.output.class->tooltip && i < request.parts.count; i++) {
        const struct tw_part *part = writer.part = &request.parts.items[i];

        if (!part->entry_count)
            continue;
        struct tw_event_cursor events = tw_index_cursor(part->view.index);

        element.events = &events;
        element.entry = part->entries[0];
        element.ts_ns = part->window.range.start_ns;
        ok = request.output.class->tooltip(&part->view, element, &writer.sink, err);
        tw_event_cursor_free(&events);
    }
    tw_json_end_object(handler->json);
    return tw_data_end(&request, ok);
}

/* Styles are fixed, so that viewers can have them before the trace is indexed. */
bool tw_post_style(struct tw_handler_context *handler, struct tw_error *err)
{
    struct tw_json_sink writer = tw_json_sink_of(handler->json);
    struct tw_data_request request;
    bool ok = tw_data_begin(&request, handler, TW_ANY_TYPE, err);

    tw_json_begin_object(handler->json, NULL);
    tw_json_begin_object(handler->json, "styles");
    if (ok && request.output.class->styles)
        request.output.class->styles(&writer.sink);
    if (ok && request.output.config && request.output.config->type->styles)
        request.output.config->type->styles(request.output.config, &writer.sink);
    tw_json_end_object(handler->json);
    tw_json_end_object(handler->json);
    return tw_data_end(&request, ok);
}
