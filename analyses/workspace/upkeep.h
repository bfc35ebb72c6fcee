/* Keeps a server's workspace within its limits. A thread closes idle experiments, which reopen at
 * their next use, and trims the index cache. Thread-safe. */
#pragma once

#include "analyses/workspace/workspace.h"

/* 0 is no limit. */
struct tw_workspace_limits {
    /* At the limit, opening one closes the one used longest ago; if all are being queried or
     * indexed, it fails with TW_ERR_BUSY. */
    int64_t open_experiments;
    int64_t idle_s;
};

#define TW_DEFAULT_WORKSPACE_LIMITS                                                                \
    {                                                                                              \
        .open_experiments = 64, .idle_s = 1800                                                     \
    }

/* Call it once, before other threads use the workspace. Closing the workspace ends it. */
TW_NODISCARD bool tw_workspace_start_upkeep(struct tw_workspace *workspace,
                                            const struct tw_workspace_limits *limits,
                                            struct tw_error *err);

struct tw_workspace_gauges {
    uint64_t traces, experiments, open_experiments;
    uint64_t indexing;                                     /* Traces, with those queued. */
    uint64_t index_bytes;                                  /* As of the last trim. */
    uint64_t closed_experiments, evicted_indexes, repairs; /* Totals since the start. */
};

struct tw_workspace_gauges tw_workspace_gauges(struct tw_workspace *workspace);
