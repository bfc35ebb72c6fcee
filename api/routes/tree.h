/* The tree of any output. Clients ask for the wrong kind of tree, so all four routes are alike. */
#pragma once

#include "api/request/handler_context.h"

bool tw_post_tree(struct tw_call *call, struct tw_error *err);
