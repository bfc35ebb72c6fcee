/* The call-stack analysis while it is built. recorder.c routes events and arranges the attributes.
 * held_calls.c groups calls by thread, pairing.c finds the ends that do not nest, and calls.c nests
 * them. Each other kind of event has a file of its own. Failures are kept in the state builder. */
#pragma once

#include "analyses/callstack/ages.h"
#include "analyses/callstack/analysis.h"
#include "analyses/common/processes/model.h"
#include "analyses/engine/analysis.h"
#include "base/map.h"
#include "storage/state/state_builder.h"

#define TW_MAPPINGS_PART "mappings"

enum {
    TW_MAX_CALL_DEPTH = 100000,
    TW_MAX_OVERLAP_DEPTH = 8192, /* Of a stack in which calls overlap without nesting. */
    TW_END_SEARCH_DEPTH = 4096,  /* How far outwards a named end looks for its begin. */
    TW_MAX_OPEN_SPANS = 1 << 20, /* Async spans open at once. */
};

/* They differ for an address, whose object may become known between a begin and its end. */
struct tw_call_names {
    tw_name recorded;
    union {
        tw_name matched;
        uint32_t end_detail; /* Of a complete call: tw_end_detail(), if it had an end event. */
    };
};

/* A begin, an end or a complete call. */
struct tw_call_event {
    int64_t ts_ns, end_ns;
    struct tw_call_names names;
    uint32_t ordinal;
    tw_thread_number thread : 24; /* So that two fit in a line of the cache. */
    uint32_t kind : 8;
};

/* One depth of a thread's stack. */
struct tw_frame {
    /* A complete call's end; for a begun one, that of the complete call around it. */
    int64_t limit_ns;
    tw_attr attr;
    uint32_t begin; /* Of a begun call: its place in `begins` plus one. */
    uint32_t end_detail;
    bool occupied, overlaps;
};

/* A begin whose end has not come. */
struct tw_begin {
    tw_name name;
    uint32_t depth;
    bool has_no_frame; /* It was too deep, or a complete call around it has ended. */
};

struct tw_sampled_row {
    tw_attr attr;
    tw_name name; /* Of its open frame. */
};

/* The flame chart of a thread's samples. */
struct tw_sampled_frames {
    tw_attr attr;
    TW_ARRAY(struct tw_sampled_row) rows;
    int64_t until_ns; /* When the latest sample ends. */
    uint32_t depth;   /* How many frames are open. */
};

struct tw_recorded_thread {
    tw_attr attr, calls, instants, samples;
    TW_ARRAY(struct tw_frame) frames;
    TW_ARRAY(struct tw_begin) begins;
    TW_ARRAY(struct tw_call_event) waiting; /* For pairing.c. */
    int64_t quiet_until_ns;              /* While it is irregular: no frame has an earlier limit. */
    uint64_t event_count, overlap_count; /* Of its calls. */
    uint64_t shallow_events;             /* How many came before its stack first got deep. */
    uint64_t unlisted_begins;            /* Open ones past the most that `begins` takes. */
    struct tw_range overlaps; /* Holds the calls that do not nest, if it `has_overlaps`. */
    uint32_t top;             /* Above the deepest occupied frame. */
    bool irregular;           /* Some occupied frame may not lie inside the one above it. */
    bool holds_labels, has_waited, has_overlaps;
    /* Labels nest in a stack of their own, so that they neither move nor cut a call. */
    struct tw_recorded_thread *labels;
    struct tw_sampled_frames sampled;
};

struct tw_sample_row {
    tw_attr attr, parent;
    struct tw_measure measure;
    tw_name counter; /* The measure without its privilege levels. */
    int64_t declared;
    int preference;     /* The lowest is the default. */
    struct tw_str text; /* The measure's name, while the rows are sorted. */
};

/* What a source's track holds. One of each sort can share a row, and so a name. */
enum tw_track_sort { TW_TRACK_OF_VALUES, TW_TRACK_OF_EVENTS, TW_TRACK_SORTS };

/* A track as the source knows it. */
struct tw_track_key {
    tw_process_number process;
    tw_name name;
    uint64_t id;
    enum tw_track_sort sort;
};

/* A named row of a process, with a counter, async spans or instants. */
struct tw_track {
    tw_process_number process;
    tw_name name;                    /* No other of its process has it. */
    tw_name unit;                    /* Of its counter. */
    uint32_t claims[TW_TRACK_SORTS]; /* How many of the source's tracks have asked for its name. */
    tw_attr attr, async, counter, instants;
    TW_ARRAY(uint64_t) busy_lanes; /* One bit each. */
    size_t first_open_word;        /* No word before it has a free lane. */
    uint32_t lane_count;
    double lowest, highest;
};

/* An id has a list of each of these, from the innermost outwards. */
enum tw_span_list {
    TW_SPANS_OPEN,
    TW_SPANS_ASIDE, /* They end at `end_ns`, unless an end of their own comes. */
    TW_SPANS_STRAY, /* Ends of the present instant that have met no begin. */
    TW_SPAN_LISTS
};

struct tw_open_span {
    int64_t start_ns, end_ns, due_ns;
    uint64_t scope;
    int64_t id;
    uint32_t track, lane;
    tw_attr attr; /* None if it was left out. */
    tw_name name; /* None if its scope holds the name. */
    uint32_t outer, inner, end_ordinal;
    uint8_t list;
    bool is_paired;     /* The source wrote it together with an end at `due_ns`. */
    bool has_early_end; /* An end that fits it came just before it, at the same instant. */
};

struct tw_open_spans {
    struct tw_ages ages;
    TW_ARRAY(struct tw_open_span) all; /* By their numbers in `ages`. */
    struct tw_map innermost[TW_SPAN_LISTS];
    TW_ARRAY(uint32_t) strays;
    int64_t strays_ns;
    size_t rows; /* The attributes that spans have taken. */
};

struct tw_held_warning {
    const struct tw_call_event *cause;
    size_t serial;
    enum tw_warning_kind kind;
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
    struct tw_name_map names;
    TW_ARRAY(struct tw_recorded_thread) threads; /* By thread number. */
    TW_ARRAY(struct tw_track) tracks;            /* From 1. */
    struct tw_open_spans spans;
    TW_ARRAY(tw_thread_number) waiting_threads; /* Those that have `has_waited`. */
    size_t waiting_count, deep_rows;            /* Of all threads. */
    struct tw_held_calls held;
    struct tw_periods periods;
    uint64_t overlap_count; /* Of calls that do not nest. */
    int64_t first_overlap_ns;
    bool has_gpu_calls;
    struct tw_loader loader;
    TW_ARRAY(struct tw_sample_row) sample_rows;
    struct tw_map sample_attrs; /* By thread and measure. */
    struct tw_map tracks_by_key, tracks_by_name, address_names;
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

void tw_recorder_warn(struct tw_recorder *recorder, enum tw_warning_kind kind, int64_t ts_ns);

/* pairing.c */

/* Passes a call to tw_record_call(), now or later. */
void tw_pair_call(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                  const struct tw_call_event *call);

/* Passes on all that wait. `is_last` tells that none of their ends can follow. */
void tw_stop_waiting(struct tw_recorder *recorder, struct tw_recorded_thread *thread, bool is_last);
void tw_stop_all_waiting(struct tw_recorder *recorder, bool is_last);

/* calls.c */

/* Takes the held calls at `places`. */
void tw_record_calls(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                     const uint32_t *places, size_t count);

/* Whether taking the call now would give up on a begin's end, or on an end's begin. */
bool tw_call_is_in_doubt(const struct tw_recorded_thread *thread, const struct tw_call_event *call);

/* Makes the begin at `place` in `begins`, which has a frame, a complete call, and removes it. */
void tw_complete_begin(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                       size_t place, const struct tw_call_event *end);

void tw_record_call(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                    const struct tw_call_event *call);
void tw_finish_calls(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                     int64_t end_ns);

/* The innermost frame that may last until `ts_ns`, or NULL. */
const struct tw_frame *tw_innermost_frame(const struct tw_recorded_thread *thread, int64_t ts_ns);

/* Gives the thread a row for its calls, if it has none yet. */
void tw_add_outermost_row(struct tw_recorder *recorder, struct tw_recorded_thread *thread);

/* samples.c */
void tw_record_sample(struct tw_recorder *recorder, const struct tw_batch *batch,
                      const struct tw_event *event, const struct tw_actors *actors);
void tw_finish_samples(struct tw_recorder *recorder);

/* sampled_frames.c */
void tw_show_sample(struct tw_recorder *recorder, const struct tw_batch *batch,
                    const struct tw_event *event, const struct tw_actors *actors);
void tw_finish_sampled_frames(struct tw_recorder *recorder, struct tw_sampled_frames *frames,
                              int64_t end_ns);

/* async_spans.c */
void tw_record_async(struct tw_recorder *recorder, const struct tw_event *event,
                     const struct tw_actors *actors);
void tw_finish_async(struct tw_recorder *recorder, int64_t end_ns);

/* tracks.c */

/* The number of a track, or 0 if it has none yet. */
uint32_t tw_track_known(const struct tw_recorder *recorder, struct tw_track_key key);

/* The same, but a new track is added; 0 on failure. A namesake is called "NAME (2)", and so on. */
uint32_t tw_track_for(struct tw_recorder *recorder, struct tw_track_key key);

void tw_record_counter(struct tw_recorder *recorder, const struct tw_event *event,
                       const struct tw_actors *actors);
void tw_record_process_instant(struct tw_recorder *recorder, const struct tw_event *event,
                               const struct tw_actors *actors);
void tw_finish_tracks(struct tw_recorder *recorder, int64_t end_ns);
