#include "analyses/explain/analysis.h"

#include "analyses/callstack/analysis.h"
#include "analyses/explain/calls.h"
#include "analyses/explain/findings_output.h"
#include "analyses/explain/findings_query.h"
#include "analyses/explain/graph.h"
#include "analyses/explain/query.h"
#include "analyses/explain/wakeups.h"

const struct tw_analysis_class tw_explain_analysis = {
    .id = "explain",
    .sources = { &tw_callstack_analysis },
    .outputs = (const struct tw_output_class *const[]){ &tw_findings_output,
                                                        &tw_critical_paths_output, NULL },
    .queries =
        (const struct tw_query_class *const[]){ &tw_explain_query, &tw_findings_query, NULL },
    .causes = &tw_call_causes,
};

const struct tw_analysis_class tw_wakeups_analysis = {
    .id = "wakeups",
    .sources = { &tw_kernel_analysis },
    .causes = &tw_wakeup_causes,
};
