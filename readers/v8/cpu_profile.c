#include "readers/v8/cpu_profile.h"

enum { NS_PER_US = 1000, NS_PER_S = 1000000000, MAX_SAMPLES = 1 << 23 };

struct tw_v8_sample {
    int64_t ts_ns, node;
    int64_t place; /* In the file's order; for a hit count, the count. */
};

struct node {
    struct tw_token name, id, hit_count;
};

/* Returns its id. */
static int64_t add_node(struct tw_v8_profile *v8, struct node node)
{
    struct tw_profile *profile = v8->table.profile;
    struct tw_v8_sample hits = { 0 };

    if (!tw_token_to_int(node.id, &hits.node))
        return -1;
    tw_stack_table_name(&v8->table, hits.node,
                        tw_token_is(&node.name, TW_STR("(root)"))
                            ? TW_NO_NAME
                            : tw_profile_json_name(profile, node.name, "(anonymous)"));
    if (tw_token_to_int(node.hit_count, &hits.place) && hits.place > 0 &&
        tw_profile_check_rows(profile, v8->hits.count))
        tw_profile_check_memory(profile, tw_array_push(&v8->hits, hits));
    return hits.node;
}

static void add_nodes(struct tw_v8_profile *v8, struct tw_token list)
{
    enum { ID, CALL_FRAME, NAME, HITS, PARENT, CHILDREN, COUNT };
    static const char *const keys[] = { "id",       "callFrame", "functionName",
                                        "hitCount", "parent",    "children",
                                        NULL };
    struct tw_items nodes = tw_elements_of(list);
    struct tw_token of[COUNT];
    int64_t other;

    while (tw_profile_goes_on(v8->table.profile) && tw_items_next(&nodes)) {
        tw_pick_members(nodes.value, keys, of);
        if (!of[NAME].type)
            of[NAME] = tw_member_of(of[CALL_FRAME], "functionName");
        int64_t id = add_node(v8, (struct node){ of[NAME], of[ID], of[HITS] });

        if (tw_token_to_int(of[PARENT], &other))
            tw_stack_table_link(&v8->table, id, other);
        for (struct tw_items children = tw_elements_of(of[CHILDREN]); tw_items_next(&children);) {
            if (tw_token_to_int(children.value, &other))
                tw_stack_table_link(&v8->table, other, id);
        }
    }
    tw_profile_check_items(v8->table.profile, &nodes);
}

/* A node of the old, nested form. Its id may follow its children, so they wait for it. */
struct open_node {
    struct node node;
    size_t first_child;
};

struct tree {
    TW_ARRAY(struct open_node) open;
    TW_ARRAY(int64_t) children;
};

static bool open_node(struct tw_v8_profile *v8, struct tree *tree)
{
    struct open_node opened = { { TW_NO_TOKEN, TW_NO_TOKEN, TW_NO_TOKEN }, tree->children.count };

    return tw_profile_check_rows(v8->table.profile,
                                 tree->open.count * sizeof opened / 16 + tree->children.count) &&
           tw_profile_check_memory(v8->table.profile, tw_array_push(&tree->open, opened));
}

static void close_node(struct tw_v8_profile *v8, struct tree *tree)
{
    struct open_node closed = tree->open.items[--tree->open.count];
    int64_t id = add_node(v8, closed.node);

    while (tree->children.count > closed.first_child)
        tw_stack_table_link(&v8->table, tree->children.items[--tree->children.count], id);
    tw_profile_check_memory(v8->table.profile, tw_array_push(&tree->children, id));
}

static bool take_member(struct tw_scanner *scanner, struct node *node)
{
    struct tw_member member;

    if (!tw_scan_key(scanner, &member.key))
        return false;
    if (tw_token_is(&member.key, TW_STR("children")) && tw_scan_char(scanner, '['))
        return true;
    if (!tw_scan_value(scanner, &member.value))
        return false;
    if (tw_token_is(&member.key, TW_STR("functionName")))
        node->name = member.value;
    else if (tw_token_is(&member.key, TW_STR("id")))
        node->id = member.value;
    else if (tw_token_is(&member.key, TW_STR("hitCount")))
        node->hit_count = member.value;
    return true;
}

/* In one pass and without recursion, since it is as deep as the deepest stack. */
static void add_tree(struct tw_v8_profile *v8, struct tw_token head)
{
    struct tw_scanner scanner = tw_scanner_of(head.text);
    struct tree tree = { 0 };
    bool ok = head.type == TW_TOKEN_NESTED && tw_scan_char(&scanner, '{') && open_node(v8, &tree);

    while (ok && tree.open.count && tw_profile_goes_on(v8->table.profile)) {
        if (tw_scan_char(&scanner, '{'))
            ok = open_node(v8, &tree);
        else if (tw_scan_char(&scanner, '}'))
            close_node(v8, &tree);
        else if (!tw_scan_char(&scanner, ',') && !tw_scan_char(&scanner, ']'))
            ok = take_member(&scanner, &tw_array_last(&tree.open)->node);
    }
    while (tree.open.count)
        close_node(v8, &tree);
    free(tree.open.items);
    free(tree.children.items);
}

/* A delta leads up to its sample. A sample with no usable time keeps that of the one before. */
static void follow_time(struct tw_v8_profile *v8, struct tw_token time, bool is_delta)
{
    int64_t ts_ns;

    if (tw_scaled_read(time.text, NS_PER_US, &ts_ns) &&
        !__builtin_add_overflow(ts_ns, is_delta ? v8->now_ns : v8->shift_ns, &ts_ns) &&
        tw_time_is_valid(ts_ns)) {
        v8->now_ns = ts_ns;
        v8->has_times = true;
    } else if (v8->has_times) {
        tw_profile_warn(v8->table.profile, TW_WARN_BAD_TIME);
    }
}

void tw_v8_add(struct tw_v8_profile *v8, struct tw_token object, struct tw_token time_deltas)
{
    enum { NODES, HEAD, START, SAMPLES, DELTAS, TIMESTAMPS, COUNT };
    static const char *const keys[] = { "nodes",      "head",       "startTime", "samples",
                                        "timeDeltas", "timestamps", NULL };
    struct tw_profile *profile = v8->table.profile;
    struct tw_token of[COUNT];
    int64_t start_ns;

    tw_pick_members(object, keys, of);
    add_nodes(v8, of[NODES]);
    add_tree(v8, of[HEAD]);
    if (tw_scaled_read(of[START].text, of[HEAD].type ? NS_PER_S : NS_PER_US, &start_ns))
        v8->now_ns = tw_time_clamp(tw_add_saturating(start_ns, v8->shift_ns));
    if (of[DELTAS].type)
        time_deltas = of[DELTAS];
    struct tw_items nodes = tw_elements_of(of[SAMPLES]);
    struct tw_items times = tw_elements_of(time_deltas.type ? time_deltas : of[TIMESTAMPS]);

    while (tw_profile_goes_on(profile) && tw_items_next(&nodes)) {
        struct tw_v8_sample sample = { .node = INT64_MIN, .place = (int64_t)v8->samples.count };

        tw_items_next(&times);
        follow_time(v8, times.value, time_deltas.type);
        tw_token_to_int(nodes.value, &sample.node);
        sample.ts_ns = v8->now_ns;
        if (sample.place == MAX_SAMPLES)
            tw_profile_fail(profile, TW_ERR_LIMIT, "it has over %d samples", MAX_SAMPLES);
        tw_profile_check_memory(profile, tw_array_push(&v8->samples, sample));
    }
    tw_profile_check_items(profile, &nodes);
}

static int in_time_order(const void *left, const void *right)
{
    const struct tw_v8_sample *a = left;
    const struct tw_v8_sample *b = right;

    return a->ts_ns != b->ts_ns ? TW_COMPARE(a->ts_ns, b->ts_ns) : TW_COMPARE(a->place, b->place);
}

static tw_stack_id stack_of(struct tw_v8_profile *v8, int64_t node)
{
    struct tw_profile *profile = v8->table.profile;
    tw_stack_id stack = tw_stack_table_resolve(&v8->table, node);

    return stack ? stack
                 : tw_profile_push(profile, stack, tw_profile_name(profile, TW_STR("(root)")));
}

void tw_v8_finish(struct tw_v8_profile *v8, uint32_t thread, unsigned bits)
{
    struct tw_profile *profile = v8->table.profile;
    uint32_t times = tw_profile_series(
        profile, thread, tw_profile_measure(profile, TW_STR("time"), TW_UNIT_NS, -1), 0);
    uint32_t counts = tw_profile_series(
        profile, thread, tw_profile_measure(profile, TW_STR("samples"), TW_UNIT_COUNT, 1),
        bits | TW_SERIES_CHARTED);
    const struct tw_v8_sample *samples = v8->samples.items;

    tw_array_sort(&v8->samples, in_time_order); /* Deltas can be negative. */
    for (size_t i = 0; i < v8->samples.count && tw_profile_goes_on(profile); i++) {
        int64_t ts_ns = samples[i].ts_ns;
        int64_t until_ns = i + 1 < v8->samples.count ? samples[i + 1].ts_ns : ts_ns;
        tw_stack_id stack = stack_of(v8, samples[i].node);

        tw_profile_add(profile, (struct tw_profile_sample){ ts_ns, 1, 0, counts, stack });
        tw_profile_add(profile,
                       (struct tw_profile_sample){ ts_ns, until_ns - ts_ns, 0, times, stack });
    }
    /* Hit counts are less exact, so they serve only where there are no samples. */
    for (size_t i = 0; !v8->samples.count && i < v8->hits.count; i++)
        tw_profile_add(profile,
                       (struct tw_profile_sample){ v8->now_ns, v8->hits.items[i].place, 0, counts,
                                                   stack_of(v8, v8->hits.items[i].node) });
    if (v8->samples.count) /* So that it does not last until the thread's next profile. */
        tw_profile_add(profile, (struct tw_profile_sample){ tw_array_last(&v8->samples)->ts_ns,
                                                            .series = counts });
    tw_stack_table_free(&v8->table);
    free(v8->samples.items);
    free(v8->hits.items);
    *v8 = (struct tw_v8_profile){ v8->table };
}
