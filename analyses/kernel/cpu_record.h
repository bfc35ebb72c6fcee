/* What one CPU's events show of who runs on it. The kernel and CPU usage analyses share these
 * rules, so that they agree where switches are missing.
 *
 * A run ends at a switch. If the CPU loses events, or shows another thread without a switch, or its
 * thread turns up on another CPU, the run is only known to have lasted until `seen_ns`. */
#pragma once

#include "analyses/common/processes/model.h"
#include "analyses/engine/analysis.h"

struct tw_cpu_record {
    int64_t seen_ns;           /* The time of its latest event, or TW_TIME_MIN. */
    int64_t switched_ns;       /* If `has_switched`. */
    tw_thread_number current;  /* 0 while that is not known. */
    tw_thread_number previous; /* The one that left at `switched_ns`. */
    bool has_switched;
    bool has_other_tids; /* Its lines and switches disagree on tids, as in a pid namespace. */
};

/* The thread that an event names as running, if that is not `current`; or else 0. */
static inline tw_thread_number tw_cpu_record_stranger(const struct tw_cpu_record *record,
                                                      const struct tw_event *event,
                                                      const struct tw_actors *actors)
{
    tw_thread_number shown = event->kind == TW_EVENT_SWITCH ? actors->subject : actors->self;

    return shown != record->current ? shown : 0;
}

/* Whether to believe that `stranger` is running. If so, the run of `current` ends at `seen_ns`. If
 * not, the caller must ignore the event's thread, and leave `seen_ns` alone. */
bool tw_cpu_record_believes(struct tw_cpu_record *record, const struct tw_event *event,
                            tw_thread_number stranger);

/* Notes a switch. The caller then sets `current`. */
static inline void tw_cpu_record_switch(struct tw_cpu_record *record, const struct tw_event *event,
                                        const struct tw_actors *actors)
{
    record->switched_ns = event->ts_ns;
    record->previous = actors->subject;
    record->has_switched = true;
    record->has_other_tids |= (actors->self != actors->subject) & (actors->self != 0);
}

/* Two CPUs can report a move in either order. Given an event of the feed that shows `thread` on its
 * new CPU, this tells whether the switch that takes it off `old_cpu` is about to follow. */
bool tw_switch_follows(const struct tw_feed *feed, const struct tw_event *event, int16_t old_cpu,
                       tw_thread_number thread);
