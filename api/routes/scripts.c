#include "api/routes/scripts.h"

#include "analyses/query/scripts/analysis.h"
#include "analyses/query/scripts/drafts.h"
#include "analyses/query/scripts/queries.h"
#include "analyses/workspace/outputs.h"

static void write_id(struct tw_json *json, const char *id)
{
    tw_json_begin_object(json, NULL);
    tw_json_text(json, "id", id);
    tw_json_end_object(json);
}

static bool read_count(const struct tw_handler_context *handler, const char *key, int64_t *count,
                       struct tw_error *err)
{
    return tw_param_require(handler->params, key, err) &&
           tw_param_integer(handler->params, key, count, err);
}

bool tw_post_writer(struct tw_handler_context *handler, struct tw_error *err)
{
    const char *name = "";
    const char *description = "";
    bool replaces = false;
    struct tw_uuid id;

    if (!tw_handler_open_experiment(handler, err) ||
        !tw_param_require(handler->params, "name", err) ||
        !tw_param_text(handler->params, "name", &name, err) ||
        !tw_param_text(handler->params, "description", &description, err) ||
        !tw_param_bool(handler->params, "replace", &replaces, err))
        return false;
    const struct tw_trace *trace = tw_param_trace(handler->params, handler->experiment, err);

    if (!trace || !tw_new_id(&id, err) ||
        !tw_draft_open(&id, handler->experiment, trace, name, description, replaces, err))
        return false;
    write_id(handler->json, id.text);
    return true;
}

bool tw_post_writer_changes(struct tw_handler_context *handler, struct tw_error *err)
{
    const char *id = handler->request->captures[1];
    int64_t batch = 0;

    write_id(handler->json, id);
    return tw_handler_open_experiment(handler, err) && read_count(handler, "batch", &batch, err) &&
           tw_draft_add(id, handler->experiment, batch, tw_param(handler->params, "changes"), err);
}

bool tw_post_writer_commit(struct tw_handler_context *handler, struct tw_error *err)
{
    struct tw_config config = { &tw_written_type, .name = "", .parent = "" };
    int64_t batches = 0;

    if (!tw_handler_open_experiment(handler, err) ||
        !read_count(handler, "batches", &batches, err) ||
        !tw_draft_commit(handler->request->captures[1], handler->api->workspace,
                         handler->experiment, batches, &config.id, err))
        return false;
    struct tw_output output = tw_output_of_config(&config);

    write_id(handler->json, output.id);
    return true;
}

bool tw_delete_writer(struct tw_handler_context *handler, struct tw_error *err)
{
    const char *id = handler->request->captures[1];

    write_id(handler->json, id);
    return tw_handler_open_experiment(handler, err) &&
           tw_draft_discard(id, handler->experiment, err);
}

static bool revise(struct tw_handler_context *handler, struct tw_config config,
                   struct tw_error *err)
{
    json_t *parameters = json_deep_copy(config.parameters);
    struct tw_uuid revision;

    config.parameters = parameters;
    bool ok =
        tw_new_id(&revision, err) &&
        (json_object_set_new(parameters, TW_SCRIPT_REVISION, json_string(revision.text)) == 0 ||
         tw_fail_memory(err)) &&
        tw_workspace_update_config(handler->api->workspace, handler->experiment->uuid.text, &config,
                                   err);

    json_decref(parameters);
    return ok;
}

bool tw_post_rebuild(struct tw_handler_context *handler, struct tw_error *err)
{
    const char *id = handler->request->captures[1];
    struct tw_output output;

    if (!tw_handler_open_experiment(handler, err))
        return false;
    if (!tw_output_find(handler->experiment, id, &output))
        return tw_fail(err, TW_ERR_NOT_FOUND, "No such output: %.300s", id);
    if (!output.config || output.config->type != &tw_lua_type)
        return tw_fail(err, TW_ERR_INVALID, "Only the output of a Lua script can be rebuilt");
    write_id(handler->json, output.id);
    return revise(handler, *output.config, err);
}
