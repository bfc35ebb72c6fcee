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

static void *open_result(struct tw_store *store, const void *source, struct tw_error *err)
{
    static const struct tw_stack_pattern pattern = { "Processes/*", "*", "CallStack" };
    struct result *result = tw_alloc(1, sizeof *result, err);

    (void)source;
    if (!result)
        return NULL;
    result->state = tw_state_open(store, err);
    if (result->state && tw_stacks_find(&result->stacks, result->state, &pattern, err) &&
        tw_arrows_open(&result->stacks.arrows, store, TW_FLOW_ARROWS, err))
        return result;
    close_result(result);
    return NULL;
}

const struct tw_analysis_class tw_callstack_analysis = {
    .id = "callstack",
    .version = 1,
    .source = &tw_processes_analysis,
    .begin = tw_recorder_begin,
    .consume = tw_recorder_consume,
    .finish = tw_recorder_finish,
    .discard = tw_recorder_discard,
    .open = open_result,
    .close = close_result,
    .outputs = (const struct tw_output_class *const[]){ &tw_flame_chart_output, NULL },
};
