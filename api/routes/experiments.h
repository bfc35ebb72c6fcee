/* The routes of experiments themselves, and the analyses' own queries on one. */
#pragma once

#include "api/request/handler_context.h"
#include "storage/catalog/library.h"

bool tw_get_experiments(struct tw_handler_context *handler, struct tw_error *err);
bool tw_post_experiment(struct tw_handler_context *handler, struct tw_error *err);
bool tw_get_experiment(struct tw_handler_context *handler, struct tw_error *err);
bool tw_delete_experiment(struct tw_handler_context *handler, struct tw_error *err);

/* Runs the query that the last part of the route names. */
bool tw_answer_query(struct tw_handler_context *handler, struct tw_error *err);

void tw_write_experiment(struct tw_json *json, const char *key, struct tw_experiment *experiment);

/* Adds and labels an experiment, and answers with it. */
TW_NODISCARD bool tw_open_new_experiment(struct tw_handler_context *handler,
                                         const struct tw_new_experiment *wanted,
                                         const struct tw_labels *labels, struct tw_error *err);
