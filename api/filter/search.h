/* Finds the states and instants of a time graph by name, counts them, and lists some in order. */
#pragma once

#include "api/request/handler_context.h"

bool tw_post_search(struct tw_handler_context *handler, struct tw_error *err);
