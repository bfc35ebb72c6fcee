/* The tree of any output. Clients ask for the wrong kind of tree, so all four routes are alike. */
#pragma once

#include "api/request/handler_context.h"

bool tw_post_tree(struct tw_handler_context *handler, struct tw_error *err);
