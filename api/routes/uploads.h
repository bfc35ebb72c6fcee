/* The routes under /uploads. */
#pragma once

#include "analyses/workspace/uploads/uploads.h"
#include "api/request/handler_context.h"

bool tw_get_uploads(struct tw_handler_context *handler, struct tw_error *err);
bool tw_put_upload(struct tw_handler_context *handler, struct tw_error *err);
bool tw_delete_upload(struct tw_handler_context *handler, struct tw_error *err);

/* For a route in TW_QUEUE_UPLOAD, the transport calls the first before it takes the body, and the
 * second, which may wait, with each piece; then tw_api_answer() with no body. It destroys the
 * request's `upload`. On failure these fill in the response. */
bool tw_api_begin_upload(const struct tw_api *api, struct tw_request *request,
                         uint64_t announced_bytes, struct tw_response *response);
bool tw_api_continue_upload(const struct tw_request *request, struct tw_str piece,
                            struct tw_response *response);
