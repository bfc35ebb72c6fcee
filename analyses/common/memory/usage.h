/* Memory usage: the bytes that each thread has allocated and not freed since the trace began. It
 * takes a store's state system and its peaks. The first attribute is the total, and the others are
 * threads, named after their tid. Each has the facts "lowest" and "highest", and "thread". */
#pragma once

#include "analyses/common/processes/model.h"
#include "storage/state/state_builder.h"
#include "storage/summaries/peaks.h"

enum { TW_TOTAL_USAGE = 1 };

struct tw_usage_level {
    tw_attr attr;
    int64_t bytes, lowest, highest;
};

/* Zeroed, it is empty, and it takes no memory until it is used. */
struct tw_usage_builder {
    struct tw_state_builder *state;
    struct tw_usage_level total;
    TW_ARRAY(struct tw_usage_level) threads; /* By number; 0 stands for those that are not known. */
};

void tw_usage_builder_free(struct tw_usage_builder *builder);

/* Times must not fall. `bytes` are negative for what is freed. */
TW_NODISCARD bool tw_usage_add(struct tw_usage_builder *builder, const struct tw_build *build,
                               tw_thread_number thread, int64_t ts_ns, int64_t bytes,
                               struct tw_error *err);

TW_NODISCARD bool tw_usage_finish(struct tw_usage_builder *builder, const struct tw_build *build,
                                  struct tw_range span, struct tw_error *err);

/* Thread-safe once it is open. Zeroed, it can be freed. */
struct tw_usage {
    const struct tw_processes *processes;
    struct tw_state *state;
    struct tw_peaks *peaks;
};

TW_NODISCARD bool tw_usage_open(struct tw_usage *usage, struct tw_store *store,
                                const struct tw_processes *processes, struct tw_error *err);
void tw_usage_free(struct tw_usage *usage);

static inline tw_thread_number tw_usage_thread(const struct tw_usage *usage, tw_attr attr)
{
    return tw_stored_thread(usage->processes, tw_state_fact(usage->state, attr, "thread").integer);
}
