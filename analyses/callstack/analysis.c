#include "analyses/callstack/analysis.h"

#include "analyses/callstack/flame_chart.h"
#include "analyses/callstack/recorder.h"
#include "analyses/callstack/tables.h"
#include "analyses/common/processes/model.h"

static void close_result(void *data)
{
    struct tw_recorded_stacks *result = data;

    tw_stacks_free(&result->stacks);
    free(result->periods.list.items);
    tw_map_free(&result->by_thread);
    tw_state_destroy(result->state);
    free(result);
}

static bool load_mappings(struct tw_mappings *mappings, struct tw_store *store,
                          struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };
    bool ok = tw_store_get(store, TW_MAPPINGS_PART, &bytes, err);
    struct tw_decoder in = tw_buffer_decoder(&bytes);

    ok = ok && (tw_mappings_decode(mappings, &in) || tw_fail_memory(err)) &&
         tw_store_check_decoded(store, &in, err);
    tw_buffer_free(&bytes);
    return ok;
}

static bool map_threads(struct tw_recorded_stacks *result, struct tw_error *err)
{
    for (size_t i = 0; i < result->stacks.stacks.count; i++) {
        const struct tw_stack *stack = &result->stacks.stacks.items[i];
        tw_thread_number thread = tw_thread_of_stack(&result->stacks, stack);

        if (thread && !tw_map_put(&result->by_thread, thread, 0, stack->thread))
            return tw_fail_memory(err);
    }
    return true;
}

static void *open_result(struct tw_store *store, const void *const *sources, struct tw_error *err)
{
    static const struct tw_stack_pattern pattern = { "Processes/*", "*", "CallStack" };
    struct tw_recorded_stacks *result = tw_alloc(1, sizeof *result, err);

    (void)sources;
    if (!result)
        return NULL;
    result->state = tw_state_open(store, err);
    if (result->state && tw_stacks_find(&result->stacks, result->state, &pattern, err) &&
        tw_periods_load(&result->periods, store, err) && map_threads(result, err) &&
        load_mappings(&result->stacks.mappings, store, err))
        return result;
    close_result(result);
    return NULL;
}

static const struct tw_state *state_of(const void *result)
{
    return ((const struct tw_stacks *)result)->state;
}

const struct tw_analysis_class tw_callstack_analysis = {
    .id = "callstack",
    .version = 12,
    .sources = { &tw_processes_analysis },
    .begin = tw_recorder_begin,
    .consume = tw_recorder_consume,
    .finish = tw_recorder_finish,
    .discard = tw_recorder_discard,
    .help = tw_recorder_help,
    .open = open_result,
    .close = close_result,
    .outputs = (const struct tw_output_class *const[]){ &tw_flame_chart_output,
                                                        &tw_older_flame_chart_output,
                                                        &tw_symbol_files_output, NULL },
    .state = state_of,
    .tables = (const struct tw_sql_table *const[]){ &tw_sql_calls_table, &tw_sql_async_spans_table,
                                                    &tw_sql_counters_table, &tw_sql_instants_table,
                                                    &tw_sql_samples_table,
                                                    &tw_sql_all_samples_table, NULL },
};
