/* A call graph in memory: the answer to one question, over any number of traces and a baseline.
 * A zeroed graph is empty. Use from one thread at a time. */
#pragma once

#include "analyses/callgraph/weights.h"
#include "base/map.h"

enum tw_graph_side { TW_SIDE_CURRENT, TW_SIDE_BASELINE, TW_SIDE_COUNT };
enum tw_grouping { TW_GROUP_ALL, TW_GROUP_PROCESS, TW_GROUP_THREAD };

struct tw_graph_measure {
    tw_name name; /* In the graph's `measure_names`. */
    enum tw_unit unit;
    bool is_sampled;
};

/* Nodes count from 1, and come after their parents; 0 is the root. */
struct tw_graph_node {
    uint32_t parent;
    tw_name name;
    struct tw_graph_times side[TW_SIDE_COUNT];
    int64_t min_ns, max_ns; /* Of the current side's finished calls. */
    bool is_group;          /* A process or a thread, which has no calls of its own. */
};

struct tw_graph {
    TW_ARRAY(struct tw_graph_node) nodes;
    struct tw_names names;
    struct tw_map children; /* By parent and name. It is filled only when a search needs it. */
    uint32_t last_mapped;
    struct tw_names warnings; /* About symbol files, and traces that are left out. */
    struct tw_names measure_names;
    TW_ARRAY(struct tw_graph_measure) measures; /* All on offer, the default first. */
    struct tw_graph_measure measure;            /* Of all weights. */
    bool lacks_measure; /* Collecting failed because a side has only other measures. */
};

typedef TW_ARRAY(uint32_t) tw_graph_nodes;

void tw_graph_free(struct tw_graph *graph);

/* Replaces the nodes with those of `other`, which it frees. Measures and warnings stay. */
void tw_graph_take_nodes(struct tw_graph *graph, struct tw_graph *other);

static inline struct tw_str tw_graph_name(const struct tw_graph *graph, uint32_t node)
{
    return tw_names_text(&graph->names, graph->nodes.items[node].name);
}

static inline struct tw_str tw_graph_measure_name(const struct tw_graph *graph,
                                                  struct tw_graph_measure measure)
{
    return tw_names_text(&graph->measure_names, measure.name);
}

/* The child of this name, made if there is none; or 0. */
uint32_t tw_graph_child(struct tw_graph *graph, uint32_t parent, tw_name name,
                        struct tw_error *err);

/* Adds the figures of `more`, on both sides, to those of `node`. */
void tw_graph_node_add(struct tw_graph_node *node, const struct tw_graph_node *more);

/* Adds the nodes and warnings of `more`, which must have the same measure. */
TW_NODISCARD bool tw_graph_add(struct tw_graph *graph, const struct tw_graph *more,
                               struct tw_error *err);

/* Carries the weights of one call index into a graph. Start with the first four members set. */
struct tw_grafter {
    struct tw_graph *graph;
    const struct tw_call_index *index;
    const struct tw_symbols *symbols; /* For the names of the index. */
    enum tw_graph_side side;
    struct tw_name_map names;
    tw_graph_nodes node_of_path, placed, pending;
    size_t first_new; /* Nodes from this on were made by the graft under way. */
};

void tw_grafter_free(struct tw_grafter *grafter);

/* Adds settled `weights` under the root, or with a `group` name under a group node of that name. */
TW_NODISCARD bool tw_graft(struct tw_grafter *grafter, const struct tw_path_weights *weights,
                           const struct tw_str *group, struct tw_error *err);

/* Fills the empty `inverted` from a graph. Its roots are the functions that time was spent
 * in, and a node's children are its callers; each has the self time and calls of its root there.
 * Unfinished calls are only among the callers. */
TW_NODISCARD bool tw_graph_invert(const struct tw_graph *graph, struct tw_graph *inverted,
                                  const atomic_bool *cancel, struct tw_error *err);

/* Appends up to `most` of the heaviest nodes, with all their ancestors, depth first and the
 * heaviest sibling first. */
TW_NODISCARD bool tw_graph_order(const struct tw_graph *graph, size_t most, tw_graph_nodes *order,
                                 struct tw_error *err);

typedef int64_t tw_own_weight[TW_SIDE_COUNT];

/* By node: the weight of its finished calls, less that of its callees that are in `order`. The
 * caller frees it. */
tw_own_weight *tw_graph_own_weights(const struct tw_graph *graph, const tw_graph_nodes *order,
                                    struct tw_error *err);
