/* Adds all the traces that a path stands for. */
#pragma once

#include "analyses/workspace/workspace.h"

/* Appends the trace at `wanted->path`, or, for a folder that is no trace itself, all those in it,
 * named by their paths from there. If one of those is no trace, or they are too many for an
 * experiment together with `traces`, none is added. For a folder, `warning` is as for
 * tw_find_traces(). */
TW_NODISCARD bool tw_workspace_add_path(struct tw_workspace *workspace,
                                        const struct tw_new_trace *wanted, tw_trace_rows *traces,
                                        struct tw_error *warning, struct tw_error *err);

/* Appends their UUIDs. */
TW_NODISCARD bool tw_list_uuids(const tw_trace_rows *traces, tw_uuids *uuids, struct tw_error *err);
