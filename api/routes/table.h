/* The routes of a table: its columns, and its lines by rank, time or search. */
#pragma once

#include "api/request/handler_context.h"

bool tw_post_columns(struct tw_handler_context *handler, struct tw_error *err);
bool tw_post_lines(struct tw_handler_context *handler, struct tw_error *err);
bool tw_post_matches(struct tw_handler_context *handler, struct tw_error *err);
bool tw_post_lines_export(struct tw_handler_context *handler, struct tw_error *err);
