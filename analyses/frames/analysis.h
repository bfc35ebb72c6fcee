/* Android's frame timeline: when each frame was meant to be drawn, and when it was. An app draws
 * surface frames, which the compositor puts together as display frames.
 *
 * The file is a state system of processes, their layers, and under each layer its lanes of expected
 * and of actual frames; frames that overlap take further lanes. A frame's value is its token. Its
 * first detail is how many microseconds it ended after the expected one, and its second has the
 * verdict above the frame bits. */
#pragma once

#include "analyses/callstack/analysis.h"

/* SurfaceFlinger's reasons for a frame's jank: bits, of which these are used by name. */
enum tw_jank {
    TW_JANK_NONE = 1,
    TW_JANK_DISPLAY = 8,
    TW_JANK_COMPOSITOR_CPU = 16,
    TW_JANK_COMPOSITOR_GPU = 32,
    TW_JANK_APP = 64,
};

/* How a frame was presented. */
enum tw_present { TW_PRESENT_LATE = 2, TW_PRESENT_DROPPED = 4, TW_PRESENTS = 8 };

enum { TW_JANK_BITS = 24 };

/* A lane has these facts, and TW_FACT_THREAD: its process's main thread. */
#define TW_FACT_IS_DISPLAY "display"
#define TW_FACT_IS_ACTUAL "actual"

struct tw_frame_lane {
    tw_attr attr;
    tw_thread_number thread;
    bool is_display;
};

/* Its result. */
struct tw_frames {
    const struct tw_processes *processes;
    struct tw_state *state;
    TW_ARRAY(struct tw_frame_lane) actual; /* Those of one process are adjacent. */
};

static inline uint32_t tw_frame_verdict(uint64_t jank, uint64_t present)
{
    return (uint32_t)(jank % (1 << TW_JANK_BITS) * TW_PRESENTS +
                      (present < TW_PRESENTS ? present : 0))
           << TW_FRAME_BIT_COUNT;
}

static inline uint32_t tw_frame_jank(const struct tw_interval *frame)
{
    return (frame->detail.second >> TW_FRAME_BIT_COUNT) / TW_PRESENTS;
}

static inline uint32_t tw_frame_present(const struct tw_interval *frame)
{
    return (frame->detail.second >> TW_FRAME_BIT_COUNT) % TW_PRESENTS;
}

static inline bool tw_frame_is_janky(const struct tw_interval *frame)
{
    return tw_frame_jank(frame) > TW_JANK_NONE;
}

static inline int64_t tw_frame_overrun_ns(const struct tw_interval *frame)
{
    return (int64_t)frame->detail.first * 1000;
}

/* Appends "App Deadline Missed, Buffer Stuffing". */
void tw_frame_add_jank(const struct tw_interval *frame, struct tw_buffer *text);

/* "on time", "late" and so on. */
const char *tw_frame_present_name(const struct tw_interval *frame);

bool tw_frames_apply(const void *result);

extern const struct tw_analysis_class tw_frames_analysis;

/* The parts of its descriptor. */
void *tw_frames_begin(const struct tw_build *build, struct tw_error *err);
bool tw_frames_consume(void *data, const struct tw_feed *feed, struct tw_error *err);
bool tw_frames_finish(void *data, struct tw_range span, struct tw_error *err);
void tw_frames_discard(void *data);
extern const struct tw_output_class tw_frames_output;
extern const struct tw_sql_table tw_sql_frames_table;
extern const struct tw_finder tw_frames_finder;
