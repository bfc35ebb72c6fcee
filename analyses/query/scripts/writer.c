#include "analyses/query/scripts/writer.h"

#include <inttypes.h>
#include <math.h>

#include "analyses/query/scripts/result.h"
#include "storage/state/state_builder.h"

#define BUFFER_BYTES TW_MIB(32)

enum { CONTENT_BYTES_PER_CHANGE = 32 }; /* On average, at the limit of changes. */

struct node {
    int64_t last_ns; /* Of its latest change, as the script gave it. */
    tw_attr attr;
    tw_name name;
    tw_handle parent, last_child, previous_sibling;
    uint32_t depth, deepest; /* Of a stack. */
    uint32_t pushes;         /* At the instant of its latest change. */
    uint8_t level;
    enum { UNUSED, HOLDS_VALUE, IS_STACK } use : 8;
};

struct tw_script_writer {
    struct tw_store *store;
    struct tw_budget budget;
    struct tw_state_builder *state;
    struct tw_names *names;
    struct tw_range span;
    TW_ARRAY(struct node) nodes; /* By handle. */
    struct tw_map children;      /* By parent and name. */
    struct tw_arrows_builder arrows;
    int64_t last_arrow_ns;
    struct tw_script_segments_writer segments;
    tw_script_colors colors;
    struct tw_map color_places; /* By type and value: the place, plus one. */
    size_t attr_count;
    uint64_t changes, most_changes;
};

struct tw_script_writer *tw_script_writer_create(const char *path, const char *source,
                                                 struct tw_range span, uint64_t most_changes,
                                                 struct tw_error *err)
{
    struct tw_script_writer *writer = tw_alloc(1, sizeof *writer, err);

    if (!writer)
        return NULL;
    writer->budget.limit_bytes = BUFFER_BYTES;
    writer->span = span;
    writer->most_changes = most_changes;
    writer->last_arrow_ns = INT64_MIN;
    writer->store = writer->arrows.writer.store = tw_store_create(
        path, &(struct tw_store_about){ "script result", TW_SCRIPT_RESULT_VERSION, source }, err);
    writer->segments.store = writer->store;
    writer->arrows.writer.budget = &writer->budget;
    if (writer->store)
        writer->state = tw_state_builder_create(writer->store, &writer->budget, err);
    if (writer->state && (tw_array_extend(&writer->nodes, 1) || tw_fail_memory(err))) {
        writer->names = tw_state_builder_names(writer->state);
        return writer;
    }
    tw_script_writer_destroy(writer);
    return NULL;
}

void tw_script_writer_destroy(struct tw_script_writer *writer)
{
    if (!writer)
        return;
    tw_arrows_builder_free(&writer->arrows);
    tw_script_segments_writer_free(&writer->segments);
    tw_state_builder_destroy(writer->state);
    tw_store_close(writer->store);
    tw_map_free(&writer->children);
    tw_map_free(&writer->color_places);
    free(writer->nodes.items);
    free(writer->colors.items);
    free(writer);
}

static void add_path(struct tw_script_writer *writer, tw_handle attribute, struct tw_buffer *out)
{
    const struct node *node = &writer->nodes.items[attribute];

    if (node->parent) {
        add_path(writer, node->parent, out);
        tw_buffer_add_byte(out, '/');
    }
    tw_buffer_add_str(out, tw_names_text(writer->names, node->name));
}

struct shown_path {
    char text[200];
};

static struct shown_path path_of(struct tw_script_writer *writer, const struct node *node)
{
    struct shown_path shown = { "" };
    struct tw_buffer path = { 0 };

    add_path(writer, (tw_handle)(node - writer->nodes.items), &path);
    memcpy(shown.text, tw_buffer_str(&path).data, TW_MIN(path.size, sizeof shown.text - 1));
    tw_buffer_free(&path);
    return shown;
}

static bool refuse(struct tw_script_writer *writer, const struct node *node, const char *why,
                   struct tw_error *err)
{
    return tw_fail(err, TW_ERR_INVALID, "the attribute '%s' %s", path_of(writer, node).text, why);
}

static bool fail_limit(uint64_t limit, const char *what, struct tw_error *err)
{
    return tw_fail(err, TW_ERR_LIMIT, "the script passed the limit of %" PRIu64 " %s", limit, what);
}

static bool intern(struct tw_script_writer *writer, struct tw_str text, tw_name *name,
                   struct tw_error *err)
{
    if (text.size > TW_SCRIPT_MAX_VALUE_BYTES)
        return fail_limit(TW_SCRIPT_MAX_VALUE_BYTES >> 10, "KiB for a name or a value", err);
    *name = tw_names_intern(writer->names, text);
    return writer->names->bytes.size <= TW_SCRIPT_MAX_TEXT_BYTES ||
           fail_limit(TW_SCRIPT_MAX_TEXT_BYTES >> 20, "MiB of distinct text", err);
}

static bool count_attribute(struct tw_script_writer *writer, struct tw_error *err)
{
    return ++writer->attr_count <= TW_SCRIPT_MAX_ATTRIBUTES ||
           fail_limit(TW_SCRIPT_MAX_ATTRIBUTES, "attributes", err);
}

static bool fail_unknown(tw_handle attribute, struct tw_error *err)
{
    return tw_fail(err, TW_ERR_INVALID, "there is no attribute %" PRIu32, attribute);
}

static bool add_node(struct tw_script_writer *writer, tw_handle parent, tw_name name,
                     struct tw_error *err)
{
    struct node above = writer->nodes.items[parent];
    tw_handle child = (tw_handle)writer->nodes.count;

    if (above.use == IS_STACK)
        return refuse(writer, &writer->nodes.items[parent], "is a stack, so it has no children",
                      err);
    if (above.level == TW_SCRIPT_MAX_PATH_PARTS)
        return fail_limit(TW_SCRIPT_MAX_PATH_PARTS, "parts in a path", err);
    if (!count_attribute(writer, err))
        return false;
    struct node node = { INT64_MIN,
                         tw_state_add(writer->state, above.attr, name),
                         name,
                         parent,
                         0,
                         above.last_child,
                         .level = above.level + 1 };

    if (!tw_array_push(&writer->nodes, node) || !tw_map_put(&writer->children, parent, name, child))
        return tw_fail_memory(err);
    writer->nodes.items[parent].last_child = child;
    return tw_state_check(writer->state, err);
}

bool tw_script_attribute(struct tw_script_writer *writer, tw_handle parent, struct tw_str name,
                         tw_handle *child, struct tw_error *err)
{
    tw_name number;

    if (parent >= writer->nodes.count)
        return fail_unknown(parent, err);
    if (!name.size)
        return tw_fail(err, TW_ERR_INVALID, "the name of an attribute must not be empty");
    if (!intern(writer, name, &number, err))
        return false;
    *child = tw_map_get(&writer->children, parent, number);
    if (*child)
        return true;
    *child = (tw_handle)writer->nodes.count;
    return add_node(writer, parent, number, err);
}

static bool make_attribute(struct tw_script_writer *writer, const struct tw_change *change,
                           struct tw_error *err)
{
    size_t next = writer->nodes.count;
    tw_handle child;

    if (change->value.type != TW_CELL_TEXT)
        return tw_fail(err, TW_ERR_INVALID, "the name of an attribute must be text");
    return tw_script_attribute(writer, change->attribute, change->value.text, &child, err) &&
           (child == next || refuse(writer, &writer->nodes.items[child], "is made twice", err));
}

static bool to_value(struct tw_script_writer *writer, struct tw_cell cell, struct tw_value *value,
                     struct tw_error *err)
{
    *value = TW_NULL;
    if (cell.type == TW_CELL_TEXT) {
        value->type = TW_VALUE_STRING;
        return intern(writer, cell.text, &value->string, err);
    }
    if (cell.type == TW_CELL_REAL && !isfinite(cell.real))
        return tw_fail(err, TW_ERR_INVALID, "a number must be finite");
    if (cell.type)
        *value = cell.type == TW_CELL_REAL ? TW_REAL(cell.real) : TW_INTEGER(cell.integer);
    return true;
}

static struct tw_value current(struct tw_script_writer *writer, const struct node *node)
{
    return tw_state_current(writer->state,
                            node->depth ? tw_state_frame(writer->state, node->attr, node->depth - 1)
                                        : node->attr);
}

struct tw_cell tw_script_get(struct tw_script_writer *writer, tw_handle attribute)
{
    return tw_script_cell(writer->names, current(writer, &writer->nodes.items[attribute]));
}

static int64_t within_span(const struct tw_script_writer *writer, int64_t ts_ns)
{
    return TW_MAX(writer->span.start_ns, TW_MIN(ts_ns, writer->span.end_ns));
}

static bool check_order(struct tw_script_writer *writer, const struct node *node, int64_t ts_ns,
                        struct tw_error *err)
{
    return ts_ns >= node->last_ns ||
           tw_fail(err, TW_ERR_ORDER,
                   "time runs backwards on the attribute '%s', from %" PRId64 " to %" PRId64,
                   path_of(writer, node).text, node->last_ns, ts_ns);
}

/* Returns the time to store. */
static int64_t advance(const struct tw_script_writer *writer, struct node *node, int64_t ts_ns)
{
    int64_t stored_ns = within_span(writer, ts_ns);

    if (stored_ns != within_span(writer, node->last_ns))
        node->pushes = 0;
    node->last_ns = ts_ns;
    return stored_ns;
}

static bool set(struct tw_script_writer *writer, struct node *node, int64_t ts_ns,
                struct tw_cell cell, struct tw_error *err)
{
    struct tw_value value;

    if (node->use == IS_STACK)
        return refuse(writer, node, "is a stack: use push and pop", err);
    if (!to_value(writer, cell, &value, err))
        return false;
    node->use = HOLDS_VALUE;
    tw_state_set(writer->state, node->attr, advance(writer, node, ts_ns), value, TW_NO_DETAIL);
    return true;
}

static bool increment(struct tw_script_writer *writer, struct node *node, int64_t ts_ns,
                      struct tw_cell amount, struct tw_error *err)
{
    struct tw_value old = tw_state_current(writer->state, node->attr);

    if (amount.type != TW_CELL_INTEGER && amount.type != TW_CELL_REAL)
        return tw_fail(err, TW_ERR_INVALID, "an increment must be a number");
    if (old.type == TW_VALUE_STRING)
        return refuse(writer, node, "holds text, which cannot be incremented", err);
    if (old.type == TW_VALUE_REAL || amount.type == TW_CELL_REAL)
        amount = tw_cell_real((old.type == TW_VALUE_REAL ? old.real : (double)old.integer) +
                              (amount.type == TW_CELL_REAL ? amount.real : (double)amount.integer));
    else if (__builtin_add_overflow(old.integer, amount.integer, &amount.integer))
        return refuse(writer, node, "would overflow", err);
    return set(writer, node, ts_ns, amount, err);
}

static bool check_stack(struct tw_script_writer *writer, const struct node *node,
                        struct tw_error *err)
{
    if (node->use == HOLDS_VALUE)
        return refuse(writer, node, "holds a value, so it cannot be a stack", err);
    return !node->last_child || refuse(writer, node, "has children, so it cannot be a stack", err);
}

static bool push(struct tw_script_writer *writer, struct node *node, int64_t ts_ns,
                 struct tw_cell cell, struct tw_error *err)
{
    struct tw_value value;

    if (!cell.type)
        return tw_fail(err, TW_ERR_INVALID, "push needs a value");
    if (!check_stack(writer, node, err) || !to_value(writer, cell, &value, err))
        return false;
    if (node->depth == TW_SCRIPT_MAX_STACK_DEPTH)
        return fail_limit(TW_SCRIPT_MAX_STACK_DEPTH, "levels in a stack", err);
    if (node->depth == node->deepest && !count_attribute(writer, err))
        return false;
    if (node->use == UNUSED)
        tw_state_describe(writer->state, node->attr, TW_FACT_STACK, TW_INTEGER(1));
    node->use = IS_STACK;
    node->depth++;
    node->deepest = TW_MAX(node->deepest, node->depth);
    ts_ns = advance(writer, node, ts_ns);
    tw_state_push(writer->state, node->attr, ts_ns, value, node->pushes++);
    return true;
}

static void pop(struct tw_script_writer *writer, struct node *node, int64_t ts_ns)
{
    node->depth -= tw_state_pop(writer->state, node->attr, advance(writer, node, ts_ns));
}

/* Call it without `writes` first, so that a refusal leaves all as it was. */
static bool clear(struct tw_script_writer *writer, struct node *node, int64_t ts_ns, bool writes,
                  struct tw_error *err)
{
    if (!check_order(writer, node, ts_ns, err))
        return false;
    while (writes && node->depth)
        pop(writer, node, ts_ns);
    if (writes)
        tw_state_set(writer->state, node->attr, advance(writer, node, ts_ns), TW_NULL,
                     TW_NO_DETAIL);
    for (tw_handle child = node->last_child; child;
         child = writer->nodes.items[child].previous_sibling) {
        writer->changes += writes;
        if (!clear(writer, &writer->nodes.items[child], ts_ns, writes, err))
            return false;
    }
    return true;
}

static bool add_arrow(struct tw_script_writer *writer, const struct tw_change *change,
                      struct tw_error *err)
{
    if (!change->target || change->target >= writer->nodes.count)
        return fail_unknown(change->target, err);
    if (change->end_ns < change->ts_ns)
        return tw_fail(err, TW_ERR_ORDER, "an arrow must not end before it starts");
    if (change->end_ns < writer->last_arrow_ns)
        return tw_fail(err, TW_ERR_ORDER,
                       "arrows must be added in the order of their ends, but %" PRId64
                       " follows %" PRId64,
                       change->end_ns, writer->last_arrow_ns);
    writer->last_arrow_ns = change->end_ns;
    tw_arrows_add(&writer->arrows, (struct tw_arrow){ within_span(writer, change->ts_ns),
                                                      within_span(writer, change->end_ns),
                                                      writer->nodes.items[change->attribute].attr,
                                                      writer->nodes.items[change->target].attr });
    return true;
}

static bool add_color(struct tw_script_writer *writer, const struct tw_change *change,
                      struct tw_error *err)
{
    struct tw_script_color color = { .color = change->color };

    if (!change->value.type)
        return tw_fail(err, TW_ERR_INVALID, "color needs a value");
    if (!to_value(writer, change->value, &color.value, err))
        return false;
    uint64_t bits = tw_value_pack(color.value);
    uint32_t place = tw_map_get(&writer->color_places, color.value.type, bits);

    if (place) {
        writer->colors.items[place - 1] = color;
        return true;
    }
    if (writer->colors.count == TW_SCRIPT_MAX_COLORS)
        return fail_limit(TW_SCRIPT_MAX_COLORS, "colors", err);
    return (tw_array_push(&writer->colors, color) &&
            tw_map_put(&writer->color_places, color.value.type, bits,
                       (uint32_t)writer->colors.count)) ||
           tw_fail_memory(err);
}

static bool add_segment(struct tw_script_writer *writer, const struct tw_change *change,
                        struct tw_error *err)
{
    struct tw_range times = { tw_time_clamp(change->ts_ns), tw_time_clamp(change->end_ns) };

    if (change->value.type != TW_CELL_TEXT)
        return tw_fail(err, TW_ERR_INVALID, "the name of a segment must be text");
    if (change->end_ns < change->ts_ns)
        return tw_fail(err, TW_ERR_ORDER, "a segment must not end before it starts");
    if (TW_MAX(change->value.text.size, change->content.size) > TW_SCRIPT_MAX_VALUE_BYTES)
        return fail_limit(TW_SCRIPT_MAX_VALUE_BYTES >> 10, "KiB for a segment's name or fields",
                          err);
    if (!tw_script_segments_add(&writer->segments, change->value.text, times, change->content, err))
        return false;
    if (writer->segments.content_bytes / CONTENT_BYTES_PER_CHANGE > writer->most_changes)
        return fail_limit(writer->most_changes * CONTENT_BYTES_PER_CHANGE >> 20,
                          "MiB of fields in segments", err);
    return tw_names_limit(&writer->segments.names) <= TW_SCRIPT_MAX_SEGMENT_NAMES + 1 ||
           fail_limit(TW_SCRIPT_MAX_SEGMENT_NAMES, "distinct names of segments", err);
}

static bool change_node(struct tw_script_writer *writer, struct node *node,
                        const struct tw_change *change, struct tw_error *err)
{
    int64_t ts_ns = change->ts_ns;

    switch (change->kind) {
    case TW_CHANGE_SET:
        return set(writer, node, ts_ns, change->value, err);
    case TW_CHANGE_INCREMENT:
        return increment(writer, node, ts_ns, change->value, err);
    case TW_CHANGE_PUSH:
        return push(writer, node, ts_ns, change->value, err);
    case TW_CHANGE_POP:
        if (!check_stack(writer, node, err))
            return false;
        pop(writer, node, ts_ns);
        return true;
    default:
        return clear(writer, node, ts_ns, false, err) && clear(writer, node, ts_ns, true, err);
    }
}

bool tw_script_apply(struct tw_script_writer *writer, const struct tw_change *change,
                     struct tw_error *err)
{
    if (++writer->changes > writer->most_changes)
        return fail_limit(writer->most_changes, "changes", err);
    if (change->kind == TW_CHANGE_ATTRIBUTE)
        return make_attribute(writer, change, err);
    if (change->kind == TW_CHANGE_COLOR)
        return add_color(writer, change, err);
    if (change->kind == TW_CHANGE_SEGMENT)
        return add_segment(writer, change, err);
    if (!change->attribute || change->attribute >= writer->nodes.count)
        return fail_unknown(change->attribute, err);
    if (change->kind == TW_CHANGE_ARROW)
        return add_arrow(writer, change, err);
    struct node *node = &writer->nodes.items[change->attribute];

    return check_order(writer, node, change->ts_ns, err) &&
           change_node(writer, node, change, err) && tw_state_check(writer->state, err);
}

bool tw_script_enter(struct tw_script_writer *writer, tw_handle level, int64_t ts_ns,
                     struct tw_cell value, uint32_t ordinal, struct tw_error *err)
{
    struct node *node = &writer->nodes.items[level];
    struct tw_value stored;

    if (++writer->changes > writer->most_changes)
        return fail_limit(writer->most_changes, "changes", err);
    if (!check_order(writer, node, ts_ns, err) || !to_value(writer, value, &stored, err))
        return false;
    tw_state_enter(writer->state, node->attr, advance(writer, node, ts_ns), stored, ordinal);
    return tw_state_check(writer->state, err);
}

void tw_script_mark_stack(struct tw_script_writer *writer, tw_handle stack, tw_handle thread,
                          tw_handle process)
{
    const struct node *nodes = writer->nodes.items;

    tw_state_describe(writer->state, nodes[stack].attr, TW_SCRIPT_FACT_THREAD,
                      TW_INTEGER(nodes[thread].attr));
    tw_state_describe(writer->state, nodes[stack].attr, TW_SCRIPT_FACT_PROCESS,
                      TW_INTEGER(nodes[process].attr));
}

void tw_script_identify(struct tw_script_writer *writer, tw_handle attribute, struct tw_cell id)
{
    const struct node *node = &writer->nodes.items[attribute];

    tw_state_describe(writer->state, node->attr, TW_FACT_NAME, TW_STRING(node->name));
    if (id.type)
        tw_state_describe(writer->state, node->attr, TW_FACT_ID, TW_INTEGER(id.integer));
}

bool tw_script_writer_finish(struct tw_script_writer *writer, const struct tw_buffer *printed,
                             const atomic_bool *cancel, struct tw_error *err)
{
    if (!tw_state_close(writer->state, writer->span, err) ||
        !tw_arrows_finish(&writer->arrows, TW_SCRIPT_ARROWS, err) ||
        !tw_script_segments_finish(&writer->segments, cancel, err))
        return false;
    tw_state_builder_destroy(writer->state);
    writer->state = NULL;
    return tw_script_result_complete(writer->store, &writer->colors, printed, cancel, err) &&
           tw_store_commit(writer->store, err);
}
