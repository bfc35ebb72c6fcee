#include "analyses/kernel/cpu_record.h"

enum {
    LONGEST_SWITCH_NS = 1000 * 1000,
    CLOSE_NS = 100 * 1000, /* More than the usual skew between two CPUs' clocks. */
    MOST_EVENTS_AHEAD = 64,
};

bool tw_cpu_record_believes(struct tw_cpu_record *record, const struct tw_event *event,
                            tw_thread_number stranger)
{
    /* Until switches are traced, lines close together are all that tells where a run ends. */
    if (!record->has_switched && record->current && event->ts_ns - record->seen_ns <= CLOSE_NS)
        record->seen_ns = event->ts_ns;
    if (event->kind == TW_EVENT_SWITCH)
        return true;
    /* sched_switch is logged before the switch, so a TLB flush still names the old thread, and
     * on older Arm kernels so does a whole interrupt. */
    bool is_in_switch =
        stranger == record->previous && event->ts_ns - record->switched_ns < LONGEST_SWITCH_NS &&
        !tw_event_is(event, TW_KIND(TW_EVENT_SYSCALL_ENTRY) | TW_KIND(TW_EVENT_SYSCALL_EXIT));
    /* Converters also write 0 for a thread that they do not know. */
    bool may_be_nobody =
        !event->tid && event->kind == TW_EVENT_OTHER && record->current && record->has_switched;

    return !is_in_switch && !may_be_nobody && !record->has_other_tids;
}

bool tw_switch_follows(const struct tw_feed *feed, const struct tw_event *event, int16_t old_cpu,
                       tw_thread_number thread)
{
    const struct tw_event *events = feed->batch->events.items;
    size_t first = (size_t)(event - events) + 1;
    size_t end = TW_MIN(first + MOST_EVENTS_AHEAD, feed->batch->events.count);

    for (size_t i = first; i < end && events[i].ts_ns - event->ts_ns <= CLOSE_NS; i++) {
        if (events[i].cpu != old_cpu)
            continue;
        if (events[i].kind == TW_EVENT_SWITCH || events[i].kind == TW_EVENT_LOST)
            return events[i].kind == TW_EVENT_SWITCH && feed->actors[i].subject == thread;
    }
    return false;
}
