#include "analyses/explain/explanation.h"

#include "analyses/explain/wakeups.h"

/* Makes the parts add up to the range on the axis, whose clock may run at another rate. */
static void fit_split(struct tw_time_split *split, int64_t range_ns, const struct tw_trace *trace)
{
    int64_t own_ns = 0;
    int64_t left_ns = range_ns;
    size_t rest = TW_ACTIVITY_UNKNOWN; /* The part that takes what is left. */

    for (size_t activity = 0; activity < TW_ACTIVITY_COUNT; activity++)
        own_ns += split->ns[activity];
    for (size_t activity = 0; own_ns && activity < TW_ACTIVITY_COUNT; activity++) {
        if (tw_trace_clock(trace).drift) {
            split->ns[activity] = (int64_t)((tw_i128)split->ns[activity] * range_ns / own_ns);
            rest = split->ns[activity] > split->ns[rest] ? activity : rest;
        }
        left_ns -= split->ns[activity];
    }
    split->ns[rest] += left_ns;
}

bool tw_explain_subject(struct tw_explanation *explanation, struct tw_cause_sources *sources,
                        size_t max_steps, struct tw_error *err)
{
    const struct tw_subject *subject = &explanation->subject;
    const struct tw_trace *trace = subject->place.trace;
    const struct tw_kernel_result *kernel = tw_index_result(trace->index, &tw_kernel_analysis, err);
    const tw_thread_number thread = subject->place.owner ? 0 : (tw_thread_number)subject->place.id;

    if (!kernel)
        return false;
    explanation->name = tw_str_of(subject->name);
    if (thread) {
        explanation->tid = tw_thread_id_cell(kernel->processes, thread);
        explanation->name =
            tw_names_text(&kernel->processes->names, tw_thread_at(kernel->processes, thread)->name);
    }
    explanation->is_scheduled = tw_is_scheduled(kernel, thread);
    if (explanation->is_scheduled &&
        !tw_split_time(kernel, thread, tw_own_range(trace, subject->range), sources->cancel,
                       &explanation->split, err))
        return false;
    fit_split(&explanation->split, subject->range.end_ns - subject->range.start_ns, trace);
    return tw_walk_path(sources, subject, max_steps, &explanation->path, err);
}

bool tw_explain(struct tw_explanation *explanation, struct tw_experiment *experiment,
                const struct tw_subject_choice *choice, size_t max_steps, struct tw_error *err)
{
    struct tw_cause_sources sources = { experiment, &experiment->cancel };
    bool ok = tw_subject_find(&sources, choice, &explanation->subject, err) &&
              tw_explain_subject(explanation, &sources, max_steps, err);

    tw_cause_sources_free(&sources);
    return ok;
}

void tw_explanation_free(struct tw_explanation *explanation)
{
    tw_critical_path_free(&explanation->path);
}
