/* The routes of a time graph: its states, arrows, tooltips and styles. */
#pragma once

#include "api/request/handler_context.h"

bool tw_post_states(struct tw_handler_context *handler, struct tw_error *err);
bool tw_post_arrows(struct tw_handler_context *handler, struct tw_error *err);
bool tw_post_tooltip(struct tw_handler_context *handler, struct tw_error *err);
bool tw_post_style(struct tw_handler_context *handler, struct tw_error *err);
