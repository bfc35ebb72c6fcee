/* The routes by which scripts write. What they read are queries, like SQL. */
#pragma once

#include "api/request/handler_context.h"

bool tw_post_writer(struct tw_handler_context *handler, struct tw_error *err);
bool tw_post_writer_changes(struct tw_handler_context *handler, struct tw_error *err);
bool tw_post_writer_commit(struct tw_handler_context *handler, struct tw_error *err);
bool tw_delete_writer(struct tw_handler_context *handler, struct tw_error *err);
bool tw_post_rebuild(struct tw_handler_context *handler, struct tw_error *err);
