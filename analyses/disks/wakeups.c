#include "analyses/disks/wakeups.h"

#include "analyses/common/processes/thread_attrs.h"
#include "analyses/disks/analysis.h"

enum { MOST_DELAY_NS = 250 * 1000 };

void tw_disk_wakeups_free(struct tw_disk_wakeups *wakeups)
{
    tw_state_builder_destroy(wakeups->state);
    free(wakeups->by_cpu.items);
    free(wakeups->by_requester.items);
    free(wakeups->attrs.items);
}

static bool is_in_interrupt(const struct tw_event *event)
{
    return event->flags & (TW_EVENT_IN_HARDIRQ | TW_EVENT_IN_SOFTIRQ);
}

void tw_disk_wakeups_complete(struct tw_disk_wakeups *wakeups, const struct tw_event *event,
                              uint32_t disk, tw_thread_number requester)
{
    const struct tw_completion completion = { event->ts_ns, disk + 1, is_in_interrupt(event) };

    if (!tw_array_extend(&wakeups->by_cpu, (size_t)(event->cpu + 1)) ||
        !tw_array_extend(&wakeups->by_requester, (size_t)requester + 1)) {
        tw_state_fail_memory(wakeups->state);
        return;
    }
    if (event->cpu != TW_NO_CPU)
        wakeups->by_cpu.items[event->cpu] = completion;
    wakeups->by_requester.items[requester] = completion;
}

static uint32_t disk_if_recent(const struct tw_completion *completion, const struct tw_event *event)
{
    return completion && completion->disk && event->ts_ns - completion->ts_ns <= MOST_DELAY_NS
               ? completion->disk
               : 0;
}

static void on_wakeup(struct tw_disk_wakeups *wakeups, const struct tw_event *event,
                      const struct tw_completion *here, tw_thread_number woken)
{
    const uint32_t own = disk_if_recent(
        woken < wakeups->by_requester.count ? &wakeups->by_requester.items[woken] : NULL, event);
    const uint32_t near =
        here && here->is_in_interrupt == is_in_interrupt(event) ? disk_if_recent(here, event) : 0;
    const uint32_t disk = near ? near : own;

    if (!disk)
        return;
    if (!tw_array_extend(&wakeups->attrs, (size_t)woken + 1)) {
        tw_state_fail_memory(wakeups->state);
        return;
    }
    if (!wakeups->attrs.items[woken])
        wakeups->attrs.items[woken] = tw_thread_attr_add(wakeups->state, woken);
    tw_state_set(
        wakeups->state, wakeups->attrs.items[woken], event->ts_ns, TW_INTEGER(disk - 1),
        (struct tw_detail){ (near ? TW_ON_SAME_CPU : 0) | (own == disk ? TW_OWN_REQUEST : 0) });
}

void tw_disk_wakeups_follow(struct tw_disk_wakeups *wakeups, const struct tw_event *event,
                            const struct tw_actors *actors)
{
    struct tw_completion *here =
        (size_t)event->cpu < wakeups->by_cpu.count ? &wakeups->by_cpu.items[event->cpu] : NULL;

    if (event->kind != TW_EVENT_WAKEUP && here)
        here->disk = 0;
    else if (event->kind == TW_EVENT_WAKEUP && actors->subject)
        on_wakeup(wakeups, event, here, actors->subject);
}
