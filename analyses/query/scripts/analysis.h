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

/* The script of this name, or NULL. */
const struct tw_config *tw_script_named(const struct tw_experiment *experiment, struct tw_str name);

/* For a ready trace that the script covers. Fails with TW_ERR_PENDING while it is being built,
 * which this call starts, and with TW_ERR_UNREADABLE if the script failed. */
const struct tw_script_result *tw_script_result_of(struct tw_experiment *experiment,
                                                   const struct tw_config *script,
                                                   const struct tw_trace *trace,
                                                   struct tw_error *err);
