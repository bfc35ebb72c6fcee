#include "analyses/links/cursor.h"

#include "analyses/workspace/experiment.h"

enum { SLICE_LINKS = 1 << 15, MOST_AT_ONE_INSTANT = 1 << 21 };

void tw_link_cursor_seek(struct tw_link_cursor *cursor, const struct tw_link_scope *scope,
                         struct tw_link_query query)
{
    cursor->scope = scope;
    cursor->query = query;
    cursor->slice_ns = TW_TIME_MAX;
    cursor->at = cursor->links.count = 0;
}

static int compare_ends(const struct tw_link_end *a, const struct tw_link_end *b)
{
    if (a->ts_ns != b->ts_ns)
        return TW_COMPARE(a->ts_ns, b->ts_ns);
    if (a->trace != b->trace)
        return TW_COMPARE(a->trace, b->trace);
    if (a->thread != b->thread)
        return TW_COMPARE(a->thread, b->thread);
    return a->call != b->call ? TW_COMPARE(a->call, b->call) : TW_COMPARE(a->name, b->name);
}

static int by_side(const void *left, const void *right, void *context)
{
    const struct tw_link *a = left;
    const struct tw_link *b = right;
    enum tw_link_side side = *(const enum tw_link_side *)context;
    int order = compare_ends(&a->ends[side], &b->ends[side]);

    order = order ? order : compare_ends(&a->ends[!side], &b->ends[!side]);
    order = order ? order : strcmp(a->kind, b->kind);
    return order ? order : tw_str_compare(a->name, b->name);
}

/* Reads the next slice of time. One that has too many links is narrowed, and gives none. */
static bool read_slice(struct tw_link_cursor *cursor, struct tw_error *err)
{
    struct tw_range *rest = &cursor->query.range;
    struct tw_link_query slice = cursor->query;
    int64_t length_ns = TW_MIN(cursor->slice_ns, rest->end_ns - rest->start_ns);

    slice.range.end_ns = rest->start_ns + length_ns;
    slice.most = length_ns ? SLICE_LINKS : MOST_AT_ONE_INSTANT;
    cursor->at = cursor->links.count = 0;
    if (!tw_links_find(NULL, cursor->scope, &slice, &cursor->links, err))
        return false;
    if (cursor->links.count > slice.most) {
        cursor->links.count = 0;
        cursor->slice_ns = length_ns / 4;
        return length_ns || tw_fail(err, TW_ERR_LIMIT, "two million links share one instant");
    }
    if (cursor->links.count < SLICE_LINKS / 3)
        cursor->slice_ns = TW_MIN(length_ns, TW_TIME_MAX / 2) * 2 + 1;
    if (cursor->links.count > 1)
        qsort_r(cursor->links.items, cursor->links.count, sizeof *cursor->links.items, by_side,
                &slice.side);
    rest->start_ns = slice.range.end_ns + 1;
    return true;
}

enum tw_step tw_link_cursor_next(struct tw_link_cursor *cursor, struct tw_link **link,
                                 struct tw_error *err)
{
    while (cursor->at == cursor->links.count) {
        if (cursor->query.range.start_ns > cursor->query.range.end_ns)
            return TW_STEP_END;
        if (!read_slice(cursor, err))
            return TW_STEP_FAILED;
    }
    *link = &cursor->links.items[cursor->at++];
    return TW_STEP_ITEM;
}

struct tw_link_query tw_query_for_call(const struct tw_stacks *stacks,
                                       const struct tw_found_call *call, enum tw_link_side side)
{
    return (struct tw_link_query){ tw_call_id_trace(call->id),
                                   side,
                                   { call->frame.start_ns, call->frame.end_ns },
                                   tw_thread_of_stack(stacks, tw_stacks_owner(stacks, call->row)) };
}

void tw_link_end_complete(struct tw_link_end *end, const struct tw_recorded_stacks *recorded,
                          struct tw_call_finder *finder)
{
    const struct tw_stack *stack = end->row ? NULL : tw_stack_of_thread(recorded, end->thread);

    if (!stack || !stack->calls)
        return;
    struct tw_found_call call = tw_call_at(finder, stack, end->ts_ns);

    end->row = call.row ? call.row : tw_state_first_child(recorded->state, stack->calls);
    end->call = call.id;
    end->name = call.frame.value.string;
}

static const void *result_in(const struct tw_link_scope *scope, uint32_t trace,
                             const struct tw_analysis_class *analysis, struct tw_error *err)
{
    const struct tw_experiment *experiment = scope->context;

    return tw_index_result(experiment->traces[trace].index, analysis, err);
}

static struct tw_clock_map clock_in(const struct tw_link_scope *scope, uint32_t trace)
{
    const struct tw_experiment *experiment = scope->context;

    return tw_trace_clock(&experiment->traces[trace]);
}

struct tw_link_scope tw_link_scope_of(struct tw_experiment *experiment)
{
    return (struct tw_link_scope){ experiment->trace_count, result_in, clock_in, experiment,
                                   &experiment->cancel };
}
