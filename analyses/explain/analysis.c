#include "analyses/explain/analysis.h"

#include "analyses/explain/critical_path.h"
#include "analyses/explain/query.h"

const struct tw_analysis_class tw_explain_analysis = {
    .id = "explain",
    .sources = { &tw_kernel_analysis },
    .queries = (const struct tw_query_class *const[]){ &tw_explain_query, NULL },
    .attachments =
        (const struct tw_attachment[]){ { &tw_thread_status_output, &tw_critical_path_type },
                                        { NULL } },
};
