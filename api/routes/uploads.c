#include "api/routes/uploads.h"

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

bool tw_put_upload(struct tw_handler_context *handler, struct tw_error *err)
{
    if (!tw_upload_finish(handler->request->upload, &handler->trace, err)) {
        handler->status = err->code == TW_ERR_LIMIT ? TOO_LARGE : 0;
        return false;
    }
    tw_write_closed_trace(handler->json, NULL, &handler->trace);
    return true;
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
    struct tw_error err;

    request->upload = tw_upload_begin(api->uploads, request->captures[0], announced_bytes, &err);
    return request->upload || refuse(response, &err);
}

bool tw_api_continue_upload(const struct tw_request *request, struct tw_str piece,
                            struct tw_response *response)
{
    struct tw_error err;

    return tw_upload_write(request->upload, piece, &err) || refuse(response, &err);
}
