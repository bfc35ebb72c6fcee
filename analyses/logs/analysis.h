/* Android's log. The file holds its lines in time order, in blocks, so that listing them does not
 * have to pass over the other events of a trace. */
#pragma once

#include "analyses/engine/analysis.h"

/* An id that the line lacks is 0. Texts that it lacks are empty. */
struct tw_log_line {
    int64_t ts_ns, pid, tid, priority;
    struct tw_str buffer, tag, message, args; /* `args` is a JSON object. */
};

struct tw_log_block {
    tw_block_id id;
    uint64_t end_rank; /* How many lines it and the earlier blocks hold. */
    int64_t last_ns;
};

/* Its result. */
struct tw_log {
    struct tw_store *store;
    TW_ARRAY(struct tw_log_block) blocks;
};

extern const struct tw_analysis_class tw_logs_analysis;
extern const struct tw_output_class tw_logs_output;
extern const struct tw_sql_table tw_sql_logs_table;

static inline uint64_t tw_log_size(const struct tw_log *log)
{
    return log->blocks.count ? log->blocks.items[log->blocks.count - 1].end_rank : 0;
}

/* Start with `log` set, and seek before reading. Free `bytes` afterwards. */
struct tw_log_cursor {
    const struct tw_log *log;
    uint64_t rank; /* Of the next line. */
    size_t next_block;
    struct tw_buffer bytes;
    struct tw_decoder rest;
    struct tw_log_line line; /* The last one read. It borrows from `bytes`. */
};

/* Moves before the first line that has at least this rank and at least this time. */
TW_NODISCARD bool tw_log_seek(struct tw_log_cursor *cursor, uint64_t rank, int64_t ts_ns,
                              struct tw_error *err);
enum tw_step tw_log_next(struct tw_log_cursor *cursor, struct tw_error *err);

/* "verbose" to "fatal", or "" for a line that has no priority. */
const char *tw_log_level(int64_t priority);
