/* A profile in memory: a tree of stacks, and weighted samples of them. The tables of a profile may
 * follow the samples that index them, so a reader fills in all of it and then takes its events.
 *
 * Adding never fails on the spot. The first failure is kept, and nothing is added after it, so a
 * loop need only ask tw_profile_goes_on(). Use from one thread at a time. */
#pragma once

#include "base/map.h"
#include "readers/common/reader.h"

#define TW_MAX_PROFILE_BYTES TW_MIB(512)
enum { TW_MAX_PROFILE_ROWS = 1 << 22 }; /* Of any one table. */

/* A frame with all its callers. */
typedef uint32_t tw_stack_id;
enum { TW_NO_STACK = 0 };

#define TW_UNKNOWN_FRAME TW_STR("[unknown]")

/* All names here are in the profile's `names`. */
struct tw_profile_thread {
    int64_t pid, tid;
    unsigned flags; /* TW_EVENT_TEXT_PID and TW_EVENT_TEXT_TID. */
    tw_name name, process_name;
};

struct tw_profile_measure {
    tw_name name;
    enum tw_unit unit;
    int64_t declared; /* As in struct tw_event. */
};

enum tw_series_bits {
    /* Its samples are records of the file, and not further values of another series' samples. */
    TW_SERIES_COUNTED = 1 << 0,
    /* Its samples have times, and make the thread's flame chart: each lasts until the next. */
    TW_SERIES_CHARTED = 1 << 1,
    /* The thread was sampled only while it ran, so a sample does not last through a long gap. */
    TW_SERIES_HAS_GAPS = 1 << 2,
};

/* A weight, which a file may give with a fraction. */
struct tw_amount {
    int64_t whole;
    int32_t millionths;
};

struct tw_profile_sample {
    int64_t ts_ns, weight;
    int32_t millionths;
    uint32_t series;
    tw_stack_id stack; /* With none or with no weight, it only ends the sample before it. */
    tw_name labels;    /* From tw_profile_labels(), or none. */
};

/* A begin, an end, an instant or a counter's value that the file measured, not sampled. */
struct tw_profile_mark {
    int64_t ts_ns;
    union {
        int64_t id; /* It pairs the ends of an async span. */
        int64_t value;
    };
    uint32_t thread;
    tw_name name;
    enum tw_event_kind kind;
    tw_name labels;
};

struct tw_profile {
    const struct tw_source *source;
    struct tw_names names;
    struct tw_notes notes;
    struct tw_error failure;
    uint64_t source_bytes; /* What its stacks may add up to grows with this. */

    /* The rest is private. */
    TW_ARRAY(struct tw_profile_frame) frames;
    TW_ARRAY(struct tw_profile_thread) threads;
    TW_ARRAY(struct tw_profile_series) series;
    TW_ARRAY(struct tw_profile_sample) samples;
    TW_ARRAY(struct tw_profile_mark) marks;
    TW_ARRAY(struct tw_profile_measure) measures;
    struct tw_map callees, series_numbers, thread_numbers;
    struct tw_buffer text;
    uint64_t work;
    uint64_t fractional; /* A bit for each measure that has weights with fractions. */
    size_t weighed_samples, next_thread, next_sample, next_mark;
    bool is_finished;
};

struct tw_profile_frame {
    tw_stack_id caller;
    tw_name name;
    uint32_t depth, text_bytes; /* Of the whole stack. */
};

/* The samples of one thread in one measure. */
struct tw_profile_series {
    uint32_t thread, measure;
    unsigned bits;
    int64_t longest_ns; /* That a sample is shown for. */
};

void tw_profile_init(struct tw_profile *profile, const struct tw_source *source);
void tw_profile_free(struct tw_profile *profile);

/* False once it has failed or been cancelled. */
bool tw_profile_goes_on(struct tw_profile *profile);

/* Fails it with "cannot read 'PATH': " and this cause, and is false. */
bool tw_profile_fail(struct tw_profile *profile, enum tw_errc code, const char *format, ...)
    TW_PRINTF(3, 4);

/* Each returns whether all is well, and fails the profile if not. */
bool tw_profile_check_memory(struct tw_profile *profile, bool had_memory);
bool tw_profile_check_rows(struct tw_profile *profile, size_t rows);

/* Counts the work of going through this much text once more, against the profile's limit. */
bool tw_profile_charge(struct tw_profile *profile, size_t frames, size_t text_bytes);

/* For a fault that has no place of its own in the file. */
static inline void tw_profile_warn(struct tw_profile *profile, enum tw_warning_kind kind)
{
    tw_notes_warn(&profile->notes, kind, 1, TW_BYTE(0));
}

/* A frame's name, on one line. An empty one is TW_UNKNOWN_FRAME. */
tw_name tw_profile_name(struct tw_profile *profile, struct tw_str text);

/* The stack in which `caller` calls a function of this name. */
tw_stack_id tw_profile_push(struct tw_profile *profile, tw_stack_id caller, tw_name name);

/* The name of a frame that the file refers to and does not define. It warns. */
tw_name tw_profile_missing_name(struct tw_profile *profile);

/* These find or add, and return a number. Of a thread or series, the first description stays. */
uint32_t tw_profile_thread(struct tw_profile *profile, struct tw_profile_thread thread);
uint32_t tw_profile_measure(struct tw_profile *profile, struct tw_str name, enum tw_unit unit,
                            int64_t declared);
uint32_t tw_profile_series(struct tw_profile *profile, uint32_t thread, uint32_t measure,
                           unsigned bits);

/* The thread of a profile that names none. */
uint32_t tw_profile_sole_thread(struct tw_profile *profile);

/* Labels become a sample's fields. Append each to an empty buffer, then intern that. */
void tw_profile_add_label(struct tw_buffer *labels, struct tw_str key, struct tw_str value);
tw_name tw_profile_labels(struct tw_profile *profile, const struct tw_buffer *labels);

/* Times must be valid, in any order. A negative weight goes to a measure of its own. */
void tw_profile_add(struct tw_profile *profile, struct tw_profile_sample sample);
void tw_profile_add_mark(struct tw_profile *profile, struct tw_profile_mark mark);

/* Reads a decimal number, times `scale`. False unless that is within TW_TIME_MAX either way. */
bool tw_amount_read(struct tw_str text, int64_t scale, struct tw_amount *amount);

/* The same, to the nearest integer. */
bool tw_scaled_read(struct tw_str text, int64_t scale, int64_t *value);

/* What one of a unit such as "milliseconds" is in `*unit`. An unknown one is a count. */
int64_t tw_unit_scale(struct tw_str name, enum tw_unit *unit);

/* Ends the adding, and gives the next batch of events. */
enum tw_step tw_profile_read(struct tw_profile *profile, struct tw_batch *batch,
                             struct tw_error *err);
