/* Chooses paths by regular expressions, which are sought in a path's names joined by ';'. */
#pragma once

#include "analyses/callgraph/graph.h"
#include "analyses/engine/engine.h"

struct tw_selection {
    tw_words only;    /* If there are any, a path must match one. */
    tw_words ignored; /* A path that matches one is dropped, with all below it. */
};

enum tw_path_choice { TW_PATH_UNCHOSEN, TW_PATH_CHOSEN, TW_PATH_IGNORED };

/* Fails if a pattern is malformed. */
TW_NODISCARD bool tw_selection_check(const struct tw_selection *selection, struct tw_error *err);

/* Fills `choices`, by node. A pattern that matches nothing fails with TW_ERR_NOT_FOUND if it is
 * among `only`, and otherwise adds to the graph's warnings: a noisy path may be absent. */
TW_NODISCARD bool tw_select_paths(const struct tw_selection *selection, struct tw_graph *graph,
                                  enum tw_path_choice *choices, struct tw_error *err);
