#include "api/routes/uploads.h"

#include "analyses/workspace/intake.h"
#include "api/request/arguments.h"
#include "api/request/labels.h"
#include "api/routes/experiments.h"
#include "api/routes/traces.h"

enum { TOO_LARGE = 413 };

static void write_upload(void *json, const char *name, const struct tw_receipt *receipt)
{
    tw_json_begin_object(json, NULL);
    tw_json_text(json, "name", name);
    tw_json_text(json, "path", receipt->trace.text);
    tw_json_int(json, "size", receipt->bytes);
    tw_json_text(json, "sha256", receipt->sha256.hex);
    tw_json_end_object(json);
}

bool tw_get_uploads(struct tw_handler_context *handler, struct tw_error *err)
{
    tw_json_begin_array(handler->json, NULL);
    bool ok = tw_uploads_each(handler->api->uploads, write_upload, handler->json, err);

    tw_json_end_array(handler->json);
    return ok;
}

bool tw_delete_upload(struct tw_handler_context *handler, struct tw_error *err)
{
    const char *name = handler->request->captures[0];
    struct tw_receipt receipt;

    if (!tw_uploads_remove(handler->api->uploads, name, &receipt, err))
        return false;
    write_upload(handler->json, name, &receipt);
    return true;
}

struct terms {
    struct tw_arguments arguments;
    struct tw_upload_terms upload;
    struct tw_labels labels;
};

static bool read_terms(struct terms *terms, struct tw_error *err)
{
    const char *if_taken = NULL;

    return tw_argument_text(&terms->arguments, "if_taken", &if_taken, err) &&
           tw_read_if_taken(if_taken, &terms->upload.renames, err) &&
           tw_argument_bool(&terms->arguments, "open", &terms->upload.is_for_experiment, err) &&
           tw_argument_bool(&terms->arguments, "all", &terms->upload.takes_several, err) &&
           tw_argument_text(&terms->arguments, "tag", &terms->labels.added_tags, err) &&
           tw_argument_text(&terms->arguments, "note", &terms->labels.note, err) &&
           tw_labels_check(&terms->labels, err);
}

static bool answer_with_trace(struct tw_handler_context *handler, const struct terms *terms,
                              const struct tw_trace_row *trace, struct tw_error *err)
{
    tw_write_closed_trace(handler->json, NULL, trace);
    return tw_workspace_label(handler->api->workspace, TW_TRACE_ENTRY, &trace->uuid, &terms->labels,
                              err);
}

static bool answer_with_traces(struct tw_handler_context *handler, const struct terms *terms,
                               const tw_trace_rows *traces, struct tw_error *err)
{
    bool ok = true;

    if (!terms->upload.takes_several)
        return answer_with_trace(handler, terms, traces->items, err);
    tw_json_begin_array(handler->json, NULL);
    for (size_t i = 0; ok && i < traces->count; i++)
        ok = answer_with_trace(handler, terms, &traces->items[i], err);
    tw_json_end_array(handler->json);
    return ok;
}

/* The body is stored by now, so an experiment of the same name must not make the request fail. */
static bool answer_with_experiment(struct tw_handler_context *handler, const struct terms *terms,
                                   const tw_trace_rows *traces, struct tw_error *err)
{
    struct tw_new_experiment wanted = { tw_upload_name(handler->request->upload),
                                        terms->upload.owner, .renames = true };
    bool ok =
        (traces->count > 1 || tw_workspace_label(handler->api->workspace, TW_TRACE_ENTRY,
                                                 &traces->items[0].uuid, &terms->labels, err)) &&
        tw_list_uuids(traces, &wanted.traces, err) &&
        tw_open_new_experiment(handler, &wanted,
                               traces->count > 1 ? &terms->labels : &(struct tw_labels){ 0 }, err);

    free(wanted.traces.items);
    return ok;
}

bool tw_put_upload(struct tw_handler_context *handler, struct tw_error *err)
{
    struct tw_owner owner = tw_request_owner(handler->request);
    struct terms terms = { { handler->request }, { owner.name } };
    tw_trace_rows traces = { 0 };
    bool ok =
        read_terms(&terms, err) &&
        tw_upload_finish(handler->request->upload, &terms.upload, &traces, err) &&
        (terms.upload.is_for_experiment ? answer_with_experiment(handler, &terms, &traces, err)
                                        : answer_with_traces(handler, &terms, &traces, err));

    if (!ok && err->code == TW_ERR_LIMIT)
        handler->status = TOO_LARGE;
    tw_trace_rows_free(&traces);
    tw_arguments_free(&terms.arguments);
    return ok;
}

static bool refuse(struct tw_response *response, const struct tw_error *err)
{
    tw_response_fail(response, err);
    if (err->code == TW_ERR_LIMIT)
        response->status = TOO_LARGE;
    return false;
}

bool tw_api_begin_upload(const struct tw_api *api, struct tw_request *request,
                         uint64_t announced_bytes, struct tw_response *response)
{
    struct terms terms = { { request } };
    struct tw_error err;

    /* Wrong arguments are refused before the body is sent. */
    if (read_terms(&terms, &err))
        request->upload =
            tw_upload_begin(api->uploads, request->captures[0], announced_bytes, &err);
    tw_arguments_free(&terms.arguments);
    return request->upload || refuse(response, &err);
}

bool tw_api_continue_upload(const struct tw_request *request, struct tw_str piece,
                            struct tw_response *response)
{
    struct tw_error err;

    return tw_upload_write(request->upload, piece, &err) || refuse(response, &err);
}
