#include "analyses/callstack/analysis.h"

#include "analyses/callstack/flame_chart.h"
#include "analyses/callstack/recorder.h"
#include "analyses/processes/analysis.h"

struct result {
    struct tw_stacks stacks;
    struct tw_state *state;
};

static void close_result(void *data)
{
    struct result *result = data;

    tw_stacks_free(&result->stacks);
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

static void *open_result(struct tw_store *store, const void *source, struct tw_error *err)
{
    static const struct tw_stack_pattern pattern = { "Processes/*", "*", "CallStack" };
    struct result *result = tw_alloc(1, sizeof *result, err);

    (void)source;
    if (!result)
        return NULL;
    result->state = tw_state_open(store, err);
    if (result->state && tw_stacks_find(&result->stacks, result->state, &pattern, err) &&
        tw_arrows_open(&result->stacks.arrows, store, TW_FLOW_ARROWS, err) &&
        load_mappings(&result->stacks.mappings, store, err))
        return result;
    close_result(result);
    return NULL;
}

const struct tw_analysis_class tw_callstack_analysis = {
    .id = "callstack",
    .version = 6,
    .source = &tw_processes_analysis,
    .begin = tw_recorder_begin,
    .consume = tw_recorder_consume,
    .finish = tw_recorder_finish,
    .discard = tw_recorder_discard,
    .help = tw_recorder_help,
    .open = open_result,
    .close = close_result,
    .outputs = (const struct tw_output_class *const[]){ &tw_flame_chart_output,
                                                        &tw_older_flame_chart_output, NULL },
};
