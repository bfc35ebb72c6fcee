/* The performance counters that LTTng adds to events as contexts. The result is a struct tw_meters.
 *
 * A meter is one counter of one CPU or thread, and its amounts are what the counter rose by since
 * the event before. An amount's tag is the thread that was running. */
#pragma once

#include "analyses/common/meters/meters.h"
#include "analyses/common/tables/table.h"

/* A meter's numbers: its CPU or tid, and the counter's first value. */
enum { TW_PERF_OWNER, TW_PERF_FIRST };

/* A meter's group, which is one of the set's first names. Old LTTng did not say whose a counter is:
 * it is a CPU's, but Trace Compass shows one for all. */
enum tw_perf_group { TW_PERF_OF_CPU = 1, TW_PERF_OF_THREAD, TW_PERF_UNGROUPED };

extern const struct tw_analysis_class tw_perf_counters_analysis;
extern const struct tw_sql_table tw_sql_perf_counters_table;

/* Its part of the output Counters, with entry ids above `id_base`. */

TW_NODISCARD bool tw_perf_counters_tree(const struct tw_meters *meters, uint32_t id_base,
                                        const struct tw_view *view, struct tw_sink *sink,
                                        struct tw_error *err);
TW_NODISCARD bool tw_perf_counters_series(const struct tw_meters *meters, uint32_t id_base,
                                          const struct tw_view *view, const uint32_t *entries,
                                          size_t count, const struct tw_sampling *sampling,
                                          struct tw_sink *sink, struct tw_error *err);
