/* The routes that list an experiment's outputs, and that make and delete derived ones. */
#pragma once

#include "api/request/handler_context.h"

bool tw_get_outputs(struct tw_handler_context *handler, struct tw_error *err);
bool tw_get_output(struct tw_handler_context *handler, struct tw_error *err);
bool tw_get_output_config_types(struct tw_handler_context *handler, struct tw_error *err);
bool tw_get_output_config_type(struct tw_handler_context *handler, struct tw_error *err);
bool tw_post_derived_output(struct tw_handler_context *handler, struct tw_error *err);
bool tw_delete_derived_output(struct tw_handler_context *handler, struct tw_error *err);
