#include "analyses/compare/async_spans.h"

#include "analyses/callstack/analysis.h"

struct reader {
    struct tw_graph *graph;
    const struct tw_stacks *stacks;
    const struct tw_symbols *symbols;
    struct tw_range range; /* In the trace's own time. */
    struct tw_intervals cursor;
    struct tw_buffer scratch, name;
};

static bool add_span(struct reader *reader, const struct tw_interval *span, struct tw_error *err)
{
    int64_t length_ns =
        TW_MIN(span->end_ns, reader->range.end_ns) - TW_MAX(span->start_ns, reader->range.start_ns);

    if (length_ns < 0)
        return true;
    reader->name.size = 0;
    tw_buffer_add_str(&reader->name, tw_stacks_call_name(reader->stacks, reader->symbols,
                                                         span->value, &reader->scratch));
    tw_buffer_add_str(&reader->name, TW_ASYNC_SUFFIX);
    tw_name name = tw_names_intern(&reader->graph->names, tw_buffer_str(&reader->name));
    uint32_t node = tw_graph_child(reader->graph, 0, name, err);
    struct tw_graph_node one = { .min_ns = length_ns, .max_ns = length_ns };

    one.side[TW_SIDE_CURRENT] =
        span->detail.second & TW_FRAME_UNFINISHED
            ? (struct tw_graph_times){ .unfinished_calls = 1,
                                       .unfinished_ns = length_ns,
                                       .unfinished_self_ns = length_ns }
            : (struct tw_graph_times){ .calls = 1, .total_ns = length_ns, .self_ns = length_ns };
    if (node)
        tw_graph_node_add(&reader->graph->nodes.items[node], &one);
    return node;
}

static bool add_lanes(struct reader *reader, tw_attr lanes, struct tw_error *err)
{
    const struct tw_state *state = reader->stacks->state;

    for (tw_attr lane = tw_state_first_child(state, lanes); lane;
         lane = tw_state_next_sibling(state, lane)) {
        struct tw_interval span;
        enum tw_step step;

        tw_intervals_seek_valued(&reader->cursor, state, lane);
        while ((step = tw_intervals_next(&reader->cursor, &span, err)) == TW_STEP_ITEM) {
            if (span.value.type != TW_VALUE_NULL && !add_span(reader, &span, err))
                return false;
        }
        if (step == TW_STEP_FAILED)
            return false;
    }
    return true;
}

static bool add_trace(struct reader *reader, struct tw_experiment *experiment,
                      const struct tw_trace *trace, struct tw_error *err)
{
    reader->stacks = tw_index_result(trace->index, &tw_callstack_analysis, err);
    bool ok = reader->stacks;

    for (size_t i = 0; ok && i < reader->stacks->stacks.count; i++) {
        tw_attr lanes = reader->stacks->stacks.items[i].async;

        if (!lanes)
            continue;
        if (!reader->symbols)
            reader->symbols =
                tw_symbols_get(reader->stacks->symbols, trace->index, experiment, err);
        ok = reader->symbols && tw_go_on(&experiment->cancel, err) && add_lanes(reader, lanes, err);
    }
    return ok && tw_buffer_check(&reader->name, err);
}

bool tw_graph_add_async_spans(struct tw_graph *graph, struct tw_experiment *experiment,
                              struct tw_range range, struct tw_error *err)
{
    bool ok = true;

    for (size_t i = 0; ok && i < experiment->trace_count; i++) {
        const struct tw_clock_map clock = tw_trace_clock(&experiment->traces[i]);
        struct reader reader = { .graph = graph, .range = tw_clock_range_to_own(&clock, range) };

        ok = add_trace(&reader, experiment, &experiment->traces[i], err);
        tw_symbols_release(reader.symbols);
        tw_intervals_free(&reader.cursor);
        tw_buffer_free(&reader.scratch);
        tw_buffer_free(&reader.name);
    }
    return ok && tw_names_check(&graph->names, err);
}
