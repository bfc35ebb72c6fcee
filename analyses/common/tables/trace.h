/* A trace as the SQL program sees it. Its parts are fetched from the parent when a table first
 * needs them, and stay until the program ends. Functions that return a pointer fail with NULL. */
#pragma once

#include "analyses/common/processes/model.h"
#include "analyses/common/symbols/symbols.h"
#include "analyses/engine/analysis.h"
#include "storage/events/events.h"

struct tw_sql_file {
    char *name;
    struct tw_store *store;
};

struct tw_sql_trace {
    uint32_t number; /* Its place in the experiment. */
    uint32_t trace_count;
    struct tw_str name;
    struct tw_clock_map clock;
    int64_t offset_ns; /* What users added: a part of `clock`. */
    struct {           /* The other part, as in struct tw_clock_report. */
        struct tw_str source;
        int64_t offset_ns, error_ns, worst_error_ns;
    } alignment;
    struct tw_range span; /* In its own time, as are all times below the level of columns. */
    uint64_t event_count;
    const struct tw_processes *processes; /* Set by tw_sql_processes(). */

    TW_ARRAY(struct tw_sql_file) files;
    const void *results[TW_MAX_ANALYSES];
    const struct tw_symbols *symbols;
    struct tw_store *events; /* NULL until the index below is loaded. */
    struct tw_event_index event_index;
    struct tw_sql_block *blocks; /* Beside that index, for the tables that look up single events. */
};

typedef TW_ARRAY(struct tw_sql_trace) tw_sql_traces;

/* Another trace of the same experiment, for a table whose rows depend on several. */
static inline struct tw_sql_trace *tw_sql_sibling(struct tw_sql_trace *trace, uint32_t number)
{
    TW_ASSERT(number < trace->trace_count);
    return trace - trace->number + number;
}

/* An own time as a column shows it. Without a drift it is not clamped, so that a row at the end of
 * time keeps its duration. */
static inline int64_t tw_sql_time(const struct tw_sql_trace *trace, int64_t own_ns)
{
    return trace->clock.drift ? tw_clock_to_axis(&trace->clock, own_ns)
                              : own_ns + trace->clock.offset_ns;
}

/* The file of the analysis or state system of this name. */
struct tw_store *tw_sql_store(struct tw_sql_trace *trace, struct tw_str name, struct tw_error *err);

/* As tw_index_result() gives it, for an analysis that has a file. */
const void *tw_sql_result(struct tw_sql_trace *trace, const struct tw_analysis_class *analysis,
                          struct tw_error *err);
const struct tw_processes *tw_sql_processes(struct tw_sql_trace *trace, struct tw_error *err);

/* How the names of the call-stack analysis, which are `recorded`, are shown. */
const struct tw_symbols *tw_sql_symbols(struct tw_sql_trace *trace, const struct tw_names *recorded,
                                        struct tw_error *err);

/* The event store. It also loads `event_index`. */
struct tw_store *tw_sql_events(struct tw_sql_trace *trace, struct tw_error *err);

/* Replaces `names` with the sized name of each state system. */
TW_NODISCARD bool tw_sql_state_names(const struct tw_sql_trace *trace, struct tw_buffer *names,
                                     struct tw_error *err);
