/* The routes by which a client writes a result, and has a Lua script run again. */
#pragma once

#include "analyses/engine/output.h"

extern const struct tw_query_class tw_open_writer_query, tw_add_changes_query, tw_commit_query,
    tw_discard_query, tw_rebuild_query;
