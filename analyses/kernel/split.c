#include "analyses/kernel/split.h"

const char *const tw_activity_names[TW_ACTIVITY_COUNT] = { "running", "runnable", "blocked",
                                                           "unknown" };

enum tw_activity tw_activity_of(const struct tw_interval *interval)
{
    enum tw_status status = tw_status_of(interval);

    if (tw_status_is_on_cpu(status))
        return TW_RUNNING;
    if (status == TW_STATUS_WAIT_CPU)
        return TW_RUNNABLE;
    /* A wait of unknown kind was a sleep if a wakeup ended it. */
    return status == TW_STATUS_BLOCKED || tw_waker_of(interval).cause ? TW_BLOCKED
                                                                      : TW_ACTIVITY_UNKNOWN;
}

bool tw_split_time(const struct tw_kernel_result *kernel, tw_thread_number thread,
                   struct tw_range range, const atomic_bool *cancel, struct tw_time_split *split,
                   struct tw_error *err)
{
    struct tw_intervals cursor = { 0 };
    struct tw_interval interval;
    enum tw_step step;

    *split = (struct tw_time_split){ .ns[TW_ACTIVITY_UNKNOWN] = range.end_ns - range.start_ns };
    tw_intervals_seek(&cursor, kernel->state, kernel->thread_attrs.items[thread], range.start_ns);
    while ((step = tw_go_on(cancel, err) ? tw_intervals_next(&cursor, &interval, err)
                                         : TW_STEP_FAILED) == TW_STEP_ITEM &&
           interval.start_ns < range.end_ns) {
        int64_t shared_ns =
            TW_MIN(interval.end_ns, range.end_ns) - TW_MAX(interval.start_ns, range.start_ns);

        tw_kernel_revise(kernel, &interval);
        split->ns[TW_ACTIVITY_UNKNOWN] -= shared_ns;
        split->ns[tw_activity_of(&interval)] += shared_ns;
    }
    tw_intervals_free(&cursor);
    return step != TW_STEP_FAILED;
}
