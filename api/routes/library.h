/* The routes under /library. */
#pragma once

#include "api/request/handler_context.h"

bool tw_get_library_traces(struct tw_handler_context *handler, struct tw_error *err);
bool tw_get_library_experiments(struct tw_handler_context *handler, struct tw_error *err);
bool tw_get_library_tags(struct tw_handler_context *handler, struct tw_error *err);

/* These give one entry, after any change that the parameters ask for. */
bool tw_answer_library_trace(struct tw_handler_context *handler, struct tw_error *err);
bool tw_answer_library_experiment(struct tw_handler_context *handler, struct tw_error *err);
