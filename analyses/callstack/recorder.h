/* The call-stack analysis while it is built. recorder.c routes events and arranges the attributes,
 * held_calls.c groups calls by thread, calls.c nests them, samples.c keeps samples, and tracks.c
 * has what belongs to a process. Failures are kept in the state builder. */
#pragma once

#include "analyses/callstack/stacks.h"
#include "analyses/engine/analysis.h"
#include "analyses/processes/model.h"
#include "base/map.h"
#include "storage/state_builder.h"

#define TW_MAPPINGS_PART "mappings"

enum {
    TW_MAX_CALL_DEPTH = 100000,
    TW_MAX_OVERLAP_DEPTH = 8192, /* Of a stack in which calls overlap without nesting. */
    TW_MAX_OPEN_SPANS = 1 << 20, /* Async spans open at once; and, apart from them, flows. */
};

/* One depth of a thread's stack. */
struct tw_frame {
    /* A complete call's end; for a begun one, that of the complete call around it. */
    int64_t limit_ns;
    tw_attr attr;
    uint32_t begin; /* Of a begun call: its place in `begins` plus one. */
    bool occupied, overlaps;
};

/* A begin whose end has not come. Its frame is gone if a complete call around it ended first. */
struct tw_begin {
    tw_name name;
    uint32_t depth;
    bool was_cut;
};

struct tw_recorded_thread {
    tw_attr attr, calls, instants, samples;
    TW_ARRAY(struct tw_frame) frames;
    TW_ARRAY(struct tw_begin) begins;
    uint32_t top;   /* Above the deepest occupied frame. */
    bool irregular; /* Some occupied frame may not lie inside the one above it. */
    bool holds_labels;
    /* Labels nest in a stack of their own, so that they neither move nor cut a call. */
    struct tw_recorded_thread *labels;
};

struct tw_sample_row {
    tw_attr attr;
    struct tw_measure measure;
    int preference;     /* The lowest is the default. */
    struct tw_str text; /* The measure's name, while the rows are sorted. */
};

/* Something of a process that has a name: a group of async spans, a counter, or its instants. */
struct tw_track {
    tw_process_number process;
    tw_name name;
    tw_attr attr, async, counter, instants;
    TW_ARRAY(uint64_t) busy_lanes; /* One bit each. */
    size_t first_open_word;        /* No word before it has a free lane. */
    double lowest, highest;
};

struct tw_open_span {
    int64_t start_ns;
    uint32_t track, lane;
    tw_attr attr;
    tw_name name;
    uint32_t outer; /* The span around it with the same id; or, once free, the next free one. */
};

/* They differ for an address, whose object may become known between a begin and its end. */
struct tw_call_names {
    tw_name recorded, matched;
};

/* A begin, an end or a complete call. */
struct tw_call_event {
    int64_t ts_ns, end_ns;
    struct tw_call_names names;
    uint32_t ordinal;
    tw_thread_number thread : 24; /* So that two fit in a line of the cache. */
    uint32_t kind : 8;
};

struct tw_held_warning {
    const struct tw_call_event *cause;
    size_t serial;
    const char *kind, *meaning;
    int64_t ts_ns;
};

/* Calls that have not been nested yet. */
struct tw_held_calls {
    TW_ARRAY(struct tw_call_event) calls;
    TW_ARRAY(tw_thread_number) threads; /* Those that have any, in the order of their first. */
    TW_ARRAY(uint32_t) places; /* By thread: how many it has; for a moment, where in `order`. */
    TW_ARRAY(uint32_t) order;
    const struct tw_call_event *in_hand; /* While they are being nested. */
    TW_ARRAY(struct tw_held_warning) warnings;
};

struct tw_recorder {
    struct tw_build build;
    struct tw_state_builder *state;
    struct tw_arrows_builder arrows;
    struct tw_name_map names;
    TW_ARRAY(struct tw_recorded_thread) threads; /* By thread number. */
    TW_ARRAY(struct tw_track) tracks;            /* These two count from 1. */
    TW_ARRAY(struct tw_open_span) spans;
    uint32_t first_free_span, open_span_count;
    struct tw_held_calls held;
    struct tw_loader loader;
    TW_ARRAY(struct tw_sample_row) sample_rows;
    struct tw_map sample_attrs; /* By thread and measure. */
    struct tw_map track_numbers, open_spans, open_flows, address_names;
};

void *tw_recorder_begin(const struct tw_build *build, struct tw_error *err);
bool tw_recorder_consume(void *builder, const struct tw_feed *feed, struct tw_error *err);
bool tw_recorder_finish(void *builder, struct tw_range span, struct tw_error *err);
void tw_recorder_discard(void *builder);
bool tw_recorder_help(void *builder);

/* Makes `*child`, a child of `*owner`, and `*owner` too, unless they exist. */
tw_attr tw_recorder_attr(struct tw_recorder *recorder, tw_attr *owner, tw_attr *child,
                         const char *name);

/* held_calls.c */

void tw_held_calls_free(struct tw_held_calls *held);

/* Makes room for that many more calls, of threads below that number. False if memory ran out. */
TW_NODISCARD bool tw_held_calls_reserve(struct tw_held_calls *held, size_t calls, size_t threads);

/* Adds one, for the caller to fill in. */
static inline struct tw_call_event *tw_hold_call(struct tw_held_calls *held,
                                                 tw_thread_number thread)
{
    held->threads.items[held->threads.count] = thread;
    held->threads.count += !held->places.items[thread]++;
    return &held->calls.items[held->calls.count++];
}

/* Nests them. That must come before anything else looks at a thread's stack. */
void tw_release_calls(struct tw_recorder *recorder);

void tw_recorder_warn(struct tw_recorder *recorder, const char *kind, int64_t ts_ns,
                      const char *meaning);

/* calls.c */

enum { TW_CALLS_AHEAD = 8 };

/* Takes the held calls at `places`, which TW_CALLS_AHEAD more valid ones must follow. */
void tw_record_calls(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                     const uint32_t *places, size_t count);

/* Takes one that has not been held. */
void tw_record_call(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                    const struct tw_call_event *call);
void tw_finish_calls(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                     int64_t end_ns);

/* The row of the innermost call open at `ts_ns`, or else of the outermost depth. */
tw_attr tw_innermost_row(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                         int64_t ts_ns);

/* samples.c */
void tw_record_sample(struct tw_recorder *recorder, const struct tw_batch *batch,
                      const struct tw_event *event, const struct tw_roles *roles);
void tw_finish_samples(struct tw_recorder *recorder);

/* tracks.c */
void tw_record_async(struct tw_recorder *recorder, const struct tw_event *event,
                     const struct tw_roles *roles);
void tw_record_counter(struct tw_recorder *recorder, const struct tw_event *event,
                       const struct tw_roles *roles);
void tw_record_process_instant(struct tw_recorder *recorder, const struct tw_event *event,
                               const struct tw_roles *roles);
void tw_record_flow(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                    const struct tw_event *event);
void tw_finish_tracks(struct tw_recorder *recorder);
