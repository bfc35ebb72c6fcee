/* Works down the graph a depth at a time, since which nodes are siblings depends on which of their
 * callers were merged. */
#include "analyses/callgraph/matching.h"

#include "base/text/numbered.h"

struct pattern {
    tw_name text; /* In `pattern_texts`; none if the name has no part that may differ. */
    bool is_known, counts;
};

struct family {
    size_t size, unshared_count;
    struct tw_presence unshared;
    bool counts;
};

/* The nodes of one numbered name under one matched caller. */
struct member {
    uint32_t node; /* The first of them. */
    uint32_t family;
    struct tw_presence presence;
    bool is_shared;
};

struct matcher {
    const struct tw_graph *graph;
    const struct tw_presence *presence;
    struct tw_graph *matched;
    uint32_t *targets;
    struct tw_name_map names;
    struct pattern (*patterns)[2]; /* By name, then by whether it is a group's. */
    struct tw_names pattern_texts;
    struct tw_buffer text;

    /* Of one depth. The maps go from a matched caller and a name or pattern to a place plus one. */
    TW_ARRAY(struct member) members;
    TW_ARRAY(struct family) families;
    struct tw_map member_places, family_places;
};

static struct pattern pattern_of(struct matcher *matcher, uint32_t number)
{
    const struct tw_graph_node *node = &matcher->graph->nodes.items[number];
    struct pattern *pattern = &matcher->patterns[node->name][node->is_group];
    struct tw_str name = tw_graph_name(matcher->graph, number);

    if (!pattern->is_known) {
        pattern->is_known = true;
        pattern->counts = tw_name_pattern(name, node->is_group, &matcher->text);
        if (!tw_str_equal(name, tw_buffer_str(&matcher->text)))
            pattern->text = tw_names_intern(&matcher->pattern_texts, tw_buffer_str(&matcher->text));
    }
    return *pattern;
}

static void add_presence(struct tw_presence *to, struct tw_presence more)
{
    for (size_t side = 0; side < TW_SIDE_COUNT; side++)
        to->runs[side] |= more.runs[side];
}

static uint32_t caller_of(const struct matcher *matcher, uint32_t node)
{
    return matcher->targets[matcher->graph->nodes.items[node].parent];
}

static bool is_kept(const struct matcher *matcher, uint32_t node)
{
    const uint64_t *runs = matcher->presence[node].runs;

    return (runs[TW_SIDE_CURRENT] || runs[TW_SIDE_BASELINE]) &&
           (!matcher->graph->nodes.items[node].parent || caller_of(matcher, node));
}

static struct member *find_member(const struct matcher *matcher, uint32_t node)
{
    uint32_t place = tw_map_get(&matcher->member_places, caller_of(matcher, node),
                                matcher->graph->nodes.items[node].name);

    return place ? &matcher->members.items[place - 1] : NULL;
}

/* False if memory ran out. */
static bool join_family(struct matcher *matcher, uint32_t node)
{
    struct pattern pattern = pattern_of(matcher, node);

    if (!pattern.text)
        return true;
    struct member *member = find_member(matcher, node);

    if (member) {
        add_presence(&member->presence, matcher->presence[node]);
        return true;
    }
    uint32_t caller = caller_of(matcher, node);
    uint32_t family = tw_map_get(&matcher->family_places, caller, pattern.text);

    if (!family) {
        family = (uint32_t)matcher->families.count + 1;
        if (!tw_array_push(&matcher->families, (struct family){ .counts = pattern.counts }) ||
            !tw_map_put(&matcher->family_places, caller, pattern.text, family))
            return false;
    }
    return tw_array_push(&matcher->members,
                         (struct member){ node, family - 1, matcher->presence[node] }) &&
           tw_map_put(&matcher->member_places, caller, matcher->graph->nodes.items[node].name,
                      (uint32_t)matcher->members.count);
}

static void count_member(struct matcher *matcher, struct member *member)
{
    struct family *family = &matcher->families.items[member->family];

    member->is_shared = true;
    for (size_t side = 0; side < TW_SIDE_COUNT; side++)
        member->is_shared &= 2 * __builtin_popcountll(member->presence.runs[side]) >
                             __builtin_popcountll(matcher->presence[0].runs[side]);
    family->size++;
    if (!member->is_shared) {
        family->unshared_count++;
        add_presence(&family->unshared, member->presence);
    }
}

static bool takes_pattern(const struct matcher *matcher, const struct member *member)
{
    const struct family *family = &matcher->families.items[member->family];

    if (family->counts)
        return family->size > 1 && family->unshared_count;
    return !member->is_shared && family->unshared_count > 1 &&
           family->unshared.runs[TW_SIDE_CURRENT] && family->unshared.runs[TW_SIDE_BASELINE];
}

static bool place(struct matcher *matcher, uint32_t number, struct tw_error *err)
{
    const struct tw_graph_node *node = &matcher->graph->nodes.items[number];
    const struct member *member = find_member(matcher, number);
    tw_name name = member && takes_pattern(matcher, member)
                       ? tw_names_intern(&matcher->matched->names,
                                         tw_names_text(&matcher->pattern_texts,
                                                       pattern_of(matcher, member->node).text))
                       : tw_name_map_get(&matcher->names, node->name);
    uint32_t target = tw_graph_child(matcher->matched, caller_of(matcher, number), name, err);

    if (target)
        matcher->matched->nodes.items[target].is_group |= node->is_group;
    matcher->targets[number] = target;
    return target;
}

static bool match_depth(struct matcher *matcher, uint32_t first, const uint32_t *next,
                        struct tw_error *err)
{
    matcher->members.count = matcher->families.count = 0;
    tw_map_clear(&matcher->member_places);
    tw_map_clear(&matcher->family_places);
    for (uint32_t node = first; node; node = next[node]) {
        if (is_kept(matcher, node) && !join_family(matcher, node))
            return tw_fail_memory(err);
    }
    for (size_t i = 0; i < matcher->members.count; i++)
        count_member(matcher, &matcher->members.items[i]);
    for (uint32_t node = first; node; node = next[node]) {
        if (is_kept(matcher, node) && !place(matcher, node, err))
            return false;
    }
    return true;
}

/* Chains the nodes of each depth, in order. `next` holds each node's depth until its turn. */
static void chain_depths(const struct tw_graph *graph, uint32_t *first, uint32_t *next)
{
    for (size_t node = 1; node < graph->nodes.count; node++)
        next[node] = next[graph->nodes.items[node].parent] + 1;
    for (size_t node = graph->nodes.count; node-- > 1;) {
        uint32_t depth = next[node];

        next[node] = first[depth];
        first[depth] = (uint32_t)node;
    }
}

bool tw_match_paths(const struct tw_graph *graph, const struct tw_presence *presence,
                    struct tw_graph *matched, uint32_t *targets, struct tw_error *err)
{
    struct matcher matcher = { graph, presence, matched, targets };
    uint32_t *first = tw_alloc(graph->nodes.count + 2, sizeof *first, err);
    uint32_t *next = tw_alloc(graph->nodes.count, sizeof *next, err);

    matcher.patterns = tw_alloc(tw_names_limit(&graph->names), sizeof *matcher.patterns, err);
    bool ok =
        first && next && matcher.patterns &&
        (tw_name_map_bind(&matcher.names, &graph->names, &matched->names) || tw_fail_memory(err));

    memset(targets, 0, graph->nodes.count * sizeof *targets);
    if (ok)
        chain_depths(graph, first, next);
    for (size_t depth = 1; ok && first[depth]; depth++)
        ok = match_depth(&matcher, first[depth], next, err);
    ok = ok && tw_buffer_check(&matcher.text, err) && tw_names_check(&matcher.pattern_texts, err) &&
         tw_names_check(&matched->names, err);
    free(first);
    free(next);
    free(matcher.patterns);
    free(matcher.members.items);
    free(matcher.families.items);
    tw_map_free(&matcher.member_places);
    tw_map_free(&matcher.family_places);
    tw_name_map_free(&matcher.names);
    tw_names_free(&matcher.pattern_texts);
    tw_buffer_free(&matcher.text);
    return ok;
}

static void find_presence(const struct tw_graph *graph, struct tw_presence *presence)
{
    for (size_t i = graph->nodes.count; i-- > 1;) {
        const struct tw_graph_node *node = &graph->nodes.items[i];

        for (size_t side = 0; side < TW_SIDE_COUNT; side++)
            presence[i].runs[side] |= node->side[side].calls || node->side[side].total_ns ||
                                      node->side[side].unfinished_calls;
        add_presence(&presence[node->parent], presence[i]);
    }
}

bool tw_graph_match_names(struct tw_graph *graph, struct tw_error *err)
{
    struct tw_presence *presence = tw_alloc(graph->nodes.count, sizeof *presence, err);
    uint32_t *targets = tw_alloc(graph->nodes.count, sizeof *targets, err);
    struct tw_graph matched = { 0 };
    bool ok = presence && targets;

    if (ok)
        find_presence(graph, presence);
    ok = ok && tw_match_paths(graph, presence, &matched, targets, err);
    if (ok && matched.nodes.count < graph->nodes.count) {
        for (size_t i = 1; i < graph->nodes.count; i++) {
            if (targets[i])
                tw_graph_node_add(&matched.nodes.items[targets[i]], &graph->nodes.items[i]);
        }
        tw_graph_take_nodes(graph, &matched);
    }
    tw_graph_free(&matched);
    free(presence);
    free(targets);
    return ok;
}
