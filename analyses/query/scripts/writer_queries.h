/* The routes by which a client writes a result. */
#pragma once

#include "analyses/engine/output.h"

extern const struct tw_query_class tw_open_writer_query, tw_add_changes_query, tw_commit_query,
    tw_discard_query;
