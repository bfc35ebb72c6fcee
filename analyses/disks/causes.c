/* Names the disk whose completion ended a sleep on the critical path. */
#include <stdio.h>

#include "analyses/common/causes/readers.h"
#include "analyses/common/causes/source.h"
#include "analyses/common/processes/thread_attrs.h"
#include "analyses/disks/analysis.h"
#include "analyses/engine/engine.h"
#include "analyses/kernel/analysis.h"

struct source {
    const struct tw_disks *disks;
    const struct tw_kernel_result *kernel;
    struct tw_state_readers readers;
};

static bool applies(const void *disks)
{
    return ((const struct tw_disks *)disks)->thread_attrs.count;
}

static void *open_source(struct tw_experiment *experiment, const struct tw_trace *trace,
                         const void *disks, struct tw_error *err)
{
    const struct tw_kernel_result *kernel = tw_index_result(trace->index, &tw_kernel_analysis, err);
    struct source *source = kernel ? tw_alloc(1, sizeof *source, err) : NULL;

    (void)experiment;
    if (source) {
        source->disks = disks;
        source->kernel = kernel;
    }
    return source;
}

static void close_source(void *state)
{
    tw_state_readers_free(&((struct source *)state)->readers);
    free(state);
}

static void name_disk(const struct source *source, struct tw_cause_query *query,
                      const struct tw_interval *sleep, const struct tw_interval *wakeup)
{
    const unsigned evidence = wakeup->detail.first;
    const bool is_shown =
        evidence & TW_ON_SAME_CPU &&
        (evidence & TW_OWN_REQUEST || tw_waker_of(sleep).cause == TW_CAUSE_BLOCK_DEVICE);
    struct tw_cause_step step = query->answer.step;
    struct tw_label name;

    if (!is_shown && !tw_str_starts(tw_kernel_letters(source->kernel, sleep), TW_STR("D")))
        return;
    /* Where interrupts are not traced, the thread that the completion interrupted seems to be the
     * waker. */
    if (query->answer.verb == TW_VERB_VISIT && step.is_inferred && evidence & TW_ON_SAME_CPU)
        step = (struct tw_cause_step){ TW_STATE_BLOCKED, .is_inferred = true,
                                       .cause = tw_str_of(tw_cause_name(TW_CAUSE_BLOCK_DEVICE)),
                                       .whole = step.whole };
    else if (query->answer.verb == TW_VERB_VISIT && !(evidence & TW_ON_SAME_CPU))
        return;
    step.is_inferred |= !is_shown;
    if (step.state == TW_STATE_BLOCKED)
        tw_cause_stay(query, query->answer.start_ns, &step);
    snprintf(name.text, sizeof name.text, "%s",
             tw_disk_name(source->disks, wakeup->value.integer).data);
    tw_cause_name_awaited(query, "disk", name);
}

static bool explain(void *state, struct tw_cause_query *query, struct tw_error *err)
{
    struct source *source = state;
    const struct tw_kernel_result *kernel = source->kernel;
    const tw_attr attr = tw_thread_attr(&source->disks->thread_attrs, query->place.id);
    struct tw_interval sleep;
    struct tw_interval wakeup;

    if (!attr || !tw_cause_is_sleep(query) || query->place.id >= kernel->thread_attrs.count)
        return true;
    if (!tw_state_readers_at(&source->readers, kernel->state,
                             kernel->thread_attrs.items[query->place.id], query->at_ns - 1, &sleep,
                             err) ||
        !tw_state_readers_at(&source->readers, source->disks->state, attr,
                             tw_time_clamp(sleep.end_ns), &wakeup, err))
        return false;
    if (wakeup.value.type == TW_VALUE_INTEGER && wakeup.start_ns == sleep.end_ns)
        name_disk(source, query, &sleep, &wakeup);
    return true;
}

const struct tw_cause_source tw_disk_causes = {
    .rank = TW_RANK_HINT,
    .applies = applies,
    .open = open_source,
    .close = close_source,
    .explain = explain,
};
