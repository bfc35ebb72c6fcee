/* The global `trace`, and the events that it gives. */
#pragma once

#include <lauxlib.h>

#include "storage/events/events.h"

/* Opens the files that the parent passed. The index lives until the program ends. */
const struct tw_event_index *tw_lua_trace_open(struct tw_error *err);

void tw_lua_trace_install(lua_State *lua, struct tw_str name);
