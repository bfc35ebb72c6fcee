#include "analyses/spans/analysis.h"

#include "analyses/spans/build.h"

bool tw_has_spans(const void *result)
{
    return ((const struct tw_span_result *)result)->spans.span_count;
}

static const struct tw_call_index *calls_of(const void *result)
{
    return ((const struct tw_span_result *)result)->calls;
}

const struct tw_analysis_class tw_spans_analysis = {
    .id = "spans",
    .version = 1,
    .begin = tw_spans_begin,
    .consume = tw_spans_consume,
    .finish = tw_spans_finish,
    .discard = tw_spans_discard,
    .open = tw_spans_open,
    .close = tw_spans_close,
    .outputs =
        (const struct tw_output_class *const[]){
            &tw_waterfall_output, &tw_span_flame_chart_output, &tw_span_flame_graph_output,
            &tw_span_statistics_output, &tw_span_table_output, &tw_span_scatter_output,
            &tw_span_density_output, NULL },
    .tables = (const struct tw_sql_table *const[]){ &tw_sql_spans_table, NULL },
    .causes = &tw_span_causes,
    .aligner = &tw_span_aligner,
    .findings = &tw_span_finder,
    .calls = calls_of,
};
