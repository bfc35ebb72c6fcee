/* Applies the rule of analyses/common/causes/outliers.h to the calls of each name. */
#include "analyses/slow_calls/outliers.h"

#include "analyses/common/causes/outliers.h"
#include "analyses/slow_calls/waits.h"

struct function {
    struct tw_sum sum;
    int64_t recursive_count;
    bool is_suspect;
    TW_ARRAY(struct tw_outlier) longest;
};

struct search {
    const struct tw_call_index *index;
    const struct tw_symbols *call_symbols;
    struct tw_outliers *outliers;
    int64_t least_ns;                    /* Of an outlier. */
    TW_ARRAY(struct function) functions; /* By name. */
    struct tw_buffer scratch;
};

void tw_outliers_free(struct tw_outliers *outliers)
{
    free(outliers->list.items);
    tw_names_free(&outliers->names);
}

/* Or NULL if memory ran out. */
static struct function *function_named(struct search *search, struct tw_str text)
{
    tw_name name = tw_names_intern(&search->outliers->names, text);

    return tw_array_extend(&search->functions, name + 1) ? &search->functions.items[name] : NULL;
}

static bool sum_by_name(struct search *search, const struct tw_symbols *symbols,
                        const atomic_bool *cancel, struct tw_error *err)
{
    const struct tw_call_index *index = search->index;
    const size_t name_limit = tw_names_limit(&index->names);
    struct tw_sums sums = { 0 };
    bool ok = tw_segment_index_sum(&index->durations, TW_ALL_TIME, cancel, &sums, err);

    for (size_t i = 0; ok && i < sums.keys.count; i++) {
        const uint32_t key = sums.keys.items[i];
        const struct tw_call_variant *variant =
            key < name_limit ? NULL : &index->variants.items[key - name_limit];

        if (variant && variant->is_unfinished)
            continue;
        struct function *function =
            function_named(search, tw_symbols_text(symbols, variant ? variant->name : key));

        ok = function || tw_fail_memory(err);
        if (ok) {
            tw_sum_merge(&function->sum, &sums.sums.items[i]);
            function->recursive_count += variant ? sums.sums.items[i].count : 0;
        }
    }
    tw_sums_free(&sums);
    return ok;
}

static bool mark_suspects(struct search *search)
{
    bool has_any = false;

    for (tw_name name = 1; name < search->functions.count; name++) {
        struct function *function = &search->functions.items[name];
        const struct tw_sum *sum = &function->sum;

        /* Calls that often hold one another are not alike. */
        function->is_suspect = tw_may_have_outliers(sum, search->least_ns) &&
                               function->recursive_count <= sum->count / TW_OUTLIER_RARITY &&
                               !tw_name_waits(tw_names_text(&search->outliers->names, name));
        has_any |= function->is_suspect;
    }
    return has_any;
}

static void keep_longest(struct function *function)
{
    tw_array_sort(&function->longest, tw_by_falling_length);
    function->longest.count = TW_MIN(function->longest.count, TW_MOST_OUTLIERS + 1);
}

static bool take_call(struct search *search, struct tw_outlier call, struct tw_value value)
{
    struct function *function =
        function_named(search, tw_stacks_call_name(search->index->stacks, search->call_symbols,
                                                   value, &search->scratch));

    if (!function || !function->is_suspect)
        return function;
    if (function->longest.count > 4 * TW_MOST_OUTLIERS)
        keep_longest(function);
    call.name = (tw_name)(function - search->functions.items);
    return tw_array_push(&function->longest, call);
}

static bool read_long_calls(struct search *search, const struct tw_stack *stack,
                            int64_t shortest_ns, struct tw_error *err)
{
    const struct tw_state *state = search->index->stacks->state;
    struct tw_intervals cursor = { 0 };
    struct tw_outlier call = { .stack = stack };
    enum tw_step step = TW_STEP_END;
    bool has_long = true; /* A callee is no longer than its caller. */

    for (tw_attr frame = tw_state_first_child(state, stack->calls);
         frame && has_long && step == TW_STEP_END;
         frame = tw_state_next_sibling(state, frame), call.depth++) {
        struct tw_interval each;

        has_long = false;
        tw_intervals_seek_long(&cursor, state, frame, TW_TIME_MIN, shortest_ns);
        while ((step = tw_intervals_next(&cursor, &each, err)) == TW_STEP_ITEM) {
            if (!each.value.type || each.end_ns - each.start_ns < shortest_ns)
                continue;
            has_long = true;
            call.times = (struct tw_range){ each.start_ns, each.end_ns };
            if (!(each.detail.second & TW_FRAME_UNFINISHED) &&
                !take_call(search, call, each.value)) {
                tw_intervals_free(&cursor);
                return tw_fail_memory(err);
            }
        }
    }
    tw_intervals_free(&cursor);
    return step == TW_STEP_END;
}

static int by_place(const void *left, const void *right)
{
    const struct tw_outlier *a = left;
    const struct tw_outlier *b = right;

    if (a->stack != b->stack)
        return TW_COMPARE(a->stack, b->stack);
    return a->times.start_ns != b->times.start_ns ? TW_COMPARE(a->times.start_ns, b->times.start_ns)
                                                  : TW_COMPARE(a->depth, b->depth);
}

/* One delay makes an outlier of each call around it. The outermost tells the story. */
static bool list_outermost(struct search *search, struct tw_error *err)
{
    struct tw_outliers *outliers = search->outliers;
    size_t kept = 0;

    for (size_t name = 1; name < search->functions.count; name++) {
        struct function *function = &search->functions.items[name];
        int64_t usual_ns = 0;

        keep_longest(function);
        const struct tw_longest longest = { function->longest.items, function->longest.count,
                                            sizeof *function->longest.items };

        for (size_t i = tw_count_outliers(&function->sum, longest, search->least_ns, &usual_ns);
             i--;) {
            function->longest.items[i].usual_ns = usual_ns;
            if (!tw_array_push(&outliers->list, function->longest.items[i]))
                return tw_fail_memory(err);
        }
    }
    tw_array_sort(&outliers->list, by_place);
    for (size_t i = 0; i < outliers->list.count; i++) {
        const struct tw_outlier *each = &outliers->list.items[i];

        if (!kept || outliers->list.items[kept - 1].stack != each->stack ||
            outliers->list.items[kept - 1].times.end_ns <= each->times.start_ns)
            outliers->list.items[kept++] = *each;
    }
    outliers->list.count = kept;
    tw_array_sort(&outliers->list, tw_by_falling_length);
    return true;
}

bool tw_outliers_find(struct tw_outliers *outliers, const struct tw_call_index *index,
                      const struct tw_symbols *symbols, const struct tw_symbols *call_symbols,
                      const atomic_bool *cancel, struct tw_error *err)
{
    const struct tw_stacks *stacks = index->stacks;
    struct search search = { index, call_symbols, outliers,
                             tw_outlier_least_ns(tw_state_span(stacks->state)) };
    bool ok = sum_by_name(&search, symbols, cancel, err);
    const bool has_suspects = mark_suspects(&search);

    for (size_t i = 0; ok && has_suspects && i < stacks->stacks.count; i++)
        ok = !stacks->stacks.items[i].calls ||
             (tw_go_on(cancel, err) && read_long_calls(&search, &stacks->stacks.items[i],
                                                       search.least_ns / TW_OUTLIER_GAP, err));
    ok = ok && list_outermost(&search, err) && tw_names_check(&outliers->names, err) &&
         tw_buffer_check(&search.scratch, err);
    for (size_t name = 0; name < search.functions.count; name++)
        free(search.functions.items[name].longest.items);
    free(search.functions.items);
    tw_buffer_free(&search.scratch);
    return ok;
}
