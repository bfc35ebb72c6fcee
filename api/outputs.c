#include "api/outputs.h"

static void write_descriptor(struct tw_json *json, const struct tw_output *output)
{
    static const char *const types[] = {
        [TW_OUTPUT_TIME_GRAPH] = "TIME_GRAPH",
        [TW_OUTPUT_GANTT_CHART] = "GANTT_CHART",
        [TW_OUTPUT_TIME_XY] = "TREE_TIME_XY",
        [TW_OUTPUT_GENERIC_XY] = "TREE_GENERIC_XY",
        [TW_OUTPUT_DATA_TREE] = "DATA_TREE",
        [TW_OUTPUT_TABLE] = "TABLE",
        [TW_OUTPUT_NONE] = "NONE",
    };

    tw_json_begin_object(json, NULL);
    tw_json_text(json, "id", output->id);
    tw_json_text(json, "name", output->name);
    tw_json_text(json, "description", output->class->description);
    tw_json_text(json, "type", types[output->class->type]);
    tw_json_end_object(json);
}

static bool list_outputs(struct tw_call *call, tw_output_list *outputs, struct tw_error *err)
{
    return tw_call_open_experiment(call, err) && tw_experiment_settle(call->experiment, err) &&
           tw_outputs_list(call->experiment, outputs, err);
}

bool tw_get_outputs(struct tw_call *call, struct tw_error *err)
{
    tw_output_list outputs = { 0 };
    bool ok = list_outputs(call, &outputs, err);

    tw_json_begin_array(call->json, NULL);
    for (size_t i = 0; i < outputs.count; i++)
        write_descriptor(call->json, &outputs.items[i]);
    tw_json_end_array(call->json);
    free(outputs.items);
    return ok;
}

bool tw_get_output(struct tw_call *call, struct tw_error *err)
{
    const char *id = call->request->captures[1];
    tw_output_list outputs = { 0 };
    bool ok = list_outputs(call, &outputs, err);
    size_t at = 0;

    while (at < outputs.count && strcmp(outputs.items[at].id, id) != 0)
        at++;
    if (ok && at < outputs.count)
        write_descriptor(call->json, &outputs.items[at]);
    else if (ok)
        ok = tw_fail(err, TW_ERR_NOT_FOUND, "No such output: %.300s", id);
    free(outputs.items);
    return ok;
}

/* Viewers ask for these first, and need a list. No route defines any. */
bool tw_get_marker_sets(struct tw_call *call, struct tw_error *err)
{
    tw_json_raw(call->json, NULL, TW_STR("[]"));
    return tw_call_open_experiment(call, err);
}

static bool refuse_output(struct tw_call *call, struct tw_error *err)
{
    call->status = 405;
    return tw_fail(err, TW_ERR_NOT_FOUND,
                   "Analysis cannot run: the experiment has no output %.300s",
                   call->request->captures[1]);
}

const struct tw_output_class *tw_call_output_class(struct tw_call *call, struct tw_error *err)
{
    if (!tw_call_open_experiment(call, err))
        return NULL;
    const struct tw_output_class *output = tw_output_class_find(call->request->captures[1]);

    if (!output)
        refuse_output(call, err);
    return output;
}

bool tw_call_each_part(struct tw_call *call, const struct tw_output_class *output,
                       bool (*visit)(void *context, const struct tw_part *part,
                                     struct tw_error *err),
                       void *context, struct tw_error *err)
{
    struct tw_experiment *experiment = call->experiment;
    struct tw_part part = { .count = (uint32_t)experiment->trace_count };
    bool any = false;

    if (!tw_experiment_settle(experiment, err))
        return false;
    part.view = (struct tw_view){ .span = tw_experiment_span(experiment),
                                  .id_limit = INT32_MAX / part.count,
                                  .params = call->params,
                                  .cancel = &experiment->cancel };
    for (; part.number < part.count; part.number++) {
        const struct tw_trace *trace = &experiment->traces[part.number];

        if (!tw_output_applies(output, trace->index))
            continue;
        any = true;
        part.view.trace_name = trace->name;
        part.view.index = trace->index;
        part.view.trace = trace;
        part.view.experiment = experiment;
        part.view.range = part.view.span;
        part.view.result = tw_index_result(trace->index, output->analysis, err);
        if (!part.view.result || !visit(context, &part, err))
            return false;
    }
    return any || (tw_experiment_check(experiment, err) && refuse_output(call, err));
}
