#include "analyses/explain/analysis.h"

#include "analyses/explain/query.h"

const struct tw_analysis_class tw_explain_analysis = {
    .id = "explain",
    .source = &tw_kernel_analysis,
    .queries = (const struct tw_query_class *const[]){ &tw_explain_query, NULL },
};
