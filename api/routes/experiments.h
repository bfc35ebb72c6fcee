/* The routes of experiments themselves, and the analyses' own queries on one. */
#pragma once

#include "api/request/handler_context.h"

bool tw_get_experiments(struct tw_handler_context *handler, struct tw_error *err);
bool tw_post_experiment(struct tw_handler_context *handler, struct tw_error *err);
bool tw_get_experiment(struct tw_handler_context *handler, struct tw_error *err);
bool tw_delete_experiment(struct tw_handler_context *handler, struct tw_error *err);

/* Runs the query that the last part of the route names. */
bool tw_answer_query(struct tw_handler_context *handler, struct tw_error *err);

void tw_write_experiment(struct tw_json *json, const char *key, struct tw_experiment *experiment);
