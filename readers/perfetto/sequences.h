/* What each writer's packets leave for its later ones: interned values, defaults and clocks. */
#pragma once

#include "base/event/batch.h"
#include "readers/perfetto/clocks.h"
#include "readers/perfetto/containers.h"

enum { TW_MAX_SEQUENCES = 1 << 18 };
#define TW_MAX_INTERNED_BYTES TW_MIB(256) /* Of all sequences at one time. */

/* The fields of InternedData that are used. */
enum tw_interned_kind {
    TW_INTERNED_CATEGORY = 1,
    TW_INTERNED_EVENT_NAME = 2,
    TW_INTERNED_ANNOTATION_NAME = 3,
    TW_INTERNED_LOCATION = 4,
    TW_INTERNED_FUNCTION = 5,
    TW_INTERNED_FRAME = 6,
    TW_INTERNED_CALLSTACK = 7,
    TW_INTERNED_BUILD_ID = 16,
    TW_INTERNED_PATH = 17,
    TW_INTERNED_MAPPING = 19,
    TW_INTERNED_LOG_BODY = 20,
    TW_INTERNED_HISTOGRAM = 25,
    TW_INTERNED_KERNEL_SYMBOL = 26,
    TW_INTERNED_ANNOTATION_TEXT = 29,
    TW_INTERNED_GPU_COUNTERS = 47,
    TW_INTERNED_SAMPLE_TASK = 48,
    TW_INTERNED_SAMPLE_EXECUTION = 49,
    TW_INTERNED_SAMPLE_COUNTER = 50,
};

/* The running total of an incremental counter. Each writer has its own, even for one track. */
struct tw_counter_sum {
    double real;
    uint64_t whole;
};

/* What a sequence's defaults come to, for the events that name no track of their own. */
struct tw_usual_track {
    uint64_t version;        /* That of the tracks when it was worked out, plus one; or 0. */
    struct tw_task thread;   /* With no tid unless the default track is a thread's own. */
    bool counts_thread_time; /* The first extra counter is that, with these: */
    uint32_t sum_place;      /* In `sums`, plus one, if it is incremental. */
    uint64_t multiplier;
};

struct tw_sequence {
    uint64_t id;
    struct tw_own_clocks clocks;
    struct tw_buffer defaults;        /* The TrackEventDefaults, as they came. */
    struct tw_buffer sample_defaults; /* And the PerfSampleDefaults. */
    struct tw_buffer stack_defaults;  /* And the StackSampleDefaults. */
    struct tw_buffer held;            /* Messages that wait for later packets. Each is sized. */
    uint64_t default_clock, default_track;
    struct tw_usual_track usual;
    struct tw_task task; /* From a thread descriptor of the old kind, if any. */
    uint64_t now_us;     /* The old kind of incremental time. */
    uint64_t gaps;       /* The count of skipped damage at its last packet. */
    bool is_seen, is_ftrace, has_state;
    struct tw_map places; /* Of a kind and an id: the place in `interned`, plus one. */
    TW_ARRAY(struct tw_interned) interned;
    struct tw_buffer bytes;
    struct tw_map sum_places; /* Of a track: the place in `sums`, plus one. */
    TW_ARRAY(struct tw_counter_sum) sums;
};

/* A zeroed set is empty. */
struct tw_sequences {
    struct tw_map numbers;
    TW_ARRAY(struct tw_sequence) all;
    size_t interned_bytes;
    size_t latest; /* The place of the one last asked for. */
};

void tw_sequences_free(struct tw_sequences *sequences);

/* Makes it if it is new. Valid until the next call. */
struct tw_sequence *tw_sequence_for(struct tw_sequences *sequences, uint64_t id,
                                    struct tw_error *err);

void tw_sequence_clear(struct tw_sequences *sequences, struct tw_sequence *sequence);

/* These take a TracePacketDefaults and an InternedData. */
TW_NODISCARD bool tw_sequence_set_defaults(struct tw_sequences *sequences,
                                           struct tw_sequence *sequence,
                                           const struct tw_message *defaults, struct tw_error *err);
TW_NODISCARD bool tw_sequence_intern(struct tw_sequences *sequences, struct tw_sequence *sequence,
                                     struct tw_wire data, struct tw_error *err);

/* The same for one field of an InternedData. */
TW_NODISCARD bool tw_sequence_intern_entry(struct tw_sequences *sequences,
                                           struct tw_sequence *sequence,
                                           const struct tw_wire *field, struct tw_error *err);

/* These add to `held`, which counts as interned data, and empty it. */
TW_NODISCARD bool tw_sequence_hold(struct tw_sequences *sequences, struct tw_sequence *sequence,
                                   struct tw_str message, struct tw_error *err);
void tw_sequence_release(struct tw_sequences *sequences, struct tw_sequence *sequence);

/* Makes it if it is new. Valid until the next call. */
struct tw_counter_sum *tw_sequence_sum(struct tw_sequences *sequences, struct tw_sequence *sequence,
                                       uint64_t track, struct tw_error *err);

/* A string, or else the whole message of anything else. */
struct tw_interned {
    uint32_t at, size;
    tw_name name; /* A cache for callers: its name in the batch numbered `batch`. */
    uint32_t batch;
};

/* NULL if there is none. */
static inline struct tw_interned *tw_sequence_find(const struct tw_sequence *sequence,
                                                   enum tw_interned_kind kind, uint64_t id)
{
    uint32_t number = tw_map_get(&sequence->places, id, kind);

    return number ? &sequence->interned.items[number - 1] : NULL;
}

static inline struct tw_str tw_interned_bytes(const struct tw_sequence *sequence,
                                              const struct tw_interned *interned)
{
    return (struct tw_str){ tw_buffer_str(&sequence->bytes).data + interned->at, interned->size };
}
