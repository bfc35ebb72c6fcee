/* What programs got from malloc and its kin, as LTTng-UST's libc wrapper traces it. The result is a
 * struct tw_heap. An allocation's segment runs until it is freed; its owner is the thread that made
 * it, and its value its size. */
#pragma once

#include "analyses/common/memory/usage.h"
#include "analyses/common/segments/log.h"

/* Allocations that were never freed have no length. */
enum tw_heap_log { TW_HEAP_FREED, TW_HEAP_KEPT, TW_HEAP_LOGS };

#define TW_HEAP_PARTS ((const char *const[]){ "freed", "kept" })

struct tw_heap {
    struct tw_usage usage;
    struct tw_segment_log logs[TW_HEAP_LOGS];
};

extern const struct tw_analysis_class tw_heap_analysis;
extern const struct tw_sql_table tw_sql_heap_usage_table;
extern const struct tw_sql_table tw_sql_heap_allocations_table;
