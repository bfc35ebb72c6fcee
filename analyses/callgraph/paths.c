#include "analyses/callgraph/paths.h"

void tw_call_paths_encode(const tw_call_paths *paths, struct tw_buffer *out)
{
    tw_buffer_add_varint(out, paths->count - 1);
    for (size_t i = 1; i < paths->count; i++) {
        const struct tw_call_path *path = &paths->items[i];

        tw_buffer_add_varint(out, path->parent);
        tw_buffer_add_varint(out, path->name);
        tw_buffer_add_varint(out, i - path->plain);
        tw_buffer_add_varint(out, 2U * path->kind + path->is_recursive);
    }
}

bool tw_call_paths_decode(tw_call_paths *paths, struct tw_decoder *in, size_t name_limit)
{
    size_t count = (size_t)tw_decode_count(in) + 1;

    if (!tw_array_extend(paths, count))
        return false;
    for (uint32_t i = 1; i < paths->count; i++) {
        struct tw_call_path *path = &paths->items[i];

        path->parent = tw_decode_below(in, i);
        path->name = tw_decode_below(in, name_limit);
        path->plain = i - tw_decode_below(in, i + 1);
        uint32_t bits = tw_decode_below(in, (size_t)2 * TW_PATH_KIND_COUNT);

        path->kind = bits / 2;
        path->is_recursive = bits % 2;
    }
    return true;
}

/* Goes depth first, and counts by name the finished calls on the way from the root. */
bool tw_call_paths_mark_recursion(tw_call_paths *paths, size_t name_limit, struct tw_error *err)
{
    struct tw_call_path *all = paths->items;
    struct links {
        uint32_t first_child, next_sibling;
    } *links = tw_alloc(paths->count, sizeof *links, err);
    uint32_t *open = links ? tw_alloc(name_limit, sizeof *open, err) : NULL;
    bool ok = open;

    for (uint32_t i = 1; ok && i < paths->count; i++) {
        links[i].next_sibling = links[all[i].parent].first_child;
        links[all[i].parent].first_child = i;
    }
    for (uint32_t at = ok ? links[0].first_child : 0, next; at; at = next) {
        all[at].is_recursive = all[at].kind == TW_PATH_CALL && open[all[at].name]++ > 0;
        for (next = links[at].first_child; at && !next; at = all[at].parent) {
            open[all[at].name] -= all[at].kind == TW_PATH_CALL;
            next = links[at].next_sibling;
        }
    }
    free(links);
    free(open);
    return ok;
}

bool tw_path_table_begin(struct tw_path_table *table, tw_call_paths *paths)
{
    table->paths = paths;
    table->most_paths = TW_MAX_CALL_PATHS;
    return tw_array_extend(paths, 1) && tw_array_extend(&table->callees, 1);
}

void tw_path_table_free(struct tw_path_table *table)
{
    free(table->callees.items);
    tw_map_free(&table->further_callees);
}

static bool list_callee(struct tw_path_table *table, uint32_t number)
{
    const struct tw_call_path *path = &table->paths->items[number];
    struct tw_near_callees *callees = &table->callees.items[path->parent];

    for (size_t i = 0; path->kind == TW_PATH_CALL && i < TW_NEAR_CALLEES; i++) {
        if (!callees->near[i].path) {
            callees->near[i].name = path->name;
            callees->near[i].path = number;
            return true;
        }
    }
    return tw_map_put(&table->further_callees, path->parent, tw_path_tag(path->name, path->kind),
                      number);
}

uint32_t tw_path_add(struct tw_path_table *table, uint32_t parent, tw_name name,
                     enum tw_path_kind kind, struct tw_error *err)
{
    uint32_t plain_parent = table->paths->items[parent].plain;
    bool is_plain = kind == TW_PATH_CALL && plain_parent == parent;
    struct tw_call_path path = { parent, name, .kind = kind };

    if (!is_plain && kind != TW_PATH_OVERLAP) {
        path.plain = tw_path_for(table, plain_parent, name, TW_PATH_CALL, err);
        if (!path.plain)
            return 0;
    }
    uint32_t number = (uint32_t)table->paths->count;

    if (number == table->most_paths) {
        tw_error_set(err, TW_ERR_LIMIT,
                     "there is no call graph: the trace has more than %zu distinct call paths",
                     table->most_paths);
        return 0;
    }
    if (is_plain)
        path.plain = number;
    if (!tw_array_push(table->paths, path) ||
        !tw_array_push(&table->callees, (struct tw_near_callees){ 0 }) ||
        !list_callee(table, number))
        return tw_fail_memory(err);
    return number;
}
