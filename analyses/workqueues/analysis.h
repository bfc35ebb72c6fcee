/* The items that the kernel's workqueues ran. The result is a struct tw_workqueues.
 *
 *   key     the item's function, and as the detail its workqueue, if the trace tells
 *   owner   the worker
 *   value   how long it was queued, plus one; 0 if the trace does not tell */
#pragma once

#include "analyses/common/processes/model.h"
#include "analyses/common/segments/log.h"

struct tw_workqueues {
    const struct tw_processes *processes;
    struct tw_segment_log log;
};

extern const struct tw_analysis_class tw_workqueues_analysis;
extern const struct tw_output_class *const tw_workqueue_outputs[]; /* Ends with NULL. */
extern const struct tw_sql_table tw_sql_work_items_table;
