/* The one Lua state of this program: what a script may use, and its limits.
 *
 * Passing a limit ends the program, so no `pcall` can swallow it. */
#pragma once

#include <lauxlib.h>

#include "base/buffer.h"

/* The state is never closed: finalisers must not run. */
lua_State *tw_sandbox_create(int64_t cpu_ms, int64_t memory_mib, struct tw_error *err);

/* Calls `body` with the globals of the sandbox in place. If it raises an error, the parent is told
 * the cause and the line, and this never returns. */
void tw_sandbox_run(lua_State *lua, lua_CFunction body);

/* For `body`: pushes the compiled script. */
void tw_sandbox_load(lua_State *lua, struct tw_str source);

/* Raises a script's own mistake as a Lua error, and ends the program for any other failure. */
_Noreturn void tw_sandbox_raise(lua_State *lua, const struct tw_error *err);

const struct tw_buffer *tw_sandbox_printed(void);
