/* Activities: the kernels, copies and fills that ran on GPUs. They are numbered from 0 in the order
 * of their starts, and stored in blocks. Only the list of blocks is kept in memory. */
#pragma once

#include "analyses/common/processes/model.h"

/* These two enums are stored. */
enum tw_activity_kind { TW_GPU_KERNEL, TW_GPU_COPY, TW_GPU_FILL, TW_ACTIVITY_KINDS };

/* The last thing that had to happen before an activity could start. */
enum tw_trigger {
    TW_TRIGGER_UNKNOWN,
    TW_TRIGGER_LAUNCH,
    TW_TRIGGER_STREAM,         /* The end of its predecessor on the stream. */
    TW_TRIGGER_EVENT,          /* The end of work on another stream, awaited through an event. */
    TW_TRIGGER_INFERRED_EVENT, /* The same, judged only by the times. */
    TW_TRIGGERS
};

/* An activity that starts this soon after something else is taken to have been waiting for it. */
enum { TW_PROMPT_START_NS = 10000 };

struct tw_activity {
    int64_t start_ns, end_ns;
    int64_t correlation;       /* Or TW_NO_ID. */
    int64_t launch_ns;         /* When its launch began. Where clocks disagree, after `start_ns`. */
    int64_t trigger_ns;        /* Never after `start_ns`. */
    tw_thread_number launcher; /* 0 if the launch is not in the trace. */
    uint32_t awaited;          /* The earlier activity that its trigger names, if it names one. */
    uint32_t stream;           /* A place in the trace's streams. */
    uint32_t collective;       /* Of communication: a place in the trace's collectives, plus one. */
    tw_name name, operator_name;
    uint8_t kind, trigger;
};

enum { TW_BLOCK_ACTIVITIES = 64 };

struct tw_activity_block {
    tw_block_id id;
    int64_t last_start_ns;
    int64_t last_end_ns; /* Of this block and all before it. */
};

struct tw_activities {
    struct tw_store *store;
    uint32_t count;
    TW_ARRAY(struct tw_activity_block) blocks;
    struct tw_buffer unwritten;
    /* Stored numbers must be below these. The owner sets them before reading. */
    size_t stream_count, collective_count, thread_count;
};

void tw_activities_free(struct tw_activities *activities);

/* It must not start before the one added last. */
TW_NODISCARD bool tw_activities_add(struct tw_activities *activities,
                                    const struct tw_activity *activity, struct tw_error *err);

/* Writes the last block, and appends to `out` what tw_activities_decode() needs. */
TW_NODISCARD bool tw_activities_finish(struct tw_activities *activities, struct tw_buffer *out,
                                       struct tw_error *err);

/* False if memory ran out. Damage shows in the decoder. */
TW_NODISCARD bool tw_activities_decode(struct tw_activities *activities, struct tw_decoder *in);

/* No activity before this one starts at `start_ns` or later and also ends at `end_ns` or later. */
uint32_t tw_activities_first(const struct tw_activities *activities, int64_t start_ns,
                             int64_t end_ns);

/* Holds the blocks that were read last. Zeroed, it is ready, and it needs no freeing. */
struct tw_activity_reader {
    struct tw_activity_page {
        const struct tw_activities *of;
        uint32_t block;
        struct tw_activity items[TW_BLOCK_ACTIVITIES];
    } pages[4];
};

/* Valid until the next read. NULL if it fails, as it does for a number that no activity has. */
const struct tw_activity *tw_activity_read(struct tw_activity_reader *reader,
                                           const struct tw_activities *activities, uint64_t number,
                                           struct tw_error *err);
