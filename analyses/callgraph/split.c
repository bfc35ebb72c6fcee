#include "analyses/callgraph/split.h"

enum { HANDFUL_CALLS = 8192 };

struct span {
    struct tw_record frame;
    uint64_t id;
};

struct splitter {
    struct tw_split_calls *split;
    const struct tw_split_request *request;
    struct tw_field_values values;
    struct tw_walker *walker;
    bool in_spans;
    tw_walked taken;
    struct tw_sums sums; /* Of the stack in hand. */
    struct tw_intervals cursor;
    TW_ARRAY(struct span) spans; /* Those of one track that have a field. */
    struct tw_buffer scratch, name;
};

void tw_split_calls_free(struct tw_split_calls *split)
{
    tw_call_index_free(&split->index);
    tw_buffer_free(&split->sums);
    free(split->sums_ends.items);
}

static struct tw_str plain_name(struct splitter *splitter, const struct tw_record *frame)
{
    return tw_stacks_call_name(splitter->request->stacks, splitter->request->symbols,
                               tw_value_unpack(frame->payload.tag, frame->payload.value),
                               &splitter->scratch);
}

static tw_name name_frame(void *context, const struct tw_record *frame)
{
    struct splitter *splitter = context;
    struct tw_str plain = plain_name(splitter, frame);
    const struct tw_field_value *value = tw_field_value_of(&splitter->values, frame, plain);

    splitter->name.size = 0;
    tw_buffer_add_str(&splitter->name, plain);
    if (value) {
        tw_buffer_add_str(&splitter->name, TW_STR(": "));
        tw_buffer_add_str(&splitter->name, tw_names_text(&splitter->values.texts, value->text));
        splitter->split->has_split = true;
    }
    if (splitter->in_spans)
        tw_buffer_add_str(&splitter->name, TW_ASYNC_SUFFIX);
    return tw_names_intern(&splitter->split->index.names, tw_buffer_str(&splitter->name));
}

static bool sum_taken(struct splitter *splitter, struct tw_error *err)
{
    for (size_t i = 0; i < splitter->taken.count; i++)
        tw_sums_add_clipped(&splitter->sums, &splitter->taken.items[i], splitter->request->range);
    splitter->taken.count = 0;
    return tw_go_on(splitter->request->cancel, err);
}

static bool sum_calls(struct splitter *splitter, const struct tw_stack *stack, struct tw_error *err)
{
    enum tw_step step = tw_walk_calls(splitter->walker, stack, err) ? TW_STEP_ITEM : TW_STEP_FAILED;

    splitter->in_spans = false;
    while (step == TW_STEP_ITEM) {
        step = tw_walk_on(splitter->walker, &splitter->taken, HANDFUL_CALLS, err);
        if (step != TW_STEP_FAILED && !sum_taken(splitter, err))
            return false;
    }
    return step == TW_STEP_END;
}

static bool sum_span(struct splitter *splitter, const struct tw_record *frame, bool is_first,
                     struct tw_error *err)
{
    return tw_walk_span(splitter->walker, frame, is_first, &splitter->taken, err) &&
           sum_taken(splitter, err);
}

/* Keeps the spans that have a field, to be nested. Any other stands alone. */
static bool read_lane(struct splitter *splitter, tw_attr lane, struct tw_error *err)
{
    const struct tw_record *frame;
    enum tw_step step;

    tw_intervals_seek_valued(&splitter->cursor, splitter->request->stacks->state, lane);
    while ((step = tw_series_next(&splitter->cursor.records, &frame, err)) == TW_STEP_ITEM) {
        const struct tw_field_value *value =
            tw_field_value_of(&splitter->values, frame, plain_name(splitter, frame));

        if (value && !tw_array_push(&splitter->spans, (struct span){ *frame, value->span_id }))
            return tw_fail_memory(err);
        if (!value && splitter->request->spans == TW_ALL_SPANS
                ? !sum_span(splitter, frame, true, err)
                : !tw_go_on(splitter->request->cancel, err))
            return false;
    }
    return step == TW_STEP_END;
}

static int by_id_and_nesting(const void *left, const void *right)
{
    const struct span *a = left;
    const struct span *b = right;

    if (a->id != b->id)
        return TW_COMPARE(a->id, b->id);
    if (a->frame.start_ns != b->frame.start_ns)
        return TW_COMPARE(a->frame.start_ns, b->frame.start_ns);
    return a->frame.end_ns != b->frame.end_ns
               ? TW_COMPARE(b->frame.end_ns, a->frame.end_ns)
               : TW_COMPARE(a->frame.payload.first, b->frame.payload.first);
}

static bool sum_spans(struct splitter *splitter, tw_attr lanes, struct tw_error *err)
{
    const struct tw_state *state = splitter->request->stacks->state;
    bool ok = true;

    splitter->in_spans = true;
    splitter->spans.count = 0;
    for (tw_attr lane = tw_state_first_child(state, lanes); ok && lane;
         lane = tw_state_next_sibling(state, lane))
        ok = read_lane(splitter, lane, err);
    tw_array_sort(&splitter->spans, by_id_and_nesting);
    for (size_t i = 0; ok && i < splitter->spans.count; i++) {
        const struct span *span = &splitter->spans.items[i];

        ok = sum_span(splitter, &span->frame, i == 0 || span[-1].id != span->id, err);
    }
    return ok;
}

static bool add_list(struct splitter *splitter, uint32_t number, struct tw_error *err)
{
    struct tw_split_calls *split = splitter->split;
    const struct tw_stack *stack = &splitter->request->stacks->stacks.items[number];

    tw_sums_clear(&splitter->sums);
    if ((stack->calls && !sum_calls(splitter, stack, err)) ||
        (stack->async && splitter->request->spans && !sum_spans(splitter, stack->async, err)))
        return false;
    tw_sums_encode(&splitter->sums, &split->sums);
    return (tw_array_push(&split->sums_ends, split->sums.size) &&
            tw_array_push(&split->index.lists, (struct tw_call_list){ .stack = number })) ||
           tw_fail_memory(err);
}

bool tw_split_calls(struct tw_split_calls *split, const struct tw_split_request *request,
                    struct tw_error *err)
{
    const struct tw_stacks *stacks = request->stacks;
    struct splitter splitter = { split, request, { request->rules } };

    split->index.stacks = stacks;
    splitter.walker =
        tw_walker_create(stacks->state, &split->index.paths, &split->index.names, err);
    bool ok = splitter.walker && tw_field_values_read(&splitter.values, request->trace,
                                                      request->range, request->cancel, err);

    if (ok)
        tw_walker_name_with(splitter.walker, name_frame, &splitter);
    for (uint32_t i = 0; ok && i < stacks->stacks.count; i++) {
        if (stacks->stacks.items[i].calls || stacks->stacks.items[i].async)
            ok = add_list(&splitter, i, err);
    }
    split->measure =
        (struct tw_call_measure){ TW_CALLS_MEASURE, TW_UNIT_NS, .end = split->index.lists.count };
    ok = ok && tw_buffer_check(&splitter.name, err) && tw_buffer_check(&splitter.scratch, err) &&
         tw_buffer_check(&split->sums, err) && tw_names_check(&split->index.names, err);
    tw_walker_destroy(splitter.walker);
    tw_field_values_free(&splitter.values);
    free(splitter.taken.items);
    tw_sums_free(&splitter.sums);
    tw_intervals_free(&splitter.cursor);
    free(splitter.spans.items);
    tw_buffer_free(&splitter.scratch);
    tw_buffer_free(&splitter.name);
    return ok;
}

bool tw_split_calls_sum(const struct tw_split_calls *split, size_t first, size_t end,
                        struct tw_sums *sums, struct tw_error *err)
{
    for (size_t i = first; i < end; i++) {
        struct tw_decoder in = tw_buffer_decoder(&split->sums);

        in.end = in.at + split->sums_ends.items[i];
        in.at += i ? split->sums_ends.items[i - 1] : 0;
        tw_sums_decode(sums, &in, split->index.paths.count);
    }
    return !sums->failed || tw_fail_memory(err);
}
