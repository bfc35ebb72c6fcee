/* A data tree, such as statistics, as a file with a row for each entry. */
#pragma once

#include "api/request/handler_context.h"

bool tw_post_tree_export(struct tw_handler_context *handler, struct tw_error *err);
