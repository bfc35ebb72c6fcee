#include "analyses/callstack/stacks.h"

struct ordered {
    tw_attr attr;
    bool is_track;
    int64_t sort_index, id;
    struct tw_str name;
};

typedef TW_ARRAY(struct ordered) ordered_list;

struct tw_value tw_stacks_id(const struct tw_stacks *stacks, tw_attr attr)
{
    struct tw_value id = tw_state_fact(stacks->state, attr, TW_FACT_ID);
    int64_t number;

    if (id.type || !attr || tw_state_fact(stacks->state, attr, TW_FACT_NAME).type)
        return id;
    return tw_str_to_int(tw_state_name(stacks->state, attr), &number)
               ? TW_INTEGER(number)
               : TW_STRING(tw_state_name_number(stacks->state, attr));
}

struct tw_str tw_stacks_name(const struct tw_stacks *stacks, tw_attr attr)
{
    struct tw_value name = tw_state_fact(stacks->state, attr, TW_FACT_NAME);

    return name.type == TW_VALUE_STRING ? tw_names_text(tw_state_names(stacks->state), name.string)
                                        : tw_state_name(stacks->state, attr);
}

static int in_shown_order(const void *left, const void *right)
{
    const struct ordered *a = left;
    const struct ordered *b = right;

    if (a->is_track != b->is_track)
        return TW_COMPARE(a->is_track, b->is_track);
    if (a->sort_index != b->sort_index)
        return TW_COMPARE(a->sort_index, b->sort_index);
    if (a->id != b->id)
        return TW_COMPARE(a->id, b->id);
    int order = a->id == INT64_MAX ? tw_str_compare(a->name, b->name) : 0;

    return order ? order : TW_COMPARE(a->attr, b->attr);
}

static bool list_level(const struct tw_stacks *stacks, tw_attr from, const char *pattern,
                       ordered_list *list)
{
    tw_attrs found = { 0 };
    bool ok = tw_state_match(stacks->state, from, pattern ? pattern : "", &found);

    for (size_t i = 0; ok && i < found.count; i++) {
        tw_attr attr = found.items[i];
        struct tw_value id = tw_stacks_id(stacks, attr);

        ok = tw_array_push(
            list, (struct ordered){ attr, !id.type,
                                    tw_state_fact(stacks->state, attr, TW_FACT_ORDER).integer,
                                    id.type == TW_VALUE_INTEGER ? id.integer : INT64_MAX,
                                    tw_state_name(stacks->state, attr) });
    }
    free(found.items);
    tw_array_sort(list, in_shown_order);
    return ok;
}

/* Marks an attribute and its children as belonging to the last stack, and counts the children. */
static uint32_t claim(struct tw_stacks *stacks, tw_attr attr)
{
    uint32_t count = 0;

    stacks->owners.items[attr] = (uint32_t)stacks->stacks.count;
    for (tw_attr child = tw_state_first_child(stacks->state, attr); child;
         child = tw_state_next_sibling(stacks->state, child), count++)
        stacks->owners.items[child] = (uint32_t)stacks->stacks.count;
    return count;
}

enum tw_unit tw_stacks_row_unit(const struct tw_state *state, tw_attr sample_row)
{
    uint64_t unit = (uint64_t)tw_state_fact(state, sample_row, TW_FACT_UNIT).integer;

    return unit <= TW_UNIT_BYTES ? (enum tw_unit)unit : TW_UNIT_COUNT;
}

struct tw_str tw_stacks_counter_unit(const struct tw_state *state, tw_attr counter)
{
    struct tw_value unit = tw_state_fact(state, counter, TW_FACT_UNIT);

    return tw_names_text(tw_state_names(state),
                         unit.type == TW_VALUE_STRING ? unit.string : TW_NO_NAME);
}

static bool add_measures(struct tw_stacks *stacks, struct tw_stack *stack)
{
    const struct tw_state *state = stacks->state;

    for (tw_attr row = tw_state_first_child(state, stack->sample_rows); row;
         row = tw_state_next_sibling(state, row)) {
        uint64_t number = (uint64_t)tw_state_fact(state, row, TW_FACT_MEASURE).integer;

        if (number >= tw_state_attr_count(state))
            continue;
        if (!tw_array_extend(&stacks->measures, number + 1) ||
            !tw_map_put(&stacks->sample_rows, stack->sample_rows, number, row))
            return false;
        stacks->measures.items[number] =
            (struct tw_measure){ tw_state_name_number(state, row), tw_stacks_row_unit(state, row) };
    }
    stack->samples = tw_stacks_samples(stacks, stack, 0);
    return true;
}

static bool add_stack(struct tw_stacks *stacks, const struct tw_stack_pattern *pattern,
                      tw_attr process, tw_attr base)
{
    const struct tw_state *state = stacks->state;
    struct tw_stack stack = { .process = pattern->process ? process : 0,
                              .thread = pattern->thread ? base : 0 };
    tw_attrs calls = { 0 };
    bool ok = tw_state_match(state, base, pattern->stack ? pattern->stack : "", &calls);

    stack.calls = calls.count ? calls.items[0] : 0;
    free(calls.items);
    if (pattern->stack) {
        stack.async = tw_state_find(state, base, TW_STACKS_ASYNC);
        stack.counter = tw_state_find(state, base, TW_STACKS_COUNTER);
        stack.instants = tw_state_find(state, base, TW_STACKS_INSTANTS);
        stack.labels = tw_state_find(state, base, TW_STACKS_LABELS);
        stack.sampled = tw_state_find(state, base, TW_STACKS_SAMPLED);
        stack.sample_rows = tw_state_find(state, base, TW_STACKS_SAMPLES);
    }
    if (!ok || !(stack.calls || stack.async || stack.counter || stack.instants || stack.labels ||
                 stack.sample_rows))
        return ok;
    if ((stack.sample_rows && !add_measures(stacks, &stack)) ||
        !tw_array_push(&stacks->stacks, stack))
        return false;
    claim(stacks, base);
    if (stack.async)
        claim(stacks, stack.async);
    if (stack.labels)
        claim(stacks, stack.labels);
    if (stack.sampled)
        claim(stacks, stack.sampled);
    if (stack.calls)
        tw_array_last(&stacks->stacks)->depth = claim(stacks, stack.calls);
    return true;
}

bool tw_stacks_find(struct tw_stacks *stacks, const struct tw_state *state,
                    const struct tw_stack_pattern *pattern, struct tw_error *err)
{
    ordered_list processes = { 0 };
    ordered_list threads = { 0 };

    stacks->state = state;
    stacks->symbols = tw_symbol_cache_create(tw_state_names(state), &stacks->mappings, err);
    bool ok = stacks->symbols && tw_array_extend(&stacks->owners, tw_state_attr_count(state)) &&
              list_level(stacks, TW_ROOT_ATTR, pattern->process, &processes);

    for (size_t p = 0; ok && p < processes.count; p++) {
        threads.count = 0;
        ok = list_level(stacks, processes.items[p].attr, pattern->thread, &threads);
        for (size_t t = 0; ok && t < threads.count; t++)
            ok = add_stack(stacks, pattern, processes.items[p].attr, threads.items[t].attr);
    }
    free(processes.items);
    free(threads.items);
    return ok || tw_fail_memory(err);
}

void tw_stacks_free(struct tw_stacks *stacks)
{
    tw_symbol_cache_destroy(stacks->symbols);
    tw_mappings_free(&stacks->mappings);
    free(stacks->stacks.items);
    free(stacks->owners.items);
    free(stacks->measures.items);
    tw_map_free(&stacks->sample_rows);
}

const struct tw_stack *tw_stacks_owner(const struct tw_stacks *stacks, uint32_t attr)
{
    uint32_t place = attr < stacks->owners.count ? stacks->owners.items[attr] : 0;

    return place ? &stacks->stacks.items[place - 1] : NULL;
}

bool tw_stacks_is_frame(const struct tw_stacks *stacks, uint32_t attr)
{
    const struct tw_stack *stack = tw_stacks_owner(stacks, attr);
    tw_attr parent = stack ? tw_state_parent(stacks->state, attr) : TW_ROOT_ATTR;

    return parent && (parent == stack->calls || parent == stack->async || parent == stack->labels ||
                      parent == stack->sampled);
}

struct tw_str tw_stacks_call_name(const struct tw_stacks *stacks, const struct tw_symbols *symbols,
                                  struct tw_value value, struct tw_buffer *scratch)
{
    if (value.type == TW_VALUE_STRING)
        return tw_symbols_text(symbols, value.string);
    tw_buffer_clear(scratch);
    tw_state_format(stacks->state, value, scratch);
    return tw_buffer_str(scratch);
}
