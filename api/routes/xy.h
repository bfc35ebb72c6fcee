/* The series of a chart, over time or generic. */
#pragma once

#include "api/request/handler_context.h"

bool tw_post_xy(struct tw_handler_context *handler, struct tw_error *err);
