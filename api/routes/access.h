/* The routes /access and /tokens. */
#pragma once

#include "api/request/handler_context.h"

bool tw_get_access(struct tw_handler_context *handler, struct tw_error *err);
bool tw_get_tokens(struct tw_handler_context *handler, struct tw_error *err);
bool tw_post_token(struct tw_handler_context *handler, struct tw_error *err);
bool tw_delete_token(struct tw_handler_context *handler, struct tw_error *err);
