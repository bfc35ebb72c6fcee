#include "analyses/gpu/analysis.h"

#include "analyses/gpu/aligner.h"
#include "analyses/gpu/builder.h"
#include "analyses/gpu/causes.h"
#include "analyses/gpu/findings.h"
#include "analyses/gpu/outputs.h"
#include "analyses/gpu/result.h"
#include "analyses/gpu/tables.h"

static const struct tw_stored_links *launches_of(const void *result)
{
    return tw_gpu_applies(result) ? &((const struct tw_gpu *)result)->links : NULL;
}

const struct tw_analysis_class tw_gpu_analysis = {
    .id = "gpu",
    .version = 1,
    .sources = { &tw_processes_analysis },
    .begin = tw_gpu_begin,
    .consume = tw_gpu_consume,
    .finish = tw_gpu_finish,
    .discard = tw_gpu_discard,
    .open = tw_gpu_open,
    .close = tw_gpu_close,
    .outputs = (const struct tw_output_class *const[]){ &tw_gpu_activity_output,
                                                        &tw_gpu_time_output, NULL },
    .tables =
        (const struct tw_sql_table *const[]){ &tw_sql_gpu_activities_table, &tw_sql_gpu_time_table,
                                              &tw_sql_collectives_table, NULL },
    .links = &(const struct tw_link_source){ .kind = "launch", .stored = launches_of },
    .causes = &tw_gpu_causes,
    .aligner = &tw_collectives_aligner,
    .findings = &tw_gpu_finder,
};
