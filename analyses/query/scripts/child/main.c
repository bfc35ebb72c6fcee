/* The program that runs one Lua script on one trace, and writes its result. See wire.h. */
#include <stdio.h>

#include "analyses/query/scripts/child/sandbox.h"
#include "analyses/query/scripts/child/state.h"
#include "analyses/query/scripts/child/trace.h"
#include "analyses/query/scripts/child/values.h"
#include "base/os/child_main.h"
#include "base/os/files.h"

static struct {
    struct tw_buffer request;
    struct tw_str source, arguments, trace_name;
    struct tw_script_writer *writer; /* NULL to only compile. */
} job;

static int run_script(lua_State *lua)
{
    tw_sandbox_load(lua, job.source);
    if (!job.writer)
        return 0;
    tw_lua_trace_install(lua, job.trace_name);
    tw_lua_state_install(lua, job.writer);
    tw_lua_push_json(lua, job.arguments);
    lua_setglobal(lua, "arguments");
    lua_call(lua, 0, 0);
    return 0;
}

static bool open_writer(struct tw_str result, struct tw_error *err)
{
    const struct tw_event_index *index = tw_lua_trace_open(err);
    struct tw_path path;
    char source[PATH_MAX];

    snprintf(source, sizeof source, "a Lua script on the trace '%.*s'", TW_STR_ARG(job.trace_name));
    if (index && tw_path_format(&path, err, "%.*s", TW_STR_ARG(result)))
        job.writer = tw_script_writer_create(path.text, source, index->span,
                                             tw_script_change_limit(index->count), err);
    return job.writer;
}

static bool work(struct tw_error *err)
{
    if (!tw_parent_receive(&job.request, err))
        return false;
    struct tw_decoder in = tw_buffer_decoder(&job.request);

    job.source = tw_decode_sized(&in);
    job.arguments = tw_decode_sized(&in);
    job.trace_name = tw_decode_sized(&in);
    struct tw_str result = tw_decode_sized(&in);
    int64_t cpu_ms = (int64_t)tw_decode_varint(&in);
    int64_t memory_mib = (int64_t)tw_decode_varint(&in);

    if (result.size && !open_writer(result, err))
        return false;
    lua_State *lua = tw_sandbox_create(cpu_ms, memory_mib, err);

    if (!lua)
        return false;
    tw_sandbox_run(lua, run_script);
    return !job.writer || tw_script_writer_finish(job.writer, tw_sandbox_printed(), NULL, err);
}

int main(int argc, char **argv)
{
    tw_child_main(argc, argv, work);
}
