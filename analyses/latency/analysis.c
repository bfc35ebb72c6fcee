#include "analyses/latency/analysis.h"

#include "analyses/latency/outputs.h"
#include "analyses/latency/tables.h"

static bool derive(const struct tw_build *build, const void *const *sources, struct tw_error *err)
{
    const struct tw_kernel_result *kernel = sources[0];
    const struct tw_segment_list_set syscalls = tw_latencies_syscalls(&kernel->latencies);
    const struct tw_segment_list_set wakeups = tw_latencies_wakeups(&kernel->latencies);

    return tw_segment_index_build(&syscalls, build->store, "syscalls", build->threads,
                                  build->cancel, err) &&
           tw_segment_index_build(&wakeups, build->store, "wakeups", build->threads, build->cancel,
                                  err);
}

static void close_result(void *data)
{
    struct tw_latency_result *result = data;

    tw_segment_index_free(&result->syscalls);
    tw_segment_index_free(&result->wakeups);
    free(result);
}

static void *open_result(struct tw_store *store, const void *const *sources, struct tw_error *err)
{
    const struct tw_kernel_result *kernel = sources[0];
    const struct tw_segment_list_set syscalls = tw_latencies_syscalls(&kernel->latencies);
    const struct tw_segment_list_set wakeups = tw_latencies_wakeups(&kernel->latencies);
    struct tw_latency_result *result = tw_alloc(1, sizeof *result, err);

    if (!result)
        return NULL;
    result->kernel = kernel;
    if (tw_segment_index_open(&result->syscalls, &syscalls, store, "syscalls", err) &&
        tw_segment_index_open(&result->wakeups, &wakeups, store, "wakeups", err))
        return result;
    close_result(result);
    return NULL;
}

const struct tw_analysis_class tw_latency_analysis = {
    .id = "latency",
    .version = 3,
    .sources = { &tw_kernel_analysis },
    .derive = derive,
    .open = open_result,
    .close = close_result,
    .outputs = tw_latency_outputs,
    .tables =
        (const struct tw_sql_table *const[]){ &tw_sql_syscalls_table, &tw_sql_wakeups_table, NULL },
};
