/* Gives each step of a flow an arrow from the step before. */
#include "analyses/callstack/recorder.h"

static void forget(struct tw_open_flows *flows, uint32_t number)
{
    const struct tw_open_flow *flow = &flows->steps.items[number];

    tw_map_remove(&flows->numbers, flow->scope, (uint64_t)flow->id);
    tw_ages_remove(&flows->ages, number);
}

/* Many flows are never ended, so it is the old ones that are least likely to go on. */
static void remember(struct tw_recorder *recorder, struct tw_open_flow step)
{
    struct tw_open_flows *flows = &recorder->flows;

    if (flows->ages.count == TW_MAX_OPEN_SPANS) {
        tw_recorder_warn(recorder, TW_WARN_TOO_MANY_OPEN_FLOWS, step.ts_ns);
        forget(flows, tw_ages_oldest(&flows->ages));
    }
    uint32_t number = tw_ages_add(&flows->ages);

    if (number && tw_array_extend(&flows->steps, (size_t)number + 1) &&
        tw_map_put(&flows->numbers, step.scope, (uint64_t)step.id, number))
        flows->steps.items[number] = step;
    else
        tw_state_fail_memory(recorder->state);
}

void tw_record_flow(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                    const struct tw_event *event)
{
    struct tw_open_flows *flows = &recorder->flows;
    struct tw_open_flow step = { event->ts_ns, event->flow.id,
                                 tw_name_map_get(&recorder->names, event->flow.scope),
                                 tw_innermost_row(recorder, thread, event->ts_ns) };
    uint32_t open = tw_map_get(&flows->numbers, step.scope, (uint64_t)step.id);

    if (open) {
        const struct tw_open_flow *last = &flows->steps.items[open];

        if (event->variant != TW_FLOW_START)
            tw_arrows_add(&recorder->arrows,
                          (struct tw_arrow){ last->ts_ns, step.ts_ns, last->attr, step.attr });
        forget(flows, open);
    } else if (event->variant == TW_FLOW_END) {
        tw_recorder_warn(recorder, TW_WARN_UNMATCHED_FLOW, event->ts_ns);
    }
    if (event->variant != TW_FLOW_END)
        remember(recorder, step);
}
