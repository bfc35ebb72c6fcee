#include "analyses/query/xml/child/attributes.h"

#include "analyses/query/xml/child/report.h"
#include "base/map.h"

struct pool {
    uint32_t made;
    TW_ARRAY(tw_handle) returned;
};

struct attribute {
    struct tw_value value;
    int64_t since_ns;
    tw_name name;
    tw_handle parent, last_child, previous_sibling;
    uint32_t pushes; /* At `since_ns`. */
    struct pool *pool;
};

static struct {
    struct tw_script_writer *writer;
    struct tw_range span;
    TW_ARRAY(struct attribute) all; /* By handle. */
    struct tw_map by_name;
    struct tw_map by_number; /* Saves writing out a CPU or a tid at each use. */
    void (*watch)(tw_handle stack);
} tree;

void tw_xml_attributes_open(struct tw_script_writer *writer, struct tw_range span)
{
    tree.writer = writer;
    tree.span = span;
    tw_xml_need(tw_array_extend(&tree.all, 1));
}

tw_handle tw_xml_find_child(tw_handle parent, tw_name name)
{
    return tw_map_get(&tree.by_name, parent, name);
}

static tw_handle child_of(tw_handle parent, tw_name name, int line)
{
    tw_handle child = tw_xml_find_child(parent, name);

    if (child)
        return child;
    /* The writer wants a name. */
    tw_xml_check(tw_script_attribute(tree.writer, parent, name ? tw_xml_text(name) : TW_STR("\"\""),
                                     &child, &tw_xml_error),
                 line);
    tw_xml_need(tw_map_put(&tree.by_name, parent, name, child));
    if (child < tree.all.count)
        return child;
    struct attribute made = { TW_NULL, tree.span.start_ns, name, parent,
                              .previous_sibling = tree.all.items[parent].last_child };

    tw_xml_need(tw_array_push(&tree.all, made));
    return tree.all.items[parent].last_child = child;
}

tw_handle tw_xml_child_named(tw_handle parent, struct tw_value name, int line)
{
    if (name.type != TW_VALUE_INTEGER)
        return child_of(parent, tw_xml_to_text(name), line);
    tw_handle child = tw_map_get(&tree.by_number, parent, (uint64_t)name.integer);

    if (!child) {
        child = child_of(parent, tw_xml_to_text(name), line);
        tw_xml_need(tw_map_put(&tree.by_number, parent, (uint64_t)name.integer, child));
    }
    return child;
}

tw_handle tw_xml_attribute_limit(void)
{
    return (tw_handle)tree.all.count;
}

tw_handle tw_xml_parent_of(tw_handle attribute)
{
    return tree.all.items[attribute].parent;
}

tw_name tw_xml_name_of(tw_handle attribute)
{
    return tree.all.items[attribute].name;
}

struct tw_value tw_xml_get(tw_handle attribute)
{
    return tree.all.items[attribute].value;
}

static void note_change(tw_handle attribute, int64_t ts_ns, struct tw_value value)
{
    struct attribute *changed = &tree.all.items[attribute];

    if (changed->since_ns != ts_ns)
        changed->pushes = 0;
    changed->since_ns = ts_ns;
    changed->value = value;
}

void tw_xml_set(tw_handle attribute, int64_t ts_ns, struct tw_value value, int line)
{
    struct tw_value old = tw_xml_get(attribute);
    struct tw_change change = { TW_CHANGE_SET, attribute, .ts_ns = ts_ns,
                                .value = tw_xml_cell(value) };

    if (tw_xml_same(old, value))
        return;
    /* Of a change at the very end only a number is kept, and a chart's last point must show it. */
    if (ts_ns == tree.span.end_ns && !value.type && tw_xml_is_number(old))
        change.value = tw_cell_integer(0);
    tw_xml_check(tw_script_apply(tree.writer, &change, &tw_xml_error), line);
    note_change(attribute, ts_ns, value);
}

void tw_xml_update(tw_handle attribute, struct tw_value value, int line)
{
    tw_xml_set(attribute, tree.all.items[attribute].since_ns, value, line);
}

void tw_xml_clear(tw_handle attribute, int64_t ts_ns, int line)
{
    tw_xml_set(attribute, ts_ns, TW_NULL, line);
    for (tw_handle child = tree.all.items[attribute].last_child; child;
         child = tree.all.items[child].previous_sibling)
        tw_xml_clear(child, ts_ns, line);
}

uint32_t tw_xml_depth(tw_handle stack, int line)
{
    struct tw_value depth = tw_xml_get(stack);

    if (depth.type > TW_VALUE_INTEGER || (uint64_t)depth.integer > TW_SCRIPT_MAX_STACK_DEPTH)
        tw_xml_fail(line, "the attribute '%.100s' holds a value, so it cannot be a stack",
                    tw_xml_text(tw_xml_name_of(stack)).data);
    return (uint32_t)depth.integer;
}

struct tw_value tw_xml_peek(tw_handle stack, int line)
{
    uint32_t depth = tw_xml_depth(stack, line);

    return depth ? tw_xml_get(tw_xml_child_named(stack, TW_INTEGER(depth), line)) : TW_NULL;
}

void tw_xml_push(tw_handle stack, int64_t ts_ns, struct tw_value value, int line)
{
    struct tw_value depth = TW_INTEGER(tw_xml_depth(stack, line) + 1);

    if (depth.integer > TW_SCRIPT_MAX_STACK_DEPTH)
        tw_xml_fail(line, "the stack '%.100s' passed the limit of %d levels",
                    tw_xml_text(tw_xml_name_of(stack)).data, TW_SCRIPT_MAX_STACK_DEPTH);
    tw_handle level = tw_xml_child_named(stack, depth, line);

    tw_xml_set(stack, ts_ns, depth, line);
    if (value.type) {
        tw_xml_check(tw_script_enter(tree.writer, level, ts_ns, tw_xml_cell(value),
                                     tree.all.items[stack].pushes++, &tw_xml_error),
                     line);
        note_change(level, ts_ns, value);
    }
    if (tree.watch)
        tree.watch(stack);
}

void tw_xml_pop(tw_handle stack, int64_t ts_ns, int line)
{
    uint32_t depth = tw_xml_depth(stack, line);

    if (!depth)
        return;
    if (tree.watch)
        tree.watch(stack);
    tw_xml_clear(tw_xml_child_named(stack, TW_INTEGER(depth), line), ts_ns, line);
    tw_xml_set(stack, ts_ns, depth > 1 ? TW_INTEGER(depth - 1) : TW_NULL, line);
}

tw_handle tw_xml_borrow_child(tw_handle parent, bool lowest, int line)
{
    if (!tree.all.items[parent].pool)
        tree.all.items[parent].pool = tw_xml_allocate(sizeof(struct pool));
    struct pool *pool = tree.all.items[parent].pool;
    size_t best = 0;

    if (!pool->returned.count)
        return tw_xml_child_named(parent, TW_INTEGER(pool->made++), line);
    for (size_t i = 1; lowest && i < pool->returned.count; i++)
        best = pool->returned.items[i] < pool->returned.items[best] ? i : best;
    tw_handle child = pool->returned.items[best];

    tw_array_remove(&pool->returned, best);
    return child;
}

void tw_xml_return_child(tw_handle child, int64_t ts_ns, int line)
{
    tw_xml_clear(child, ts_ns, line);
    tw_xml_need(tw_array_push(&tree.all.items[tw_xml_parent_of(child)].pool->returned, child));
}

void tw_xml_watch_stacks(void (*watch)(tw_handle stack))
{
    tree.watch = watch;
}
