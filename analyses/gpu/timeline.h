/* What a device was doing at each instant from its first activity to its last, as one row of a
 * state system. Work that overlaps counts once, as the first of the phases below that it is. */
#pragma once

#include "analyses/gpu/activities.h"
#include "storage/state/state.h"
#include "storage/state/state_builder.h"

/* The row's values. An interval's first detail is an activity: for work, the one that it began
 * with; for a gap, the one that ended it. The second is that activity's launcher. */
enum tw_phase {
    TW_PHASE_COMPUTE,
    TW_PHASE_COMMUNICATION,
    TW_PHASE_MEMORY,
    TW_PHASE_BEFORE_LAUNCH, /* A gap is cut where the launch of the activity that ends it begins. */
    TW_PHASE_AFTER_LAUNCH,
    TW_PHASE_UNKNOWN_LAUNCH,
    TW_PHASES
};

enum { TW_BUSY_PHASES = TW_PHASE_BEFORE_LAUNCH };

struct tw_device {
    int64_t id;
    tw_attr row;
    struct tw_range span;
    int64_t phase_ns[TW_PHASES];
    int64_t communication_ns; /* With that which compute hides. */
};

/* Writes a device's row. Start it zeroed, but for the device's `id`. */
struct tw_timeline {
    struct tw_device device; /* The row has been written up to the end of its `span`. */
    struct tw_work {
        int64_t end_ns;
        struct tw_detail detail;
    } last_to_end[TW_BUSY_PHASES];
};

/* Takes the device's activities in the order of their starts. */
void tw_timeline_add(struct tw_timeline *timeline, struct tw_state_builder *state,
                     const struct tw_activity *activity, uint32_t number);
void tw_timeline_finish(struct tw_timeline *timeline, struct tw_state_builder *state);

/* Reading. */

/* An interval of the row, cut to the range that was asked for. */
struct tw_stretch {
    enum tw_phase phase;
    struct tw_range range;
    uint32_t activity;
    tw_thread_number launcher;
};

/* False for a null interval. */
bool tw_stretch_of(const struct tw_interval *interval, struct tw_stretch *stretch);

/* Visits those that have some length within `range`, in order, until `visit` fails. */
TW_NODISCARD bool tw_timeline_visit(const struct tw_state *state, const struct tw_device *device,
                                    struct tw_range range,
                                    bool (*visit)(void *context, const struct tw_stretch *stretch,
                                                  struct tw_error *err),
                                    void *context, struct tw_error *err);

struct tw_stretch_sum {
    int64_t total_ns, count;
    struct tw_stretch longest;
};

void tw_stretch_sum_add(struct tw_stretch_sum *sum, const struct tw_stretch *stretch);

struct tw_device_time {
    int64_t total_ns, idle_ns;
    struct tw_stretch_sum phases[TW_PHASES];
};

TW_NODISCARD bool tw_timeline_sum(const struct tw_state *state, const struct tw_device *device,
                                  struct tw_range range, struct tw_device_time *time,
                                  struct tw_error *err);
