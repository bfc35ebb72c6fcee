/* Runs a route's handler, and turns its outcome into a status, an envelope or an error. */
#include <unistd.h>

#include "analyses/workspace/upkeep.h"
#include "api/request/cancel_token.h"
#include "api/request/handler_context.h"
#include "api/response/gzip.h"
#include "api/response/large_answer.h"
#include "api/routes/experiments.h"
#include "api/routes/traces.h"
#include "base/os/files.h"

struct spill {
    struct tw_response *response;
    const char *folder;
    struct tw_error *err;
};

void tw_response_free(struct tw_response *response)
{
    tw_answer_release *release = tw_answer_release_of(&response->json.out);

    release(response->json.out.data);
    tw_close(response->file);
    *response = TW_EMPTY_RESPONSE;
}

static void begin_error(struct tw_response *response, unsigned status, const char *title)
{
    tw_response_free(response);
    response->status = status;
    tw_json_begin_object(&response->json, NULL);
    tw_json_text(&response->json, "title", title);
}

void tw_response_refuse(struct tw_response *response, unsigned status, const char *title)
{
    begin_error(response, status, title);
    tw_json_end_object(&response->json);
}

static void drain_to_file(void *context, struct tw_buffer *out)
{
    struct spill *spill = context;
    struct tw_response *response = spill->response;

    response->file_bytes += out->size;
    if (!spill->err->code && response->file_bytes > TW_RESPONSE_MAX_BYTES)
        tw_error_set(spill->err, TW_ERR_LIMIT,
                     "the answer would be larger than %zu MiB; ask for less",
                     TW_RESPONSE_MAX_BYTES >> 20);
    if (!spill->err->code && response->file < 0)
        response->file = tw_open_scratch(spill->folder, spill->err);
    if (!spill->err->code && !tw_write_all(response->file, tw_buffer_str(out)))
        tw_error_set_errno(spill->err, TW_ERR_IO, "cannot write a large answer to '%s'",
                           spill->folder);
    out->size = 0;
}

/* An answer of this size usually goes on for megabytes. */
static void enlarge(void *context, struct tw_buffer *out)
{
    struct tw_json *json = &((struct spill *)context)->response->json;

    tw_large_answer_begin(out);
    json->drain = drain_to_file;
    json->drain_bytes = TW_RESPONSE_MEMORY_BYTES;
    if (out->size > json->drain_bytes)
        drain_to_file(context, out);
}

static void end_envelope(struct tw_json *json, const char *status, const char *message)
{
    tw_json_text(json, "status", status);
    tw_json_text(json, "statusMessage", message);
    tw_json_end_object(json);
}

static bool run_handler(struct tw_handler_context *handler, struct tw_response *response,
                        struct tw_error *err)
{
    const struct tw_route *route = handler->request->route;
    struct spill spill = { response, handler->api->scratch_folder, &handler->overflow };
    struct tw_json *json = &response->json;

    *json = (struct tw_json){ .drain = enlarge,
                              .drain_context = &spill,
                              .drain_bytes = TW_HUGE_PAGE_BYTES / 2 };
    if (route->empty_model) {
        tw_json_begin_object(json, NULL);
        tw_json_key(json, "model");
    }
    uint64_t failures = tw_buffer_failures();
    bool ok =
        route->handle(handler, err) && (tw_buffer_failures() == failures || tw_fail_memory(err));

    if (route->empty_model)
        end_envelope(json, "COMPLETED", handler->notice ? handler->notice : "Completed");
    if (response->file >= 0)
        drain_to_file(&spill, &json->out);
    json->drain = NULL;
    json->drain_context = NULL;
    return ok && tw_handler_has_room(handler, err);
}

static bool parse_body(struct tw_str body, json_t **root, struct tw_handler_context *handler,
                       struct tw_error *err)
{
    const char *method = handler->request->route->method;
    json_error_t problem;

    /* Some clients send a body with a DELETE, and none with a POST that needs nothing. */
    if ((strcmp(method, "GET") == 0 || strcmp(method, "DELETE") == 0) || !tw_str_trim(body).size)
        return true;
    *root = tw_params_parse(body, &problem);
    if (!*root)
        return tw_fail(err, TW_ERR_INVALID, "The request's body is not valid JSON: %s, at byte %d",
                       problem.text, problem.position);
    handler->body = *root;
    handler->params = tw_param(*root, "parameters");
    if (!json_is_object(*root) || (handler->params && !json_is_object(handler->params)))
        return tw_fail(err, TW_ERR_INVALID,
                       "The request's body must be of the form {\"parameters\": {...}}");
    return true;
}

/* Never above 501: viewers take that to mean that the server is offline. */
static unsigned status_of(enum tw_errc code)
{
    switch (code) {
    case TW_ERR_INVALID:
        return 400;
    case TW_ERR_FORBIDDEN:
        return 403;
    case TW_ERR_NOT_FOUND:
        return 404;
    case TW_ERR_UNREADABLE:
    case TW_ERR_LIMIT:
        return 406;
    case TW_ERR_CONFLICT:
        return 409;
    case TW_ERR_BUSY:
        return 429;
    case TW_ERR_UNSUPPORTED:
        return 501;
    default:
        return 500;
    }
}

void tw_response_fail(struct tw_response *response, const struct tw_error *err)
{
    tw_response_refuse(response, status_of(err->code), err->message);
}

static void report_failure(const struct tw_handler_context *handler, const struct tw_error *err,
                           struct tw_response *response)
{
    const char *empty_model = handler->request->route->empty_model;
    struct tw_json *json = &response->json;
    bool request_is_wrong =
        handler->status || err->code == TW_ERR_INVALID || err->code == TW_ERR_NOT_FOUND;

    if (empty_model && !request_is_wrong && err->code != TW_ERR_BUSY) {
        tw_response_free(response);
        response->status = 200;
        tw_json_begin_object(json, NULL);
        tw_json_raw(json, "model", tw_str_of(empty_model));
        end_envelope(json,
                     err->code == TW_ERR_PENDING     ? "RUNNING"
                     : err->code == TW_ERR_CANCELLED ? "CANCELLED"
                                                     : "FAILED",
                     err->message);
        return;
    }
    begin_error(response, handler->status ? handler->status : status_of(err->code), err->message);
    if (err->code == TW_ERR_CONFLICT && handler->experiment)
        tw_write_experiment(json, "experiment", handler->experiment);
    else if (err->code == TW_ERR_CONFLICT && handler->trace.name)
        tw_write_closed_trace(json, "trace", &handler->trace);
    tw_json_end_object(json);
}

static void take_file(const struct tw_handler_context *handler, struct tw_response *response)
{
    response->file = handler->file;
    response->file_bytes = (uint64_t)lseek(handler->file, 0, SEEK_END);
    response->content_type = handler->content_type;
}

bool tw_api_answer(const struct tw_api *api, const struct tw_request *request, struct tw_str body,
                   struct tw_response *response)
{
    struct tw_handler_context handler = {
        .api = api, .request = request, .json = &response->json, .file = -1
    };
    struct tw_error err = { 0 };
    json_t *root = NULL;
    bool ok = parse_body(body, &root, &handler, &err) && run_handler(&handler, response, &err);

    bool was_cancelled = !ok && err.code == TW_ERR_CANCELLED;

    if (request->cancel_token)
        tw_cancel_token_detach(request->cancel_token, ok ? NULL : &err);
    /* The transport has ended it for now, to run it again later. */
    handler.must_wait |= was_cancelled && err.code == TW_ERR_PENDING;
    if (!ok) {
        tw_workspace_repair(api->workspace, handler.experiment, &err);
        tw_workspace_repair(api->workspace, handler.baseline, &err);
    }
    bool must_wait =
        !ok && err.code == TW_ERR_PENDING && (!request->route->is_polled || handler.must_wait);

    if (ok && handler.file >= 0)
        take_file(&handler, response);
    else
        tw_close(handler.file);
    if (ok)
        response->status = handler.status ? handler.status : 200;
    else if (must_wait)
        tw_response_free(response);
    else
        report_failure(&handler, &err, response);
    if (request->wants_gzip)
        tw_response_gzip(response, api->scratch_folder);
    tw_experiment_release(handler.baseline);
    tw_experiment_release(handler.experiment);
    tw_trace_row_free(&handler.trace);
    json_decref(root);
    return !must_wait;
}
