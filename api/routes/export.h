/* Answers that are files to download. */
#pragma once

#include "analyses/query/export/rowset.h"
#include "api/request/handler_context.h"

bool tw_post_export(struct tw_handler_context *handler, struct tw_error *err);

/* Makes a file of the rows that `fill` gives to a sink, in the request's "format", the answer. */
TW_NODISCARD bool tw_answer_with_rows(struct tw_handler_context *handler,
                                      bool (*fill)(void *context, const struct tw_sql_sink *sink,
                                                   struct tw_error *err),
                                      void *context, struct tw_error *err);
