#include "api/routes/outputs.h"

#include "analyses/workspace/outputs.h"
#include "api/routes/configs.h"

static const char *describe(const struct tw_output *output)
{
    const struct tw_config *config = output->config;

    if (config && !output->is_child && *config->description)
        return config->description;
    return output->class->description || !config ? output->class->description
                                                 : config->type->description;
}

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
    bool can_delete = *output->parent && !output->is_child;
    bool can_create = output->class->config_types;

    tw_json_begin_object(json, NULL);
    tw_json_text(json, "id", output->id);
    tw_json_text(json, "name", output->name);
    tw_json_text(json, "description", describe(output));
    tw_json_text(json, "type", types[output->class->type]);
    if (*output->parent)
        tw_json_text(json, "parentId", output->parent);
    if (can_delete)
        tw_write_config(json, "configuration", output->config);
    if (can_delete || can_create) {
        tw_json_begin_object(json, "capabilities");
        tw_json_bool(json, "canCreate", can_create);
        tw_json_bool(json, "canDelete", can_delete);
        tw_json_end_object(json);
    }
    tw_json_end_object(json);
}

static bool list_outputs(struct tw_handler_context *handler, tw_output_list *outputs,
                         struct tw_error *err)
{
    return tw_handler_open_experiment(handler, err) &&
           tw_experiment_settle(handler->experiment, err) &&
           tw_outputs_list(handler->experiment, outputs, err);
}

bool tw_get_outputs(struct tw_handler_context *handler, struct tw_error *err)
{
    tw_output_list outputs = { 0 };
    bool ok = list_outputs(handler, &outputs, err);

    tw_json_begin_array(handler->json, NULL);
    for (size_t i = 0; i < outputs.count; i++)
        write_descriptor(handler->json, &outputs.items[i]);
    tw_json_end_array(handler->json);
    free(outputs.items);
    return ok;
}

/* Finds, among those listed, the output that the path names first. */
static bool find_listed(struct tw_handler_context *handler, struct tw_output *output,
                        struct tw_error *err)
{
    const char *id = handler->request->captures[1];
    tw_output_list outputs = { 0 };
    bool ok = list_outputs(handler, &outputs, err);
    size_t at = 0;

    while (at < outputs.count && strcmp(outputs.items[at].id, id) != 0)
        at++;
    if (ok && at < outputs.count)
        *output = outputs.items[at];
    else if (ok)
        ok = tw_fail(err, TW_ERR_NOT_FOUND, "No such output: %.300s", id);
    free(outputs.items);
    return ok;
}

bool tw_get_output(struct tw_handler_context *handler, struct tw_error *err)
{
    struct tw_output output;

    if (!find_listed(handler, &output, err))
        return false;
    write_descriptor(handler->json, &output);
    return true;
}

bool tw_get_output_config_types(struct tw_handler_context *handler, struct tw_error *err)
{
    struct tw_output output;

    if (!find_listed(handler, &output, err))
        return false;
    tw_write_config_types(handler->json, output.class->config_types);
    return true;
}

static bool lacks_type(const char *id, struct tw_error *err)
{
    return tw_fail(err, TW_ERR_NOT_FOUND, "No such configuration type is offered: %.300s", id);
}

bool tw_get_output_config_type(struct tw_handler_context *handler, struct tw_error *err)
{
    const char *id = handler->request->captures[2];
    struct tw_output output;

    if (!find_listed(handler, &output, err))
        return false;
    const struct tw_config_type *type = tw_output_config_type(output.class, id);

    if (type)
        tw_write_config_type(handler->json, type);
    return type || lacks_type(id, err);
}

/* Among all that the experiment offers: the type with this id, or without one, the only type whose
 * schema the parameters fit. */
static const struct tw_config_type *find_type(struct tw_handler_context *handler, const char *id,
                                              struct tw_error *err)
{
    const struct tw_config_type *found = NULL;
    tw_output_list outputs = { 0 };
    bool ok = tw_outputs_list(handler->experiment, &outputs, err);
    size_t count = 0;

    for (size_t i = 0; ok && i < outputs.count; i++) {
        const struct tw_config_type *const *type = outputs.items[i].class->config_types;

        for (; type && *type; type++) {
            if (id ? strcmp((*type)->id, id) == 0 : tw_check_config_schema(handler, *type, err)) {
                found = *type;
                count++;
            }
        }
    }
    free(outputs.items);
    if (ok && count != 1)
        ok = id ? lacks_type(id, err)
                : tw_fail(err, TW_ERR_INVALID, "Missing query parameters: sourceTypeId");
    return ok ? found : NULL;
}

/* The type decides what is made, so it may be posted to any output, which becomes its parent. */
bool tw_post_derived_output(struct tw_handler_context *handler, struct tw_error *err)
{
    struct tw_output parent;
    const char *type_id = NULL;

    if (!find_listed(handler, &parent, err) ||
        !tw_param_text(handler->body, "sourceTypeId", &type_id, err))
        return false;
    struct tw_config config = { !type_id && parent.class->config_types
                                    ? parent.class->config_types[0]
                                    : find_type(handler, type_id, err),
                                .description = "", .parent = parent.id };

    if (!config.type)
        return false;
    config.name = config.type->name;
    if (!tw_uuid_random(&config.id, err) || !tw_read_config(handler, &config, err) ||
        !tw_workspace_add_config(handler->api->workspace, handler->experiment->uuid.text, &config,
                                 err))
        return false;
    struct tw_output made = tw_output_of_config(&config);

    write_descriptor(handler->json, &made);
    return true;
}

/* It does not wait for the index, so that what makes an experiment slow can always be removed. */
bool tw_delete_derived_output(struct tw_handler_context *handler, struct tw_error *err)
{
    const char *parent = handler->request->captures[1];
    const char *id = handler->request->captures[2];
    struct tw_output output;

    if (!tw_handler_open_experiment(handler, err))
        return false;
    if (!tw_output_find(handler->experiment, id, &output) || !output.config ||
        strcmp(output.parent, parent) != 0)
        return tw_fail(err, TW_ERR_NOT_FOUND, "No output %.200s is derived from %.200s", id,
                       parent);
    if (output.is_child)
        return tw_fail(err, TW_ERR_INVALID, "This output goes only with its parent, %s", parent);
    write_descriptor(handler->json, &output);
    return tw_workspace_remove_config(handler->api->workspace, handler->experiment->uuid.text,
                                      &output.config->id, err);
}
