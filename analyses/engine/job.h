/* What the steps that build one trace's index share. */
#pragma once

#include "base/budget.h"
#include "storage/catalog/trace_row.h"

/* Read by other threads while the job runs. */
struct tw_progress {
    atomic_uint_fast64_t events;
    atomic_uint read_permille;   /* Of the source. */
    atomic_uint second_permille; /* Of the events, where they need a second pass. */
};

struct tw_index_job {
    const struct tw_trace_row *trace;
    const char *folder; /* Locked. */
    unsigned threads;
    struct tw_budget *budget;
    const atomic_bool *cancel;
    struct tw_progress *progress;
    const char *const *symbol_files; /* Those that were given for all traces. */
    size_t symbol_file_count;
    struct tw_bundle *bundle; /* The small stores of the analyses. */
};
