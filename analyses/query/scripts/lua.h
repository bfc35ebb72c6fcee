/* Runs Lua scripts, in a child program under limits. Without Lua in this build, both functions fail
 * with TW_ERR_UNSUPPORTED. */
#pragma once

#include "analyses/query/scripts/result.h"
#include "analyses/workspace/experiment.h"

enum { TW_LUA_MEMORY_MIB = 256, TW_LUA_LEAST_MEMORY_MIB = 32 };

#define TW_LUA_MAX_SOURCE_BYTES TW_MIB(1)

struct tw_lua_script {
    struct tw_str source;
    const json_t *arguments; /* An object, or NULL. */
    int64_t timeout_ms;      /* Of CPU time. With 0, it follows the size of the trace. */
    int64_t memory_mib;      /* Or 0. */
    const atomic_bool *cancel;
    /* Optional. Takes what the script prints, or printed when its result was made. */
    void (*print)(struct tw_str text);
};

/* Compiles it. A syntax error is TW_ERR_INVALID, with its line. */
TW_NODISCARD bool tw_lua_check(const struct tw_lua_script *script, struct tw_error *err);

/* The result for a ready trace, which is reused while the script, the trace and `place.key` are
 * unchanged. `place` needs nothing from `make` on. */
struct tw_script_result *tw_lua_result(const struct tw_lua_script *script,
                                       const struct tw_trace *trace, struct tw_script_recipe place,
                                       struct tw_error *err);
