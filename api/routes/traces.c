#include "api/routes/traces.h"

#include "analyses/workspace/alignment.h"
#include "api/request/labels.h"
#include "base/os/files.h"
#include "base/text/units.h"

void tw_write_extent(struct tw_json *json, const char *name, const struct tw_uuid *uuid,
                     struct tw_extent extent)
{
    static const char *const statuses[] = {
        [TW_CLOSED] = "CLOSED", [TW_RUNNING] = "RUNNING", [TW_COMPLETED] = "COMPLETED"
    };

    tw_json_text(json, "name", name);
    tw_json_text(json, "UUID", uuid->text);
    tw_json_int(json, "nbEvents", (int64_t)extent.events);
    tw_json_int(json, "start", extent.span.start_ns);
    tw_json_int(json, "end", extent.span.end_ns);
    tw_json_text(json, "indexingStatus", statuses[extent.status]);
}

static void write_notes(struct tw_json *json, const struct tw_trace *trace)
{
    struct tw_notes notes = { 0 };
    struct tw_buffer text = { 0 };

    tw_trace_notes(trace, &notes);
    for (size_t i = 0; i < notes.properties.count; i++) {
        tw_json_foreign_key(json, tw_str_of(notes.properties.items[i].key));
        tw_json_text(json, NULL, notes.properties.items[i].value);
    }
    for (size_t i = 0; i < notes.warnings.count; i++) {
        text.size = 0;
        tw_buffer_printf(&text, "warning.%s", notes.warnings.items[i].kind);
        tw_json_foreign_key(json, tw_buffer_str(&text));
        text.size = 0;
        tw_warning_describe(&notes.warnings.items[i], &text);
        tw_json_str(json, NULL, tw_buffer_str(&text));
    }
    json->out.failed |= text.failed || notes.failed;
    tw_buffer_free(&text);
    tw_notes_free(&notes);
}

static struct tw_extent write_properties(struct tw_json *json, const struct tw_trace *trace)
{
    struct tw_index_status status = tw_index_status(trace->index);
    struct tw_extent extent = { status.state == TW_INDEX_RUNNING ? TW_RUNNING : TW_COMPLETED,
                                status.events,
                                { 0, 0 } };
    char progress[16];

    if (status.state == TW_INDEX_RUNNING) {
        snprintf(progress, sizeof progress, "%u%%", status.percent);
        tw_json_text(json, "progress", progress);
    } else if (status.state == TW_INDEX_FAILED) {
        tw_json_text(json, "error", status.failure);
    } else {
        if (!tw_trace_await_alignment(trace))
            extent.status = TW_RUNNING; /* It may yet move. */
        extent.span = tw_trace_span(trace);
        write_notes(json, trace);
    }
    int64_t offset_ns = tw_trace_time_offset_ns(trace);

    if (offset_ns)
        tw_json_text(json, "time_offset", tw_label_integer(offset_ns).text);
    return extent;
}

struct tw_extent tw_write_trace(struct tw_json *json, const char *key, const struct tw_trace *trace)
{
    struct tw_extent extent = { 0 };

    tw_json_begin_object(json, key);
    tw_json_text(json, "path", trace->path);
    tw_json_begin_object(json, "properties");
    if (trace->index)
        extent = write_properties(json, trace);
    tw_json_end_object(json);
    tw_write_extent(json, trace->name, &trace->uuid, extent);
    tw_json_end_object(json);
    return extent;
}

void tw_write_closed_trace(struct tw_json *json, const char *key, const struct tw_trace_row *trace)
{
    tw_write_trace(json, key, &(struct tw_trace){ trace->uuid, trace->name, trace->path });
}

bool tw_get_traces(struct tw_handler_context *handler, struct tw_error *err)
{
    tw_trace_rows traces = { 0 };
    bool ok = tw_workspace_list_traces(handler->api->workspace, &traces, err);

    tw_json_begin_array(handler->json, NULL);
    for (size_t i = 0; i < traces.count; i++)
        tw_write_closed_trace(handler->json, NULL, &traces.items[i]);
    tw_json_end_array(handler->json);
    tw_trace_rows_free(&traces);
    return ok;
}

/* The protocol's "uri" is a plain path, but its name invites real ones. */
bool tw_read_uri(const char *key, const char *uri, struct tw_path *path, struct tw_error *err)
{
    if (strncmp(uri, "file:///", strlen("file:///")) != 0)
        return tw_path_format(path, err, "%s", uri);
    return tw_percent_decode(tw_str_of(uri + strlen("file://")), path->text, sizeof path->text) ||
           tw_param_reject(key, "a path or a well-formed file URI", err);
}

bool tw_post_trace(struct tw_handler_context *handler, struct tw_error *err)
{
    struct tw_workspace *workspace = handler->api->workspace;
    struct tw_owner owner = tw_request_owner(handler->request);
    struct tw_label_params labels = { 0 };
    const char *uri = "";
    const char *name = "";
    struct tw_path path;
    bool ok =
        tw_param_require(handler->params, "uri", err) &&
        tw_param_text(handler->params, "uri", &uri, err) &&
        tw_param_text(handler->params, "name", &name, err) && tw_read_uri("uri", uri, &path, err) &&
        tw_label_params_read(&labels, handler->params, false, err) &&
        tw_workspace_add_trace(workspace,
                               &(struct tw_new_trace){ path.text, *name ? name : NULL, owner.name },
                               &handler->trace, err) &&
        tw_workspace_label(workspace, TW_TRACE_ENTRY, &handler->trace.uuid, &labels.labels, err);

    if (ok)
        tw_write_closed_trace(handler->json, NULL, &handler->trace);
    tw_label_params_free(&labels);
    return ok;
}

bool tw_get_trace(struct tw_handler_context *handler, struct tw_error *err)
{
    if (!tw_workspace_get_trace(handler->api->workspace, handler->request->captures[0],
                                &handler->trace, err))
        return false;
    tw_write_closed_trace(handler->json, NULL, &handler->trace);
    return true;
}

bool tw_delete_trace(struct tw_handler_context *handler, struct tw_error *err)
{
    if (!tw_workspace_remove_trace(handler->api->workspace, handler->request->captures[0],
                                   &handler->trace, err))
        return false;
    tw_write_closed_trace(handler->json, NULL, &handler->trace);
    return true;
}
