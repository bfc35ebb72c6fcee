#include "api/routes/experiments.h"

#include "analyses/workspace/intake.h"
#include "analyses/workspace/outputs.h"
#include "analyses/workspace/uploads/uploads.h"
#include "api/request/arguments.h"
#include "api/request/labels.h"
#include "api/routes/traces.h"
#include "base/os/confinement.h"

static void write_members(struct tw_json *json, struct tw_experiment *experiment)
{
    struct tw_extent whole = { .status = experiment->is_open ? TW_COMPLETED : TW_CLOSED };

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
}

void tw_write_experiment(struct tw_json *json, const char *key, struct tw_experiment *experiment)
{
    tw_json_begin_object(json, key);
    write_members(json, experiment);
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

static bool add_paths(struct tw_handler_context *handler, const json_t *list,
                      struct tw_new_experiment *wanted, struct tw_error *err)
{
    tw_trace_rows traces = { 0 };
    bool ok = true;

    for (size_t i = 0; ok && i < json_array_size(list); i++) {
        struct tw_path path;

        ok = tw_read_uri("paths", json_string_value(json_array_get(list, i)), &path, err) &&
             tw_uploads_add_path(handler->api->uploads, path.text, wanted->owner, &traces, NULL,
                                 err);
    }
    ok = ok && tw_list_uuids(&traces, &wanted->traces, err);
    tw_trace_rows_free(&traces);
    return ok;
}

static bool check_paths(const json_t *list, struct tw_error *err)
{
    size_t count = json_array_size(list);
    bool ok = count && count <= TW_MAX_EXPERIMENT_TRACES;

    for (size_t i = 0; ok && i < count; i++)
        ok = json_is_string(json_array_get(list, i));
    return ok || tw_fail(err, TW_ERR_INVALID, "'paths' must be a list of 1 to %d paths",
                         TW_MAX_EXPERIMENT_TRACES);
}

/* With "paths" the name may be left out, and is then the last part of the first. */
static bool read_name(const json_t *params, struct tw_path *name, struct tw_error *err)
{
    const json_t *paths = tw_param(params, "paths");
    const char *given = NULL;
    struct tw_path first;

    if ((!paths && !tw_param_require(params, "name", err)) ||
        !tw_param_text(params, "name", &given, err))
        return false;
    if (given)
        return tw_check_name(given, err) && tw_path_format(name, err, "%s", given);
    return tw_read_uri("paths", json_string_value(json_array_get(paths, 0)), &first, err) &&
           tw_path_format(name, err, "%.*s", TW_STR_ARG(tw_path_base(first.text)));
}

bool tw_post_experiment(struct tw_handler_context *handler, struct tw_error *err)
{
    const json_t *params = handler->params;
    const json_t *paths = tw_param(params, "paths");
    struct tw_owner owner = tw_request_owner(handler->request);
    struct tw_path name;
    struct tw_new_experiment wanted = { name.text, owner.name };
    struct tw_label_params labels = { 0 };
    const char *if_taken = NULL;
    bool ok = (!paths || check_paths(paths, err)) && read_name(params, &name, err) &&
              (paths || tw_param_require(params, "traces", err)) &&
              (!tw_param(params, "traces") ||
               read_uuids(tw_param(params, "traces"), &wanted.traces, err)) &&
              tw_param_text(params, "if_taken", &if_taken, err) &&
              tw_read_if_taken(if_taken, &wanted.renames, err) &&
              tw_label_params_read(&labels, params, false, err) &&
              check_confinement(handler, &wanted.traces, err) &&
              (!paths || add_paths(handler, paths, &wanted, err)) &&
              tw_open_new_experiment(handler, &wanted, &labels.labels, err);

    free(wanted.traces.items);
    tw_label_params_free(&labels);
    /* The protocol's answer for an unknown trace is an empty 204, which clients take as a failure.
     */
    if (!ok && !paths && err->code == TW_ERR_NOT_FOUND) {
        handler->status = 204;
        return true;
    }
    return ok;
}

bool tw_open_new_experiment(struct tw_handler_context *handler,
                            const struct tw_new_experiment *wanted, const struct tw_labels *labels,
                            struct tw_error *err)
{
    struct tw_workspace *workspace = handler->api->workspace;

    return tw_workspace_add_experiment(workspace, wanted, &handler->experiment, err) &&
           tw_workspace_label(workspace, TW_EXPERIMENT_ENTRY, &handler->experiment->uuid, labels,
                              err) &&
           write_result(handler);
}

bool tw_get_experiment(struct tw_handler_context *handler, struct tw_error *err)
{
    handler->experiment = tw_workspace_get_experiment(handler->api->workspace,
                                                      handler->request->captures[0], true, err);
    return write_result(handler);
}

bool tw_delete_experiment(struct tw_handler_context *handler, struct tw_error *err)
{
    struct tw_arguments arguments = { handler->request };
    struct tw_json *json = handler->json;
    tw_trace_rows purged = { 0 };
    tw_owned_paths uploads = { 0 };
    bool purges = false;

    if (tw_argument_bool(&arguments, "purge", &purges, err))
        handler->experiment = tw_workspace_remove_experiment(
            handler->api->workspace, handler->request->captures[0], purges ? &purged : NULL, err);
    bool ok = handler->experiment &&
              (!purged.count || tw_uploads_purge(handler->api->uploads, &purged, &uploads, err));

    if (ok) {
        tw_json_begin_object(json, NULL);
        write_members(json, handler->experiment);
        if (purges) {
            tw_json_begin_object(json, "removed");
            tw_json_int(json, "traces", (int64_t)purged.count);
            tw_json_int(json, "uploads", (int64_t)uploads.count);
            tw_json_end_object(json);
        }
        tw_json_end_object(json);
    }
    tw_owned_paths_free(&uploads);
    tw_trace_rows_free(&purged);
    tw_arguments_free(&arguments);
    return ok;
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
