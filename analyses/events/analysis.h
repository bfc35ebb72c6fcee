/* The events themselves, whatever they mean: when they happened, how many there are of each type,
 * and where the tracer lost some. Its result is a struct tw_events_result. */
#pragma once

#include "analyses/engine/analysis.h"
#include "storage/series/arrows.h"
#include "storage/store/block_cache.h"

#define TW_EVENTS_PART "summary"
#define TW_LOSSES_PART "losses"

/* What any event of a trace tells. */
enum tw_event_traits {
    TW_EVENTS_HAVE_CPU = 1 << 0,
    TW_EVENTS_HAVE_TID = 1 << 1,
    TW_EVENTS_HAVE_PID = 1 << 2,
    TW_EVENTS_HAVE_COMM = 1 << 3
};

struct tw_events_result {
    struct tw_cached_store file;
    tw_block_id times; /* A list of prefix sums, with 1 for each event that has a rank. */
    tw_block_id
        lost; /* A list of prefix sums of lost events, where each loss begins; or TW_NO_BLOCK. */
    tw_block_id type_counts; /* Checkpoints by rank, whose keys are the names in `types`. */
    struct tw_names types;
    tw_name
        other_type; /* If there are too many: the one that stands for all that are not listed. */
    TW_ARRAY(tw_name) types_by_text; /* All of them, TW_NO_NAME too, in bytewise order. */
    struct tw_arrows losses;
    unsigned traits;
};

/* A notice of lost events. It is kept as an arrow, since losses overlap. */
struct tw_loss {
    struct tw_range times;
    int64_t count; /* 0 if it is not known; at most TW_MAX_LOSS. */
    int cpu;       /* Or TW_NO_CPU. */
};

#define TW_MAX_LOSS ((INT64_C(1) << 48) - 1)

static inline struct tw_arrow tw_loss_pack(struct tw_loss loss)
{
    return (struct tw_arrow){ loss.times.start_ns, loss.times.end_ns, (uint32_t)loss.count,
                              (uint32_t)(loss.count >> 32) << 16 | (uint32_t)(loss.cpu + 1) };
}

static inline struct tw_loss tw_loss_unpack(struct tw_arrow arrow)
{
    return (struct tw_loss){ { arrow.start_ns, arrow.end_ns },
                             (int64_t)(arrow.target >> 16) << 32 | arrow.source,
                             (int)(arrow.target & UINT16_MAX) - 1 };
}

extern const struct tw_analysis_class tw_events_analysis;
extern const struct tw_output_class tw_histogram_output;
extern const struct tw_output_class tw_events_table_output;
extern const struct tw_output_class tw_event_counts_output;
