/* The CPU usage analysis: how long each thread ran, and on which CPU. Its result is a struct
 * tw_usage_result.
 *
 * Runs begin and end as analyses/kernel/cpu_record.h says, so those of one thread never overlap.
 * The last on each CPU lasts until the trace's end. Idle threads have no runs. Each run is kept
 * twice, in prefix sums of stretches: by CPU and by thread. */
#pragma once

#include "analyses/common/processes/model.h"
#include "analyses/engine/analysis.h"
#include "storage/store/block_cache.h"

#define TW_USAGE_PART "usage"

struct tw_cpu_runs {
    int64_t number;
    tw_block_id runs;   /* Tagged with their threads. */
    tw_block_id totals; /* Checkpoints along them, by time and thread. */
    tw_block_id busy;   /* The runs, joined where they touch: far fewer to read for a total. */
};

struct tw_usage_result {
    const struct tw_processes *processes;
    struct tw_cached_store file;
    struct tw_range span;
    TW_ARRAY(struct tw_cpu_runs) cpus;  /* Those with events, if any switched. */
    TW_ARRAY(tw_block_id) threads;      /* By thread number: runs tagged with their CPUs. */
    TW_ARRAY(tw_thread_number) ranking; /* The threads that ran, by rising tid. */
    TW_ARRAY(uint32_t) lifetimes; /* By thread number: 1 for the first of these with its tid. */
};

extern const struct tw_analysis_class tw_cpu_usage_analysis;
extern const struct tw_output_class tw_cpu_usage_output;
