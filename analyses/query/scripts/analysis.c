#include "analyses/query/scripts/analysis.h"

#include "analyses/query/scripts/control.h"
#include "analyses/query/scripts/journal.h"
#include "analyses/query/scripts/lua.h"
#include "analyses/query/scripts/outputs.h"
#include "analyses/query/scripts/queries.h"
#include "analyses/query/scripts/writer_queries.h"
#include "analyses/workspace/outputs.h"

static struct tw_lua_script script_of(const json_t *params, const atomic_bool *cancel)
{
    const json_t *source = tw_param(params, "source");

    return (struct tw_lua_script){
        .source = { json_string_value(source), json_string_length(source) },
        .arguments = tw_param(params, "arguments"),
        .timeout_ms = (int64_t)json_number_value(tw_param(params, "timeout_ms")),
        .cancel = cancel,
    };
}

static bool check_lua(const struct tw_question *question, struct tw_error *err)
{
    struct tw_lua_script script = script_of(question->params, &question->experiment->cancel);

    return tw_lua_check(&script, err);
}

static void *build_lua(const struct tw_view *view, struct tw_error *err)
{
    struct tw_lua_script script = script_of(view->params, view->cancel);
    const char *revision = json_string_value(tw_param(view->params, TW_SCRIPT_REVISION));
    struct tw_script_recipe place = { view->config->folder, view->trace->uuid.text,
                                      tw_script_key_add(0, tw_str_of(revision ? revision : "")) };

    return tw_lua_result(&script, view->trace, place, err);
}

const struct tw_config_type tw_lua_type = {
    .id = "tracewell.lua",
    .name = "Lua script",
    .description = "Turns events into states, stacks and counters with a Lua script",
    .schema =
        "{\"$schema\":\"https://json-schema.org/draft/2020-12/schema\",\"type\":\"object\","
        "\"properties\":{\"source\":{\"type\":\"string\",\"description\":\"The script, in Lua "
        "5.4\",\"default\":\"for event in trace:events(\\\"sched_switch\\\") do "
        "state:set(event.cpu, event.time, event.fields.next_comm) end\"},"
        "\"arguments\":{\"type\":\"object\",\"description\":\"The script's table "
        "'arguments'\"},"
        "\"timeout_ms\":{\"type\":\"integer\",\"minimum\":1,\"maximum\":3600000,"
        "\"description\":\"CPU time for each trace; by default 30 s, and 5 s for each "
        "million events\"},"
        "\"" TW_SCRIPT_REVISION "\":{\"type\":\"string\",\"description\":\"Set by the server "
        "when it is asked to rebuild\"}," TW_SCHEMA_TRACE "},"
        "\"required\":[\"source\"],\"additionalProperties\":false}",
    .check = check_lua,
    .outputs = tw_script_outputs,
    .build = build_lua,
    .shows = tw_script_shows,
    TW_SCRIPT_TYPE_MEMBERS,
};

static void *build_written(const struct tw_view *view, struct tw_error *err)
{
    return tw_journal_result(view->config->folder, tw_index_time_base_ns(view->index),
                             tw_index_was_checked(view->index), view->cancel, err);
}

const struct tw_config_type tw_written_type = {
    .id = "tracewell.written",
    .name = "Written by a client",
    .description = "States, stacks and counters that a client wrote",
    .schema = "{\"type\":\"object\"}",
    .outputs = tw_script_outputs,
    .build = build_written,
    .shows = tw_script_shows,
    TW_SCRIPT_TYPE_MEMBERS,
};

bool tw_config_is_script(const struct tw_config *config)
{
    return config->type->stand_in == tw_script_stand_in;
}

static const struct tw_output_class scripts_output = {
    .id = TW_SCRIPTS_OUTPUT,
    .name = "Scripts",
    .description = "Your own analyses, in Lua or Python",
    .type = TW_OUTPUT_NONE,
    .config_types = (const struct tw_config_type *const[]){ &tw_lua_type, NULL },
    .unlisted_type = &tw_written_type,
};

const struct tw_analysis_class tw_scripts_analysis = {
    .id = "scripts",
    .outputs = (const struct tw_output_class *const[]){ &scripts_output, NULL },
    .queries = (const struct tw_query_class *const[]){ &tw_events_query, &tw_state_query,
                                                       &tw_open_writer_query, &tw_add_changes_query,
                                                       &tw_commit_query, &tw_discard_query,
                                                       &tw_rebuild_query, &tw_script_query,
                                                       &tw_stop_query, &tw_promote_query, NULL },
};
