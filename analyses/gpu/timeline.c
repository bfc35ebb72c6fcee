#include "analyses/gpu/timeline.h"

static void extend(struct tw_timeline *timeline, struct tw_state_builder *state,
                   enum tw_phase phase, struct tw_detail detail, int64_t end_ns)
{
    struct tw_device *device = &timeline->device;
    const struct tw_value open = tw_state_current(state, device->row);

    if (end_ns <= device->span.end_ns)
        return;
    if (phase >= TW_PHASE_BEFORE_LAUNCH || !open.type || open.integer != phase)
        tw_state_set(state, device->row, device->span.end_ns, TW_INTEGER(phase), detail);
    device->phase_ns[phase] += end_ns - device->span.end_ns;
    device->span.end_ns = end_ns;
}

static void write_work_until(struct tw_timeline *timeline, struct tw_state_builder *state,
                             int64_t ts_ns)
{
    for (enum tw_phase phase = 0; phase < TW_PHASE_BEFORE_LAUNCH; phase++) {
        const struct tw_work *work = &timeline->last_to_end[phase];

        extend(timeline, state, phase, work->detail, TW_MIN(work->end_ns, ts_ns));
    }
}

void tw_timeline_add(struct tw_timeline *timeline, struct tw_state_builder *state,
                     const struct tw_activity *activity, uint32_t number)
{
    struct tw_device *device = &timeline->device;
    const struct tw_detail detail = { number, activity->launcher };
    const int64_t start_ns = activity->start_ns;
    struct tw_work *work = &timeline->last_to_end[activity->collective ? TW_PHASE_COMMUNICATION
                                                  : activity->kind     ? TW_PHASE_MEMORY
                                                                       : TW_PHASE_COMPUTE];

    if (!device->row) {
        device->row = tw_state_add(state, TW_ROOT_ATTR, TW_NO_NAME);
        device->span = (struct tw_range){ start_ns, start_ns };
        for (size_t i = 0; i < TW_BUSY_PHASES; i++)
            timeline->last_to_end[i].end_ns = start_ns;
    }
    write_work_until(timeline, state, start_ns);
    if (activity->launcher)
        extend(timeline, state, TW_PHASE_BEFORE_LAUNCH, detail,
               TW_MIN(activity->launch_ns, start_ns));
    extend(timeline, state, activity->launcher ? TW_PHASE_AFTER_LAUNCH : TW_PHASE_UNKNOWN_LAUNCH,
           detail, start_ns);
    if (activity->end_ns <= work->end_ns)
        return;
    if (activity->collective)
        device->communication_ns += activity->end_ns - TW_MAX(work->end_ns, start_ns);
    *work = (struct tw_work){ activity->end_ns, detail };
}

void tw_timeline_finish(struct tw_timeline *timeline, struct tw_state_builder *state)
{
    write_work_until(timeline, state, TW_TIME_MAX);
    tw_state_set(state, timeline->device.row, timeline->device.span.end_ns, TW_NULL, TW_NO_DETAIL);
}

bool tw_stretch_of(const struct tw_interval *interval, struct tw_stretch *stretch)
{
    if (interval->value.type != TW_VALUE_INTEGER || (uint64_t)interval->value.integer >= TW_PHASES)
        return false;
    *stretch = (struct tw_stretch){ (enum tw_phase)interval->value.integer,
                                    { interval->start_ns, interval->end_ns },
                                    interval->detail.first,
                                    interval->detail.second };
    return true;
}

bool tw_timeline_visit(const struct tw_state *state, const struct tw_device *device,
                       struct tw_range range,
                       bool (*visit)(void *context, const struct tw_stretch *stretch,
                                     struct tw_error *err),
                       void *context, struct tw_error *err)
{
    struct tw_intervals cursor = { 0 };
    struct tw_interval interval;
    struct tw_stretch stretch;
    enum tw_step step = TW_STEP_END;
    bool ok = true;

    tw_intervals_seek(&cursor, state, device->row, range.start_ns);
    while (ok && (step = tw_intervals_next(&cursor, &interval, err)) == TW_STEP_ITEM &&
           interval.start_ns < range.end_ns) {
        interval.start_ns = TW_MAX(interval.start_ns, range.start_ns);
        interval.end_ns = TW_MIN(interval.end_ns, range.end_ns);
        if (interval.start_ns < interval.end_ns && tw_stretch_of(&interval, &stretch))
            ok = visit(context, &stretch, err);
    }
    tw_intervals_free(&cursor);
    return ok && step != TW_STEP_FAILED;
}

void tw_stretch_sum_add(struct tw_stretch_sum *sum, const struct tw_stretch *stretch)
{
    const int64_t length_ns = stretch->range.end_ns - stretch->range.start_ns;

    if (!sum->count++ || length_ns > sum->longest.range.end_ns - sum->longest.range.start_ns)
        sum->longest = *stretch;
    sum->total_ns = tw_add_saturating(sum->total_ns, length_ns);
}

static bool add_to_phase(void *time, const struct tw_stretch *stretch, struct tw_error *err)
{
    (void)err;
    tw_stretch_sum_add(&((struct tw_device_time *)time)->phases[stretch->phase], stretch);
    return true;
}

bool tw_timeline_sum(const struct tw_state *state, const struct tw_device *device,
                     struct tw_range range, struct tw_device_time *time, struct tw_error *err)
{
    *time = (struct tw_device_time){ 0 };
    if (!tw_timeline_visit(state, device, range, add_to_phase, time, err))
        return false;
    for (size_t i = 0; i < TW_PHASES; i++) {
        time->total_ns += time->phases[i].total_ns;
        time->idle_ns += i < TW_BUSY_PHASES ? 0 : time->phases[i].total_ns;
    }
    return true;
}
