/* The routes by which a client reads a Lua script back, stops it, has it run again, and puts a new
 * version in its place. */
#pragma once

#include "analyses/engine/output.h"

extern const struct tw_query_class tw_script_query, tw_stop_query, tw_rebuild_query,
    tw_promote_query;
