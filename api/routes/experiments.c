#include "api/routes/experiments.h"

#include "analyses/workspace/outputs.h"
#include "api/routes/traces.h"
#include "base/os/confinement.h"

void tw_write_experiment(struct tw_json *json, const char *key, struct tw_experiment *experiment)
{
    struct tw_extent whole = { .status = experiment->is_open ? TW_COMPLETED : TW_CLOSED };

    tw_json_begin_object(json, key);
    tw_json_begin_array(json, "traces");
    for (size_t i = 0; i < experiment->trace_count; i++) {
        struct tw_extent extent = tw_write_trace(json, NULL, &experiment->traces[i]);

        whole.events += extent.events;
        if (extent.status == TW_RUNNING)
            whole.status = TW_RUNNING;
    }
    tw_json_end_array(json);
    /* While it runs, an empty range makes viewers zoom to the whole once it is known. */
    if (whole.status == TW_COMPLETED)
        whole.span = tw_experiment_axis(experiment);
    tw_write_extent(json, experiment->name, &experiment->uuid, whole);
    tw_json_end_object(json);
}

static bool write_result(struct tw_handler_context *handler)
{
    if (handler->experiment)
        tw_write_experiment(handler->json, NULL, handler->experiment);
    return handler->experiment;
}

bool tw_get_experiments(struct tw_handler_context *handler, struct tw_error *err)
{
    tw_experiments experiments = { 0 };
    bool ok = tw_workspace_list_experiments(handler->api->workspace, &experiments, err);

    tw_json_begin_array(handler->json, NULL);
    for (size_t i = 0; i < experiments.count; i++) {
        tw_write_experiment(handler->json, NULL, experiments.items[i]);
        tw_experiment_release(experiments.items[i]);
    }
    tw_json_end_array(handler->json);
    free(experiments.items);
    return ok;
}

static bool read_uuids(const json_t *list, tw_uuids *uuids, struct tw_error *err)
{
    if (!json_is_array(list))
        return tw_param_reject("traces", "a list of trace UUIDs", err);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        struct tw_uuid uuid;

        if (json_string_length(item) != sizeof uuid.text - 1)
            return tw_param_reject("traces", "a list of trace UUIDs", err);
        memcpy(uuid.text, json_string_value(item), sizeof uuid.text);
        if (!tw_array_push(uuids, uuid))
            return tw_fail_memory(err);
    }
    return true;
}

/* A link may have appeared in a trace since it was added. */
static bool check_confinement(struct tw_handler_context *handler, const tw_uuids *traces,
                              struct tw_error *err)
{
    size_t count = tw_is_confined() ? TW_MIN(traces->count, TW_MAX_EXPERIMENT_TRACES) : 0;
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++) {
        struct tw_trace_row trace = { 0 };

        ok = tw_workspace_get_trace(handler->api->workspace, traces->items[i].text, &trace, err) &&
             tw_confinement_check(trace.path, err);
        tw_trace_row_free(&trace);
    }
    return ok;
}

bool tw_post_experiment(struct tw_handler_context *handler, struct tw_error *err)
{
    const char *name = "";
    tw_uuids traces = { 0 };
    bool ok = tw_param_require(handler->params, "name", err) &&
              tw_param_text(handler->params, "name", &name, err) &&
              tw_param_require(handler->params, "traces", err) &&
              read_uuids(tw_param(handler->params, "traces"), &traces, err) &&
              check_confinement(handler, &traces, err) &&
              tw_workspace_add_experiment(handler->api->workspace, name, &traces,
                                          &handler->experiment, err);

    free(traces.items);
    /* The protocol's answer for an unknown trace is an empty 204, which clients take as a failure.
     */
    if (!ok && err->code == TW_ERR_NOT_FOUND) {
        handler->status = 204;
        return true;
    }
    return ok && write_result(handler);
}

bool tw_get_experiment(struct tw_handler_context *handler, struct tw_error *err)
{
    handler->experiment = tw_workspace_get_experiment(handler->api->workspace,
                                                      handler->request->captures[0], true, err);
    return write_result(handler);
}

bool tw_delete_experiment(struct tw_handler_context *handler, struct tw_error *err)
{
    handler->experiment =
        tw_workspace_remove_experiment(handler->api->workspace, handler->request->captures[0], err);
    return write_result(handler);
}

bool tw_answer_query(struct tw_handler_context *handler, struct tw_error *err)
{
    const struct tw_query_class *query = handler->request->route->query;

    return tw_handler_open_experiment(handler, err) &&
           tw_handler_open_baseline(handler, handler->params, err) &&
           query->answer(&(struct tw_question){ handler->experiment, handler->baseline,
                                                handler->params, handler->request->captures[1],
                                                handler->api->workspace },
                         handler->json, err);
}
