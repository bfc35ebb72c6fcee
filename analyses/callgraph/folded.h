/* Folded stacks, which flame graph tools read: a line "main;parse;lex 1500" for each path, with the
 * weight of it alone, as a plain number. With a baseline, that side's comes before ours. */
#pragma once

#include "analyses/callgraph/graph.h"

typedef bool tw_line_taker(void *context, struct tw_str line, struct tw_error *err);

/* `order` is from tw_graph_order(). The time of paths that it leaves out stays with their callers.
 */
TW_NODISCARD bool tw_graph_fold(const struct tw_graph *graph, const tw_graph_nodes *order,
                                bool has_baseline, tw_line_taker *take, void *context,
                                struct tw_error *err);

/* Replaces `path` with a node's names from the root on, with ';' between them. */
void tw_graph_format_path(const struct tw_graph *graph, uint32_t node, struct tw_buffer *path);
