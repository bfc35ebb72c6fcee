/* The path moves from a call that waited to the awaited activity, back through that to its start,
 * and on to its trigger: an earlier activity, or the thread that launched it.
 *
 *     host     ==op==launch=====================synchronize . . . . . . ==
 *     stream           . . delay . . ==kernel== gap ======kernel=======
 */
#include "analyses/gpu/causes.h"

#include <inttypes.h>
#include <stdio.h>

#include "analyses/common/causes/readers.h"
#include "analyses/gpu/ranks.h"

struct source {
    struct tw_experiment *experiment;
    size_t trace;
    const struct tw_gpu *gpu;
    struct tw_ranks ranks;
    char rank_name[24]; /* With a space after it, or empty. */
    char place_name[96];
    struct tw_activity_reader activities;
    struct tw_state_readers waits;
};

static void *open_source(struct tw_experiment *experiment, const struct tw_trace *trace,
                         const void *result, struct tw_error *err)
{
    struct source *source = tw_alloc(1, sizeof *source, err);

    if (!source || !tw_ranks_of(&source->ranks, experiment, err)) {
        free(source);
        return NULL;
    }
    source->experiment = experiment;
    source->trace = (size_t)(trace - experiment->traces);
    source->gpu = result;
    if (tw_rank_has_peers(&source->ranks, source->trace))
        snprintf(source->rank_name, sizeof source->rank_name, "rank %" PRId32 " ",
                 source->ranks.items[source->trace].number);
    return source;
}

static void close_source(void *state)
{
    tw_state_readers_free(&((struct source *)state)->waits);
    free(state);
}

static struct tw_path_place activity_place(const struct source *source, size_t trace,
                                           uint64_t number)
{
    return (struct tw_path_place){ &source->experiment->traces[trace], &tw_gpu_causes, number };
}

static void follow_wait(const struct source *source, struct tw_cause_query *query,
                        const struct tw_interval *wait)
{
    const enum tw_wait_kind kind = wait->detail.first;
    const uint64_t awaited = (uint64_t)wait->value.integer;

    if (kind == TW_WAIT_BACKWARD)
        tw_cause_move(query, query->at_ns,
                      tw_thread_place(query->place.trace, (tw_thread_number)awaited),
                      &(struct tw_cause_step){ .link = "backward", .is_inferred = true });
    else
        tw_cause_move(query, query->at_ns, activity_place(source, source->trace, awaited),
                      &(struct tw_cause_step){ .link = kind == TW_WAIT_OWN_WORK ? NULL : "sync",
                                               .is_inferred = kind == TW_WAIT_INFERRED_SYNC });
}

static bool explain_thread(struct source *source, struct tw_cause_query *query,
                           struct tw_error *err)
{
    if (query->at_ns <= tw_state_span(source->gpu->state).start_ns && source->rank_name[0])
        tw_cause_note(query, "The path goes back to before the recording of %sbegan.",
                      source->rank_name);
    for (enum tw_wait_row row = 0; row < TW_WAIT_ROWS; row++) {
        const tw_attr attr = tw_wait_row(&source->gpu->waits, query->place.id, row);
        struct tw_interval wait;

        if (!attr)
            continue;
        if (!tw_state_readers_at(&source->waits, source->gpu->state, attr, query->at_ns - 1, &wait,
                                 err))
            return false;
        if (wait.value.type)
            follow_wait(source, query, &wait);
        else
            tw_cause_cut(query, wait.start_ns);
    }
    return true;
}

/* A barrier's kernel waits for the last rank to arrive, and only then transfers. False if it is
 * not known when that was. */
static bool explain_barrier(struct source *source, struct tw_cause_query *query,
                            const struct tw_collective *collective, struct tw_cause_step *step)
{
    struct tw_meeting met;
    const struct tw_meeting *meeting = &met;
    const size_t size = tw_group_size(&source->ranks.items[source->trace], collective);

    tw_ranks_meet(&source->ranks, source->trace, collective, &met);
    if (meeting->count < size)
        tw_cause_note(query,
                      "A collective of %zu ranks was found in only %zu of the open traces, so the "
                      "rank that it waited for may be missing.",
                      size, meeting->count);
    else if (meeting->count == 1 && !size)
        tw_cause_note(query, "A collective was found in no other trace, so the rank that it "
                             "waited for may be missing.");
    if (meeting->count == 1)
        return false;
    const struct tw_part *last = &meeting->parts[meeting->last];
    const struct tw_path_place other =
        activity_place(source, last->trace, last->collective->activity);
    const int64_t arrival_ns = tw_cause_time_from(query, other.trace, last->collective->start_ns);

    step->state = TW_STATE_TRANSFER;
    return tw_cause_stay(query, TW_MAX(arrival_ns, collective->start_ns), step) ||
           tw_cause_move(query, query->at_ns, other,
                         &(struct tw_cause_step){ .link = "collective" });
}

static void explain_work(struct source *source, struct tw_cause_query *query,
                         const struct tw_activity *activity, struct tw_cause_step step)
{
    const struct tw_collective *collective =
        activity->collective ? &source->gpu->collectives.list.items[activity->collective - 1]
                             : NULL;

    step.work = tw_names_text(source->gpu->names, activity->name);
    step.whole = (struct tw_range){ activity->start_ns, activity->end_ns };
    if (activity->correlation != TW_NO_ID)
        step.fields[0] =
            (struct tw_step_field){ "correlation", tw_cell_integer(activity->correlation), true };
    if (collective && tw_is_barrier(collective) &&
        explain_barrier(source, query, collective, &step))
        return;
    step.state = TW_STATE_ACTIVE;
    tw_cause_stay(query, activity->start_ns, &step);
}

static void explain_start(const struct source *source, struct tw_cause_query *query,
                          const struct tw_activity *activity, struct tw_cause_step step)
{
    const int64_t trigger_ns = TW_MIN(activity->trigger_ns, query->at_ns);

    if (!activity->launcher)
        tw_cause_note(query, "The launches of some GPU activities are not in the trace: they may "
                             "have come before the recording began.");
    if (activity->trigger == TW_TRIGGER_UNKNOWN) {
        tw_cause_stay(query, query->floor_ns, &step);
        return;
    }
    step.state = TW_STATE_QUEUED;
    if (activity->trigger == TW_TRIGGER_LAUNCH) {
        step.link = "launch";
        step.cause = TW_STR("launch_delay");
        tw_cause_move(query, trigger_ns, tw_thread_place(query->place.trace, activity->launcher),
                      &step);
        return;
    }
    step.link = activity->trigger == TW_TRIGGER_STREAM ? "stream" : "event";
    step.is_inferred = activity->trigger == TW_TRIGGER_INFERRED_EVENT;
    if (activity->launcher || activity->start_ns - activity->trigger_ns <= TW_PROMPT_START_NS) {
        step.cause = TW_STR("kernel_gap");
    } else { /* The missing launch may have been what it waited for. */
        step.state = TW_STATE_UNKNOWN;
        step.is_inferred = true;
    }
    tw_cause_move(query, trigger_ns, activity_place(source, source->trace, activity->awaited),
                  &step);
}

static bool explain(void *state, struct tw_cause_query *query, struct tw_error *err)
{
    struct source *source = state;

    if (!query->place.owner)
        return explain_thread(source, query, err);
    const struct tw_activity *activity =
        tw_activity_read(&source->activities, &source->gpu->activities, query->place.id, err);

    if (!activity)
        return false;
    const struct tw_stream_id *stream = &source->gpu->streams.items[activity->stream];

    snprintf(source->place_name, sizeof source->place_name, "%sGPU %" PRId64 " stream %" PRId64,
             source->rank_name, stream->device, stream->stream);
    const struct tw_cause_step step = { TW_STATE_UNKNOWN, .name = tw_str_of(source->place_name) };

    if (query->at_ns > activity->end_ns)
        tw_cause_stay(query, activity->end_ns, &step);
    else if (query->at_ns > activity->start_ns)
        explain_work(source, query, activity, step);
    else
        explain_start(source, query, activity, step);
    return true;
}

/* While an activity runs, it is shown as a callee of its operator. */
static bool add_operator(void *state, struct tw_path_place place, struct tw_range range,
                         struct tw_buffer *names, struct tw_error *err)
{
    struct source *source = state;

    if (!place.owner)
        return true;
    const struct tw_activity *activity =
        tw_activity_read(&source->activities, &source->gpu->activities, place.id, err);

    if (activity && activity->operator_name && range.end_ns - 1 > activity->start_ns)
        tw_buffer_add_sized(names, tw_names_text(source->gpu->names, activity->operator_name));
    return activity;
}

const struct tw_cause_source tw_gpu_causes = {
    .rank = TW_RANK_REQUEST,
    .applies = tw_gpu_applies,
    .open = open_source,
    .close = close_source,
    .explain = explain,
    .calls = add_operator,
};
