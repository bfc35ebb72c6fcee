#include "api/routes/configs.h"

#include <stdio.h>

#include "analyses/workspace/marker_sets.h"
#include "base/text/schema.h"

enum { MAX_DESCRIPTION_BYTES = 4096 };

/* Trace Compass describes a type that takes a file in this older form, and clients expect it. */
#define PATH_DESCRIPTORS                                                                           \
    "[{\"keyName\":\"path\",\"dataType\":\"STRING\",\"required\":true,"                            \
    "\"description\":\"The path of the file, on the server\"}]"

/* The type for the whole server at this place, from 0, or NULL. */
static const struct tw_config_type *shared_type(size_t place)
{
    for (size_t i = 0; place && i < tw_analysis_count; i++) {
        if (tw_analyses[i]->shared_type && !--place)
            return tw_analyses[i]->shared_type;
    }
    return place ? NULL : &tw_marker_set_type;
}

/* Not json_dumps: one long fraction would cost the TypeScript client the whole list of outputs. */
static void write_value(struct tw_json *json, const char *key, const json_t *value)
{
    const char *name;
    json_t *item;

    if (json_is_object(value)) {
        tw_json_begin_object(json, key);
        json_object_foreach((json_t *)value, name, item)
        {
            tw_json_foreign_key(json, tw_str_of(name));
            write_value(json, NULL, item);
        }
        tw_json_end_object(json);
    } else if (json_is_array(value)) {
        tw_json_begin_array(json, key);
        for (size_t i = 0; i < json_array_size(value); i++)
            write_value(json, NULL, json_array_get(value, i));
        tw_json_end_array(json);
    } else if (json_is_string(value)) {
        tw_json_text(json, key, json_string_value(value));
    } else if (json_is_integer(value)) {
        tw_json_int(json, key, json_integer_value(value));
    } else if (json_is_real(value)) {
        tw_json_real(json, key, json_real_value(value));
    } else if (json_is_boolean(value)) {
        tw_json_bool(json, key, json_is_true(value));
    } else {
        tw_json_raw(json, key, TW_STR("null"));
    }
}

/* VS Code starts each parameter that has no default as null, and checks that against the schema. */
static void write_schema(struct tw_json *json, const struct tw_config_type *type)
{
    json_t *schema = tw_params_parse(tw_str_of(type->schema), NULL);

    if (schema && tw_schema_allow_nulls(schema))
        write_value(json, "schema", schema);
    else
        json->out.failed = true;
    json_decref(schema);
}

void tw_write_config_type(struct tw_json *json, const struct tw_config_type *type)
{
    tw_json_begin_object(json, NULL);
    tw_json_text(json, "id", type->id);
    tw_json_text(json, "name", type->name);
    tw_json_text(json, "description", type->description);
    if (type->load)
        tw_json_raw(json, "parameterDescriptors", TW_STR(PATH_DESCRIPTORS));
    else
        write_schema(json, type);
    tw_json_end_object(json);
}

void tw_write_config_types(struct tw_json *json, const struct tw_config_type *const *types)
{
    tw_json_begin_array(json, NULL);
    for (; types && *types; types++)
        tw_write_config_type(json, *types);
    tw_json_end_array(json);
}

void tw_write_config(struct tw_json *json, const char *key, const struct tw_config *config)
{
    const char *path =
        config->type->load ? json_string_value(tw_param(config->parameters, "path")) : NULL;

    tw_json_begin_object(json, key);
    tw_json_str(json, "id", path ? tw_path_base(path) : tw_str_of(config->id.text));
    tw_json_text(json, "name", config->name);
    tw_json_text(json, "description", config->description);
    tw_json_text(json, "sourceTypeId", config->type->id);
    if (path) {
        tw_json_begin_object(json, "parameters");
        tw_json_text(json, "path", path);
        tw_json_end_object(json);
    } else {
        write_value(json, "parameters", config->parameters);
    }
    tw_json_end_object(json);
}

bool tw_check_config_schema(struct tw_handler_context *handler, const struct tw_config_type *type,
                            struct tw_error *err)
{
    json_error_t problem;
    json_t *schema = tw_params_parse(tw_str_of(type->schema), &problem);

    if (!schema)
        return tw_fail(err, TW_ERR_CORRUPT, "cannot read the schema of %s: %s", type->id,
                       problem.text);
    tw_schema_drop_nulls(schema, json_object_get(handler->body, "parameters"));
    bool ok = tw_param_require(handler->body, "parameters", err) &&
              tw_schema_check(schema, handler->params, "parameters", err);

    json_decref(schema);
    return ok;
}

static bool check_trace(const struct tw_config *config, const struct tw_experiment *experiment,
                        struct tw_error *err)
{
    for (size_t i = 0; experiment && i < experiment->trace_count; i++) {
        if (tw_config_covers(config, &experiment->traces[i]))
            return true;
    }
    return !experiment || tw_param_reject("trace", "the name or UUID of one of the traces", err);
}

static bool check_meaning(struct tw_handler_context *handler, const struct tw_config *config,
                          struct tw_error *err)
{
    const struct tw_config_type *type = config->type;

    if (check_trace(config, handler->experiment, err) &&
        tw_handler_open_baseline(handler, config->parameters, err) &&
        (!type->check || type->check(&(struct tw_question){ handler->experiment, handler->baseline,
                                                            config->parameters },
                                     err)))
        return true;
    if (err->code != TW_ERR_PENDING && err->code != TW_ERR_MEMORY &&
        err->code != TW_ERR_FORBIDDEN && err->code != TW_ERR_BUSY &&
        err->code != TW_ERR_UNSUPPORTED)
        err->code = TW_ERR_INVALID;
    return false;
}

bool tw_read_config(struct tw_handler_context *handler, struct tw_config *config,
                    struct tw_error *err)
{
    config->parameters = handler->params;
    if (!tw_param_require(handler->body, "parameters", err) ||
        !tw_param_text(handler->body, "name", &config->name, err) ||
        !tw_param_text(handler->body, "description", &config->description, err) ||
        !tw_check_name(config->name, err))
        return false;
    if (strlen(config->description) > MAX_DESCRIPTION_BYTES)
        return tw_param_reject("description", "at most 4096 bytes long", err);
    return tw_check_config_schema(handler, config->type, err) &&
           check_meaning(handler, config, err);
}

static const struct tw_config_type *find_type(const struct tw_handler_context *handler,
                                              struct tw_error *err)
{
    for (size_t i = 0; shared_type(i); i++) {
        if (strcmp(shared_type(i)->id, handler->request->captures[0]) == 0)
            return shared_type(i);
    }
    tw_error_set(err, TW_ERR_NOT_FOUND, "No such configuration type: %.300s",
                 handler->request->captures[0]);
    return NULL;
}

bool tw_get_config_types(struct tw_handler_context *handler, struct tw_error *err)
{
    (void)err;
    tw_json_begin_array(handler->json, NULL);
    for (size_t i = 0; shared_type(i); i++)
        tw_write_config_type(handler->json, shared_type(i));
    tw_json_end_array(handler->json);
    return true;
}

bool tw_get_config_type(struct tw_handler_context *handler, struct tw_error *err)
{
    const struct tw_config_type *type = find_type(handler, err);

    if (type)
        tw_write_config_type(handler->json, type);
    return type;
}

static bool list_configs(struct tw_handler_context *handler, tw_configs *configs,
                         struct tw_error *err)
{
    const struct tw_config_type *type = find_type(handler, err);

    return type && tw_workspace_list_shared_configs(handler->api->workspace, type, configs, err);
}

bool tw_get_configs(struct tw_handler_context *handler, struct tw_error *err)
{
    tw_configs configs = { 0 };
    bool ok = list_configs(handler, &configs, err);

    tw_json_begin_array(handler->json, NULL);
    for (size_t i = 0; i < configs.count; i++)
        tw_write_config(handler->json, NULL, configs.items[i]);
    tw_json_end_array(handler->json);
    tw_configs_free(&configs);
    return ok;
}

static bool put(struct tw_handler_context *handler, const struct tw_config *config,
                struct tw_error *err)
{
    if (!tw_workspace_put_shared_config(handler->api->workspace, config, err))
        return false;
    tw_write_config(handler->json, NULL, config);
    return true;
}

/* It takes the place of any from a file of the same name. `replaced` is NULL, or must be that. */
static bool load_file(struct tw_handler_context *handler, const struct tw_config_type *type,
                      const struct tw_config *replaced, struct tw_error *err)
{
    const char *path = "";
    char name[NAME_MAX + 1];

    if (!tw_param_require(handler->params, "path", err) ||
        !tw_param_text(handler->params, "path", &path, err))
        return false;
    struct tw_config config = { type, tw_uuid_from_name(tw_path_base(path)), name,
                                type->description, "" };

    if (replaced && strcmp(replaced->id.text, config.id.text) != 0)
        return tw_param_reject("path", "that of a file with the configuration's id as its name",
                               err);
    snprintf(name, sizeof name, "%.*s", TW_STR_ARG(tw_path_base(path)));
    if (*name && strrchr(name + 1, '.'))
        *strrchr(name, '.') = '\0';
    json_t *parameters = type->load(path, err);

    config.parameters = parameters;
    bool ok = parameters && put(handler, &config, err);

    json_decref(parameters);
    return ok;
}

static bool store(struct tw_handler_context *handler, const struct tw_config *defaults,
                  struct tw_error *err)
{
    struct tw_config config = *defaults;

    if (config.type->load)
        return load_file(handler, config.type, defaults, err);
    return tw_read_config(handler, &config, err) && put(handler, &config, err);
}

bool tw_post_config(struct tw_handler_context *handler, struct tw_error *err)
{
    struct tw_config config = { find_type(handler, err), .description = "", .parent = "" };

    if (!config.type)
        return false;
    if (config.type->load)
        return load_file(handler, config.type, NULL, err);
    config.name = config.type->name;
    return tw_uuid_random(&config.id, err) && store(handler, &config, err);
}

static bool with_config(struct tw_handler_context *handler,
                        bool (*use)(struct tw_handler_context *, const struct tw_config *,
                                    struct tw_error *),
                        struct tw_error *err)
{
    const char *id = handler->request->captures[1];
    tw_configs configs = { 0 };
    bool ok = list_configs(handler, &configs, err);
    struct tw_uuid of_file = tw_uuid_from_name(tw_str_of(id));
    struct tw_config **config = tw_configs_find(
        &configs, configs.count && configs.items[0]->type->load ? of_file.text : id);

    ok = ok && (config ? use(handler, *config, err)
                       : tw_fail(err, TW_ERR_NOT_FOUND, "No such configuration: %.300s", id));
    tw_configs_free(&configs);
    return ok;
}

static bool show(struct tw_handler_context *handler, const struct tw_config *config,
                 struct tw_error *err)
{
    (void)err;
    tw_write_config(handler->json, NULL, config);
    return true;
}

static bool drop(struct tw_handler_context *handler, const struct tw_config *config,
                 struct tw_error *err)
{
    return tw_workspace_remove_shared_config(handler->api->workspace, config, err) &&
           show(handler, config, err);
}

bool tw_get_config(struct tw_handler_context *handler, struct tw_error *err)
{
    return with_config(handler, show, err);
}

bool tw_put_config(struct tw_handler_context *handler, struct tw_error *err)
{
    return with_config(handler, store, err);
}

bool tw_delete_config(struct tw_handler_context *handler, struct tw_error *err)
{
    return with_config(handler, drop, err);
}
