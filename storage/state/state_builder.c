/* Each attribute is a series, with a record for each interval. docs/storage-format.md has the
 * bytes, under "State systems". */
#include "storage/state/state_builder.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/assert.h"
#include "base/map.h"
#include "storage/series/series.h"
#include "storage/state/state_names.h"

enum { MANY_ATTRS = 20000 };

struct attribute {
    struct tw_series series; /* It ends where the open interval starts. */
    struct tw_payload open;
    tw_attr parent;
    tw_name name;
    uint32_t stack_depth;
    bool started, is_frame;
};

struct tw_state_builder {
    struct tw_series_writer writer;
    TW_ARRAY(struct attribute) attrs;
    struct tw_names names;
    struct tw_map children; /* By parent and name. */
    TW_ARRAY(tw_name) depth_names;
    struct tw_buffer facts;
};

static inline struct attribute *attribute_of(const struct tw_state_builder *state, tw_attr attr)
{
    TW_ASSERT(attr < state->attrs.count);
    return &state->attrs.items[attr];
}

struct tw_state_builder *tw_state_builder_create(struct tw_store *store, struct tw_budget *budget,
                                                 struct tw_error *err)
{
    struct tw_state_builder *state = tw_alloc(1, sizeof *state, err);

    if (!state)
        return NULL;
    state->writer = (struct tw_series_writer){ .store = store, .budget = budget };
    state->names.may_be_huge = true;
    if (tw_series_writer_defer(&state->writer, err) &&
        (tw_array_extend(&state->attrs, TW_ROOT_ATTR + 1) || tw_fail_memory(err)))
        return state;
    tw_state_builder_destroy(state);
    return NULL;
}

void tw_state_builder_destroy(struct tw_state_builder *state)
{
    if (!state)
        return;
    for (size_t i = 0; i < state->attrs.count; i++)
        tw_series_free(&state->writer, &state->attrs.items[i].series);
    tw_series_writer_free(&state->writer);
    free(state->attrs.items);
    free(state->depth_names.items);
    tw_names_free(&state->names);
    tw_map_free(&state->children);
    tw_buffer_free(&state->facts);
    if (state->attrs.count > MANY_ATTRS) /* Their small buffers would stay resident. */
        malloc_trim(0);
    free(state);
}

bool tw_state_check(const struct tw_state_builder *state, struct tw_error *err)
{
    if (!state->writer.err.code)
        return tw_names_check(&state->names, err);
    *err = state->writer.err;
    return false;
}

void tw_state_fail(struct tw_state_builder *state, const struct tw_error *cause)
{
    if (!state->writer.err.code)
        state->writer.err = *cause;
}

void tw_state_fail_memory(struct tw_state_builder *state)
{
    if (!state->writer.err.code)
        tw_fail_memory(&state->writer.err);
}

bool tw_state_help(struct tw_state_builder *state)
{
    return tw_series_writer_help(&state->writer);
}

struct tw_names *tw_state_builder_names(struct tw_state_builder *state)
{
    return &state->names;
}

tw_attr tw_state_add(struct tw_state_builder *state, tw_attr parent, tw_name name)
{
    if (state->writer.err.code)
        return TW_ROOT_ATTR;
    TW_ASSERT(parent < state->attrs.count);
    if (state->attrs.count == TW_MAX_ATTRS) {
        tw_error_set(&state->writer.err, TW_ERR_LIMIT,
                     "the trace needs more than %d rows (threads, stack depths and tracks)",
                     TW_MAX_ATTRS);
        return TW_ROOT_ATTR;
    }
    if (tw_array_push(&state->attrs, (struct attribute){ .parent = parent, .name = name }))
        return (tw_attr)state->attrs.count - 1;
    tw_state_fail_memory(state);
    return TW_ROOT_ATTR;
}

tw_attr tw_state_child(struct tw_state_builder *state, tw_attr parent, tw_name name)
{
    tw_attr child = tw_map_get(&state->children, parent, name);

    if (child)
        return child;
    child = tw_state_add(state, parent, name);
    if (child && !tw_map_put(&state->children, parent, name, child))
        tw_state_fail_memory(state);
    return child;
}

tw_attr tw_state_path(struct tw_state_builder *state, tw_attr parent, const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0) {
        tw_state_fail_memory(state);
        return TW_ROOT_ATTR;
    }
    for (struct tw_str path = tw_str_of(text); path.size;)
        parent = tw_state_child(state, parent,
                                tw_names_intern(&state->names, tw_str_take_until(&path, '/')));
    free(text);
    return parent;
}

void tw_state_move(struct tw_state_builder *state, tw_attr attr, tw_attr parent, tw_name name)
{
    if (attr == TW_ROOT_ATTR)
        return;
    TW_ASSERT(attr < state->attrs.count && parent < state->attrs.count && parent != attr);
    state->attrs.items[attr].parent = parent;
    state->attrs.items[attr].name = name;
}

TW_RARE void tw_state_describe(struct tw_state_builder *state, tw_attr attr, const char *key,
                               struct tw_value value)
{
    TW_ASSERT(attr < state->attrs.count);
    tw_buffer_add_varint(&state->facts, attr);
    tw_buffer_add_varint(&state->facts, tw_names_intern(&state->names, tw_str_of(key)));
    tw_buffer_add_varint(&state->facts, value.type);
    tw_buffer_add_varint(&state->facts, tw_value_pack(value));
}

static void spill(struct tw_state_builder *state)
{
    for (size_t i = 0; i < state->attrs.count; i++)
        tw_series_spill(&state->writer, &state->attrs.items[i].series);
    state->writer.cramped_bytes = 0;
}

static void fail_backwards(struct tw_state_builder *state, const struct attribute *attribute,
                           int64_t ts_ns)
{
    tw_error_set(&state->writer.err, TW_ERR_ORDER,
                 "time runs backwards on the attribute '%.200s', from %" PRId64 " to %" PRId64,
                 tw_names_text(&state->names, attribute->name).data, attribute->series.end_ns,
                 ts_ns);
}

TW_RARE static bool end_unusual_interval(struct tw_state_builder *state,
                                         struct attribute *attribute, int64_t ts_ns)
{
    if (state->writer.err.code)
        return false;
    if (!attribute->started) {
        TW_ASSERT(!attribute->series.count && !attribute->series.above);
        attribute->series.start_ns = attribute->series.end_ns = ts_ns;
        attribute->started = true;
        return true;
    }
    if (ts_ns < attribute->series.end_ns) {
        fail_backwards(state, attribute, ts_ns);
        return false;
    }
    tw_series_add(&state->writer, &attribute->series, ts_ns, &attribute->open);
    if (tw_budget_calls_for_spill(state->writer.budget, state->writer.cramped_bytes))
        spill(state);
    return true;
}

/* Ends the open interval at `ts_ns`. False if the caller must not start another. */
static inline bool end_interval(struct tw_state_builder *state, struct attribute *attribute,
                                int64_t ts_ns)
{
    if (ts_ns == attribute->series.end_ns && !attribute->is_frame && attribute->started)
        return true;
    return tw_series_try_add(&attribute->series, ts_ns, &attribute->open) ||
           end_unusual_interval(state, attribute, ts_ns);
}

static inline void set(struct tw_state_builder *state, struct attribute *attribute, int64_t ts_ns,
                       struct tw_value value, struct tw_detail detail, bool is_frame)
{
    if ((!value.type && !attribute->open.tag) || !end_interval(state, attribute, ts_ns))
        return;
    attribute->open =
        (struct tw_payload){ tw_value_pack(value), detail.first, detail.second, value.type };
    attribute->is_frame = is_frame;
}

void tw_state_set(struct tw_state_builder *state, tw_attr attr, int64_t ts_ns,
                  struct tw_value value, struct tw_detail detail)
{
    set(state, attribute_of(state, attr), ts_ns, value, detail, false);
}

void tw_state_clear(struct tw_state_builder *state, tw_attr attr, int64_t ts_ns)
{
    for (tw_attr each = 0; each < state->attrs.count; each++) {
        tw_attr above = each;

        while (above != attr && above != TW_ROOT_ATTR)
            above = state->attrs.items[above].parent;
        if (above != attr)
            continue;
        tw_state_set(state, each, ts_ns, TW_NULL, TW_NO_DETAIL);
        state->attrs.items[each].stack_depth = 0;
    }
}

struct tw_value tw_state_current(const struct tw_state_builder *state, tw_attr attr)
{
    const struct tw_payload *open = &attribute_of(state, attr)->open;

    return tw_value_unpack(open->tag, open->value);
}

static tw_name depth_name(struct tw_state_builder *state, uint32_t depth)
{
    if (!tw_array_extend(&state->depth_names, (size_t)depth + 1)) {
        tw_state_fail_memory(state);
        return TW_NO_NAME;
    }
    tw_name *name = &state->depth_names.items[depth];

    if (!*name)
        *name = tw_names_printf(&state->names, "%" PRIu32, depth + 1);
    return *name;
}

tw_attr tw_state_frame(struct tw_state_builder *state, tw_attr stack, uint32_t depth)
{
    return tw_state_child(state, stack, depth_name(state, depth));
}

tw_attr tw_state_add_frame(struct tw_state_builder *state, tw_attr stack, uint32_t depth)
{
    return tw_state_add(state, stack, depth_name(state, depth));
}

void tw_state_mark(struct tw_state_builder *state, tw_attr attr, int64_t ts_ns,
                   struct tw_value value, struct tw_detail detail)
{
    set(state, attribute_of(state, attr), ts_ns, value, detail, true);
}

void tw_state_enter(struct tw_state_builder *state, tw_attr frame, int64_t ts_ns,
                    struct tw_value value, uint32_t ordinal)
{
    set(state, attribute_of(state, frame), ts_ns, value, (struct tw_detail){ ordinal, 0 }, true);
}

void tw_state_leave(struct tw_state_builder *state, tw_attr frame, int64_t ts_ns, uint32_t bits)
{
    attribute_of(state, frame)->open.second |= bits;
    set(state, attribute_of(state, frame), ts_ns, TW_NULL, TW_NO_DETAIL, false);
}

int64_t tw_state_since(const struct tw_state_builder *state, tw_attr attr)
{
    return attribute_of(state, attr)->series.end_ns;
}

struct tw_interval tw_state_withdraw(struct tw_state_builder *state, tw_attr frame)
{
    struct attribute *attribute = attribute_of(state, frame);
    struct tw_interval open = { attribute->series.end_ns,
                                attribute->series.end_ns,
                                tw_state_current(state, frame),
                                { attribute->open.first, attribute->open.second } };

    attribute->open = (struct tw_payload){ 0 };
    attribute->is_frame = false;
    return open;
}

void tw_state_push(struct tw_state_builder *state, tw_attr stack, int64_t ts_ns,
                   struct tw_value value, uint32_t ordinal)
{
    tw_attr frame = tw_state_frame(state, stack, attribute_of(state, stack)->stack_depth++);

    TW_ASSERT(value.type != TW_VALUE_NULL);
    tw_state_enter(state, frame, ts_ns, value, ordinal);
}

bool tw_state_pop(struct tw_state_builder *state, tw_attr stack, int64_t ts_ns)
{
    if (!attribute_of(state, stack)->stack_depth)
        return false;
    tw_state_leave(state, tw_state_frame(state, stack, --state->attrs.items[stack].stack_depth),
                   ts_ns, 0);
    return true;
}

static tw_block_id finish_attribute(struct tw_state_builder *state, struct attribute *attribute,
                                    int64_t end_ns)
{
    /* A number set at the very end has no interval, but a chart must show it. */
    if (attribute->started && !attribute->is_frame && attribute->series.end_ns == end_ns &&
        (attribute->open.tag == TW_VALUE_INTEGER || attribute->open.tag == TW_VALUE_REAL))
        tw_state_describe(state, (tw_attr)(attribute - state->attrs.items), "final",
                          tw_value_unpack(attribute->open.tag, attribute->open.value));
    if (attribute->is_frame)
        attribute->open.second |= TW_FRAME_UNFINISHED;
    if (attribute->started)
        end_interval(state, attribute, end_ns);
    tw_block_id root = tw_series_finish(&state->writer, &attribute->series);

    tw_series_free(&state->writer, &attribute->series);
    return root;
}

/* Finishes the series of all attributes, and returns their root blocks, or NULL. Siblings, such as
 * the depths of a stack, are read together, so they are written next to each other. */
static tw_block_id *finish_attributes(struct tw_state_builder *state, int64_t end_ns)
{
    const size_t count = state->attrs.count;
    tw_attr *first_child = calloc(count, sizeof *first_child);
    uint32_t *links =
        calloc(count, sizeof *links); /* Each one's next sibling, and later its root. */

    if (!first_child || !links) {
        free(first_child);
        free(links);
        return NULL;
    }
    for (tw_attr attr = (tw_attr)count - 1; attr > TW_ROOT_ATTR; attr--) {
        links[attr] = first_child[state->attrs.items[attr].parent];
        first_child[state->attrs.items[attr].parent] = attr;
    }
    links[TW_ROOT_ATTR] = finish_attribute(state, &state->attrs.items[TW_ROOT_ATTR], end_ns);
    for (tw_attr parent = 0; parent < count; parent++) {
        for (tw_attr attr = first_child[parent], next; attr; attr = next) {
            next = links[attr];
            links[attr] = finish_attribute(state, &state->attrs.items[attr], end_ns);
        }
    }
    free(first_child);
    return links;
}

bool tw_state_close(struct tw_state_builder *state, struct tw_range span, struct tw_error *err)
{
    struct tw_store *store = state->writer.store;
    struct tw_buffer attributes = { 0 };
    tw_block_id *roots = finish_attributes(state, span.end_ns);

    if (!roots)
        return tw_fail_memory(err);
    tw_buffer_add_signed(&attributes, span.start_ns);
    tw_buffer_add_signed(&attributes, span.end_ns);
    tw_buffer_add_varint(&attributes, state->attrs.count);
    for (size_t i = 0; i < state->attrs.count; i++) {
        struct attribute *attribute = &state->attrs.items[i];

        tw_buffer_add_varint(&attributes, attribute->parent);
        tw_buffer_add_varint(&attributes, attribute->name);
        tw_buffer_add_varint(&attributes, roots[i]);
    }
    free(roots);
    bool ok = tw_state_check(state, err) && tw_state_names_save(&state->names, store, err) &&
              tw_store_put(store, "state.attributes", &attributes, err) &&
              tw_store_put(store, "state.facts", &state->facts, err);

    tw_buffer_free(&attributes);
    return ok;
}
