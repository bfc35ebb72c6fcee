/* The resident memory of each address space, from rss_stat. The result is a struct tw_resident.
 *
 * The state system has an attribute for each address space, named after its process. It has the
 * fact "thread", one that ran in it or 0, and under it the bytes of each kind of page that has
 * changed. */
#pragma once

#include "analyses/common/processes/model.h"
#include "storage/summaries/peaks.h"

struct tw_resident {
    struct tw_state *state;
    struct tw_peaks *peaks;
};

extern const struct tw_analysis_class tw_resident_memory_analysis;
extern const struct tw_output_class tw_resident_memory_output;
extern const struct tw_sql_table tw_sql_resident_memory_table;
