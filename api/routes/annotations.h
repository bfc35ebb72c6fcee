/* The routes of annotations and marker sets. */
#pragma once

#include "api/request/handler_context.h"

bool tw_get_marker_sets(struct tw_handler_context *handler, struct tw_error *err);
bool tw_get_annotation_categories(struct tw_handler_context *handler, struct tw_error *err);
bool tw_post_annotations(struct tw_handler_context *handler, struct tw_error *err);
