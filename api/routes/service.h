/* The routes about the server itself. */
#pragma once

#include "api/request/handler_context.h"

bool tw_get_health(struct tw_handler_context *handler, struct tw_error *err);
bool tw_get_identifier(struct tw_handler_context *handler, struct tw_error *err);
