/* The route /files: what is under the trace roots. */
#pragma once

#include "api/request/handler_context.h"

bool tw_get_files(struct tw_handler_context *handler, struct tw_error *err);
