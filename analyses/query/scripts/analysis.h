/* Scripted analyses. Each is a configuration of one output: a Lua script that the server runs, or
 * the changes that a client wrote. Both give a struct tw_script_result for a trace. */
#pragma once

#include "analyses/query/scripts/result.h"
#include "analyses/workspace/experiment.h"

#define TW_SCRIPTS_OUTPUT "tracewell.scripts"

/* A parameter of both types. A new value makes the server build the result anew. */
#define TW_SCRIPT_REVISION "revision"

extern const struct tw_analysis_class tw_scripts_analysis;
extern const struct tw_config_type tw_lua_type, tw_written_type;

bool tw_config_is_script(const struct tw_config *config);
