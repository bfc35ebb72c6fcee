#include "analyses/gpu/tables/ranks.h"

bool tw_sql_ranks(struct tw_sql_trace *trace, struct tw_ranks *ranks, struct tw_error *err)
{
    ranks->count = 0;
    for (uint32_t i = 0; i < trace->trace_count; i++) {
        struct tw_sql_trace *each = tw_sql_sibling(trace, i);
        const struct tw_gpu *gpu = tw_sql_result(each, &tw_gpu_analysis, err);

        if (!gpu || (tw_gpu_applies(gpu) && !tw_sql_events(each, err)))
            return false;
        tw_ranks_add(ranks, gpu, &each->event_index.notes, each->clock);
    }
    return true;
}

bool tw_sql_list_rank(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    const struct tw_gpu *gpu = tw_sql_result(trace, &tw_gpu_analysis, err);
    struct tw_ranks ranks;

    if (!gpu || !tw_gpu_applies(gpu))
        return gpu;
    if (!tw_sql_processes(trace, err) || !tw_sql_events(trace, err))
        return false;
    ranks.count = 0;
    tw_ranks_add(&ranks, gpu, &trace->event_index.notes, trace->clock);
    bool is_given = ranks.items[0].is_given; /* Then the other traces do not matter. */

    return (is_given || tw_sql_ranks(trace, &ranks, err)) &&
           tw_sql_add_track(
               tracks,
               (struct tw_sql_track){ .source = gpu,
                                      .number = ranks.items[is_given ? 0 : trace->number].number },
               err);
}
