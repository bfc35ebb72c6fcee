#include "analyses/startups/analysis.h"

#include "analyses/callstack/analysis.h"
#include "analyses/common/causes/finder.h"
#include "analyses/engine/engine.h"

#define NAMED "launching: "
#define NUMBERED "launchingActivity#"

/* Android's goal for a cold start is half a second. Twice that is slow for a start of any kind. */
enum { GOAL_NS = 500 * 1000 * 1000, SLOW_NS = 2 * GOAL_NS };
enum { COMM_BYTES = 15 };

/* Whether it is a track of async spans whose name begins so. */
static bool is_track(const struct tw_stacks *stacks, const struct tw_stack *track,
                     struct tw_str prefix)
{
    return track->async && tw_str_starts(tw_state_name(stacks->state, track->thread), prefix);
}

static bool has_track(const struct tw_stacks *stacks, struct tw_str prefix)
{
    for (size_t i = 0; i < stacks->stacks.count; i++) {
        if (is_track(stacks, &stacks->stacks.items[i], prefix))
            return true;
    }
    return false;
}

static bool applies(const void *result)
{
    const struct tw_stacks *stacks = &((const struct tw_recorded_stacks *)result)->stacks;

    return has_track(stacks, TW_STR(NAMED)) || has_track(stacks, TW_STR(NUMBERED));
}

/* The package in "launchingActivity#7:completed-cold:PACKAGE", if `span` is its first part. */
static struct tw_str completed_package(struct tw_str instant, struct tw_str span)
{
    bool fits = tw_str_equal(tw_str_take_until(&instant, ':'), span) &&
                tw_str_starts(tw_str_take_until(&instant, ':'), TW_STR("completed"));

    return fits ? instant : TW_STR("");
}

/* Leaves `package` empty for a start that was cancelled. */
static bool find_package(const struct tw_stacks *stacks, const struct tw_stack *track,
                         int64_t end_ns, struct tw_str *package, struct tw_error *err)
{
    const struct tw_str name = tw_state_name(stacks->state, track->thread);
    struct tw_intervals cursor = { 0 };
    struct tw_interval instant;
    enum tw_step step = TW_STEP_END;

    *package =
        tw_str_starts(name, TW_STR(NAMED)) ? tw_str_skip(name, sizeof NAMED - 1) : TW_STR("");
    for (size_t i = 0; i < stacks->stacks.count && !package->size && step != TW_STEP_FAILED; i++) {
        const struct tw_stack *stack = &stacks->stacks.items[i];

        if (!stack->instants || stack->process != track->process)
            continue;
        tw_intervals_seek(&cursor, stacks->state, stack->instants, end_ns);
        while (!package->size &&
               (step = tw_intervals_next(&cursor, &instant, err)) == TW_STEP_ITEM &&
               instant.start_ns - end_ns < SLOW_NS) {
            if (instant.value.type == TW_VALUE_STRING)
                *package = completed_package(
                    tw_names_text(tw_state_names(stacks->state), instant.value.string), name);
        }
    }
    tw_intervals_free(&cursor);
    return step != TW_STEP_FAILED;
}

/* Without a process tree, an app has only the end of its name, as its main thread does. */
static bool is_named_after(const struct tw_processes *model, tw_name name, struct tw_str package)
{
    struct tw_str text = tw_names_text(&model->names, name);

    return tw_str_equal(text, package) || (text.size == COMM_BYTES && tw_str_ends(package, text));
}

/* The app's main thread during the start, or 0 unless there is exactly one. */
static tw_thread_number main_thread_of(const struct tw_processes *model, struct tw_str package,
                                       struct tw_range start)
{
    tw_thread_number found = 0;

    for (tw_thread_number number = 1; number < model->threads.count; number++) {
        const struct tw_thread *thread = tw_thread_at(model, number);
        const struct tw_process *process = tw_process_of(model, number);

        if (thread->tid.number != process->pid.number || thread->life.start_ns > start.end_ns ||
            thread->life.end_ns < start.end_ns || !is_named_after(model, process->name, package))
            continue;
        if (found)
            return 0;
        found = number;
    }
    return found;
}

static void report(const struct tw_finding_search *search, const struct tw_processes *model,
                   struct tw_str package, struct tw_range start)
{
    const int64_t took_ns = start.end_ns - start.start_ns;
    const tw_thread_number thread = main_thread_of(model, package, start);
    const struct tw_finding finding = { .kind = "slow_startup",
                                        .cost_ns = took_ns - GOAL_NS,
                                        .place = tw_thread_place(search->trace, thread),
                                        .range = start,
                                        .group = package,
                                        .wants_cause = thread,
                                        .fields = { { "package", tw_cell_text(package) } } };

    tw_findings_add(search, &finding, "%.*s took %s to start instead of at most %s",
                    TW_STR_ARG(package), tw_label_duration((double)took_ns).text,
                    tw_label_duration(GOAL_NS).text);
}

static bool search_lane(const struct tw_finding_search *search, const struct tw_processes *model,
                        const struct tw_stack *track, tw_attr lane, struct tw_error *err)
{
    const struct tw_recorded_stacks *recorded = search->result;
    struct tw_intervals cursor = { 0 };
    struct tw_interval span;
    struct tw_str package;
    enum tw_step step = TW_STEP_END;
    bool ok = true;

    tw_intervals_seek_long(&cursor, recorded->state, lane, search->range.start_ns, SLOW_NS);
    while (ok && (step = tw_intervals_next(&cursor, &span, err)) == TW_STEP_ITEM &&
           span.start_ns <= search->range.end_ns && !(search->cancel && *search->cancel)) {
        if (!span.value.type || span.detail.second & TW_FRAME_UNFINISHED ||
            span.end_ns - span.start_ns < SLOW_NS)
            continue;
        ok = find_package(&recorded->stacks, track, span.end_ns, &package, err);
        if (ok && package.size)
            report(search, model, package, (struct tw_range){ span.start_ns, span.end_ns });
    }
    tw_intervals_free(&cursor);
    return ok && step != TW_STEP_FAILED;
}

static bool find(const struct tw_finding_search *search, struct tw_error *err)
{
    const struct tw_stacks *stacks = &((const struct tw_recorded_stacks *)search->result)->stacks;
    const struct tw_processes *model =
        tw_index_result(search->trace->index, &tw_processes_analysis, err);
    /* Some versions mark each start in both ways. */
    const struct tw_str prefix =
        has_track(stacks, TW_STR(NAMED)) ? TW_STR(NAMED) : TW_STR(NUMBERED);
    bool ok = model;

    for (size_t i = 0; ok && i < stacks->stacks.count; i++) {
        const struct tw_stack *track = &stacks->stacks.items[i];

        if (!is_track(stacks, track, prefix))
            continue;
        for (tw_attr lane = tw_state_first_child(stacks->state, track->async); ok && lane;
             lane = tw_state_next_sibling(stacks->state, lane))
            ok = search_lane(search, model, track, lane, err);
    }
    return ok;
}

const struct tw_analysis_class tw_startups_analysis = {
    .id = "startups",
    .sources = { &tw_callstack_analysis },
    .findings = &(const struct tw_finder){ .applies = applies, .find = find },
};
