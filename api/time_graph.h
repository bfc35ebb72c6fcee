/* The routes of a time graph: its tree, states, arrows, annotations, tooltips and styles. */
#pragma once

#include "api/call.h"

bool tw_post_tree(struct tw_call *call, struct tw_error *err);
bool tw_post_states(struct tw_call *call, struct tw_error *err);
bool tw_post_arrows(struct tw_call *call, struct tw_error *err);
bool tw_post_tooltip(struct tw_call *call, struct tw_error *err);
bool tw_post_style(struct tw_call *call, struct tw_error *err);
bool tw_get_annotation_categories(struct tw_call *call, struct tw_error *err);
bool tw_post_annotations(struct tw_call *call, struct tw_error *err);
