/* What the daemon and the Lua program say to each other.
 *
 *   request = sized source, sized arguments (JSON), sized name of the trace, sized path of the
 *             result, CPU milliseconds, memory MiB
 *
 * With no path, the source is only compiled. Otherwise the program's files are the event store and
 * then those of the analyses with a state system. Its messages start with a byte of enum
 * tw_lua_message. */
#pragma once

#include "base/macros.h"

enum tw_lua_message {
    TW_LUA_PRINTED, /* Text. */
    TW_LUA_FAILED,  /* An enum tw_errc, the line or 0, and then the cause. */
};

#define TW_LUA_MAX_PRINTED_BYTES TW_MIB(1)
