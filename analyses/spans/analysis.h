/* Distributed spans: their requests, and the views, the table and the critical path of those. */
#pragma once

#include "analyses/callgraph/analysis.h"
#include "analyses/spans/pages.h"

/* All but `spans` is zeroed in a trace that has none. */
struct tw_span_result {
    struct tw_stacks stacks; /* First, so that this is a result for the flame chart. */
    struct tw_span_store spans;
    struct tw_state *state;
    struct tw_call_index *calls; /* NULL if there are too many paths. */
    /* The spans that ended. A segment's key is its operation, and its owner the span's number. */
    struct tw_segment_list segments;
    int64_t longest_ns;
    struct tw_segment_index durations;
};

extern const struct tw_analysis_class tw_spans_analysis;

/* The `applies` of all that it offers. */
bool tw_has_spans(const void *result);

/* What the folder's files add to the descriptor. */
extern const struct tw_output_class tw_waterfall_output, tw_span_flame_chart_output,
    tw_span_flame_graph_output, tw_span_statistics_output, tw_span_table_output,
    tw_span_scatter_output, tw_span_density_output;
extern const struct tw_sql_table tw_sql_spans_table;
extern const struct tw_cause_source tw_span_causes;
extern const struct tw_finder tw_span_finder;
extern const struct tw_aligner tw_span_aligner;
