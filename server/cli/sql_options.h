/* The limits that the commands which run SQL take as options. */
#pragma once

#include "analyses/query/sql/query.h"
#include "server/cli/command.h"

/* A member of a command's settings, which TW_SQL_OPTIONS sets. */
struct tw_sql_limits {
    int64_t timeout_s, memory_mib, scratch_mib;
};

enum { TW_MAX_TIMEOUT_S = 7 * 24 * 3600, TW_MAX_LIMIT_MIB = 1 << 24 };

// clang-format off
#define TW_SQL_DEFAULT_LIMITS { 600, TW_SQL_MEMORY_MIB, TW_SQL_SCRATCH_MIB }

/* Three rows of a command's options, given the offset of that member. */
#define TW_SQL_OPTIONS(limits_offset)                                                              \
    { "--timeout", "SECONDS", "CPU time for a query (default: 600)", TW_OPTION_NUMBER,             \
      (limits_offset) + offsetof(struct tw_sql_limits, timeout_s), 1, TW_MAX_TIMEOUT_S },          \
    { "--max-memory", "MIB", "memory for a query (default: 256)", TW_OPTION_NUMBER,                \
      (limits_offset) + offsetof(struct tw_sql_limits, memory_mib), 16, TW_MAX_LIMIT_MIB },        \
    { "--max-scratch", "MIB", "disk space for its sorts (default: 8192)", TW_OPTION_NUMBER,        \
      (limits_offset) + offsetof(struct tw_sql_limits, scratch_mib), 1, TW_MAX_LIMIT_MIB }
// clang-format on

/* With no limit on the result. */
static inline struct tw_sql_request tw_sql_request_within(struct tw_sql_limits limits,
                                                          const char *query)
{
    return (struct tw_sql_request){ .query = query,
                                    .max_rows = INT64_MAX,
                                    .max_bytes = INT64_MAX,
                                    .timeout_ms = limits.timeout_s * 1000,
                                    .memory_mib = limits.memory_mib,
                                    .scratch_mib = limits.scratch_mib };
}
