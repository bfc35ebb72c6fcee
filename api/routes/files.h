/* The route /files: what is under the trace roots. */
#pragma once

#include "api/request/handler_context.h"

bool tw_get_files(struct tw_call *call, struct tw_error *err);
