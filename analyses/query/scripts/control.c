#include "analyses/query/scripts/control.h"

#include <dirent.h>
#include <unistd.h>

#include "analyses/query/scripts/analysis.h"
#include "analyses/workspace/config_store.h"
#include "analyses/workspace/outputs.h"
#include "analyses/workspace/workspace.h"

static const struct tw_config *find_script(const struct tw_question *question, const char *id,
                                           struct tw_error *err)
{
    struct tw_output output;

    if (!tw_output_find(question->experiment, id, &output))
        tw_error_set(err, TW_ERR_NOT_FOUND, "No such output: %.300s", id);
    else if (!output.config || output.config->type != &tw_lua_type)
        tw_error_set(err, TW_ERR_INVALID, "Only the output of a Lua script is allowed here");
    else
        return output.config;
    return NULL;
}

static bool write_id(const struct tw_config *script, struct tw_json *json)
{
    struct tw_output output = tw_output_of_config(script);

    tw_json_begin_object(json, NULL);
    tw_json_text(json, "id", output.id);
    tw_json_end_object(json);
    return true;
}

/* The arguments are text, since the parsers of clients would round their numbers. */
static bool describe(const struct tw_question *question, struct tw_json *json, struct tw_error *err)
{
    static const char *const states[] = { [TW_BUILD_UNSTARTED] = "unstarted",
                                          [TW_BUILD_DONE] = "done",
                                          [TW_BUILD_RUNNING] = "running",
                                          [TW_BUILD_FAILED] = "failed" };
    const struct tw_config *script = find_script(question, question->capture, err);
    struct tw_error failure;

    if (!script)
        return false;
    const json_t *params = script->parameters;
    const json_t *given = tw_param(params, "arguments");
    char *arguments = given ? json_dumps(given, 0) : strdup("{}");
    enum tw_build_state state = tw_config_state(script, question->experiment->builders, &failure);

    if (!arguments)
        return tw_fail_memory(err);
    tw_json_begin_object(json, NULL);
    tw_json_text(json, "source", json_string_value(tw_param(params, "source")));
    tw_json_text(json, "arguments", arguments);
    if (tw_param(params, "timeout_ms"))
        tw_json_int(json, "timeout_ms", (int64_t)json_number_value(tw_param(params, "timeout_ms")));
    if (tw_param(params, "trace"))
        tw_json_text(json, "trace", json_string_value(tw_param(params, "trace")));
    tw_json_text(json, "status", states[state]);
    if (state == TW_BUILD_FAILED)
        tw_json_text(json, "error", failure.message);
    tw_json_end_object(json);
    free(arguments);
    return true;
}

static bool stop(const struct tw_question *question, struct tw_json *json, struct tw_error *err)
{
    const struct tw_config *script = find_script(question, question->capture, err);

    if (script)
        tw_config_stop(script);
    return script && write_id(script, json);
}

static bool set_parameters(const struct tw_question *question, struct tw_config script,
                           const json_t *parameters, struct tw_error *err)
{
    script.parameters = parameters;
    return tw_workspace_update_config(question->workspace, question->experiment->uuid.text, &script,
                                      err);
}

static bool rebuild(const struct tw_question *question, struct tw_json *json, struct tw_error *err)
{
    const struct tw_config *script = find_script(question, question->capture, err);
    json_t *parameters = script ? json_deep_copy(script->parameters) : NULL;
    struct tw_uuid revision;
    bool ok =
        script && tw_uuid_random(&revision, err) &&
        (json_object_set_new(parameters, TW_SCRIPT_REVISION, json_string(revision.text)) == 0 ||
         tw_fail_memory(err)) &&
        set_parameters(question, *script, parameters, err);

    json_decref(parameters);
    return ok && write_id(script, json);
}

static bool await_results(struct tw_experiment *experiment, const struct tw_config *script,
                          struct tw_error *err)
{
    bool ok = tw_experiment_check(experiment, err);

    for (size_t i = 0; ok && i < experiment->trace_count; i++)
        ok = !tw_config_covers(script, &experiment->traces[i]) ||
             tw_config_result(experiment, script, &experiment->traces[i], err);
    return ok;
}

/* Their names tell what they were made from. One that cannot be linked is only made again. */
static void share_results(const struct tw_config *from, const struct tw_config *to)
{
    struct tw_error harmless;
    struct tw_path path;
    DIR *listing = tw_make_folders(to->folder, &harmless) ? opendir(from->folder) : NULL;

    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (tw_str_ends(tw_str_of(entry->d_name), TW_STR(".sqlite")) &&
            (!tw_path_format(&path, &harmless, "%s/%s", to->folder, entry->d_name) ||
             linkat(dirfd(listing), entry->d_name, -1, path.text, 0) != 0))
            break;
    }
    if (listing)
        closedir(listing);
}

/* The trial goes last, so that a crash never loses both versions. */
static bool promote(const struct tw_question *question, struct tw_json *json, struct tw_error *err)
{
    const struct tw_config *trial = find_script(question, question->capture, err);
    const char *id = "";

    if (!trial || !tw_param_require(question->params, "replaces", err) ||
        !tw_param_text(question->params, "replaces", &id, err))
        return false;
    const struct tw_config *script = find_script(question, id, err);

    if (script == trial)
        return tw_param_reject("replaces", "the output of another script", err);
    if (!script || !await_results(question->experiment, trial, err))
        return false;
    share_results(trial, script);
    return set_parameters(question, *script, trial->parameters, err) &&
           tw_workspace_remove_config(question->workspace, question->experiment->uuid.text,
                                      &trial->id, err) &&
           write_id(script, json);
}

#define OUTPUT "outputs/{outputId}"

const struct tw_query_class tw_script_query = { OUTPUT "/script", describe, .method = "GET",
                                                .is_brief = true };
const struct tw_query_class tw_stop_query = { OUTPUT "/stop", stop, .writes = true,
                                              .is_brief = true };
const struct tw_query_class tw_rebuild_query = { OUTPUT "/rebuild", rebuild, .writes = true,
                                                 .is_brief = true };
const struct tw_query_class tw_promote_query = { OUTPUT "/promote", promote, .writes = true,
                                                 .is_brief = true };
