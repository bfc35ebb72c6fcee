/* The routes of an experiment's bookmarks. */
#pragma once

#include "api/request/handler_context.h"

bool tw_get_bookmarks(struct tw_handler_context *handler, struct tw_error *err);
bool tw_post_bookmark(struct tw_handler_context *handler, struct tw_error *err);
bool tw_get_bookmark(struct tw_handler_context *handler, struct tw_error *err);
bool tw_put_bookmark(struct tw_handler_context *handler, struct tw_error *err);
bool tw_delete_bookmark(struct tw_handler_context *handler, struct tw_error *err);
