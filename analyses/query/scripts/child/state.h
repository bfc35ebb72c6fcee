/* The global `state`. */
#pragma once

#include <lauxlib.h>

#include "analyses/query/scripts/writer.h"

/* Borrows the writer for as long as the script runs. */
void tw_lua_state_install(lua_State *lua, struct tw_script_writer *script_writer);
