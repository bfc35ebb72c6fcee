/* Finds the processes whose frames were visibly late. Most of what Android calls jank is not: a
 * full queue of buffers, or a wrong prediction. So a frame counts only if Android blames its maker,
 * it was shown late or never, and it overran by a whole refresh. */
#include "analyses/common/causes/finder.h"
#include "analyses/engine/engine.h"
#include "analyses/frames/analysis.h"

enum { REFRESH_NS = 16 * 1000 * 1000 }; /* At 60 Hz. */

/* The frames of one process. */
struct tally {
    int64_t count, late_count, cost_ns;
    struct tw_interval worst;
    struct tw_map tokens; /* One frame may be drawn on several layers. */
};

static bool is_late(const struct tw_frame_lane *lane, const struct tw_interval *frame)
{
    uint32_t blamed = lane->is_display
                          ? TW_JANK_COMPOSITOR_CPU | TW_JANK_COMPOSITOR_GPU | TW_JANK_DISPLAY
                          : TW_JANK_APP;

    return tw_frame_jank(frame) & blamed && tw_frame_overrun_ns(frame) >= REFRESH_NS &&
           (tw_frame_present(frame) == TW_PRESENT_LATE ||
            tw_frame_present(frame) == TW_PRESENT_DROPPED);
}

static bool count_frame(struct tally *tally, const struct tw_frame_lane *lane,
                        const struct tw_interval *frame)
{
    enum { SEEN = 1, LATE };
    uint64_t token = (uint64_t)frame->value.integer;
    uint32_t known = tw_map_get(&tally->tokens, token, 0);
    bool late = is_late(lane, frame);

    tally->count += !known;
    if (late && known != LATE) {
        tally->late_count++;
        tally->cost_ns = tw_add_saturating(tally->cost_ns, tw_frame_overrun_ns(frame));
        if (tw_frame_overrun_ns(frame) > tw_frame_overrun_ns(&tally->worst))
            tally->worst = *frame;
    }
    return tw_map_put(&tally->tokens, token, 0, late || known == LATE ? LATE : SEEN);
}

static bool count_lane(const struct tw_finding_search *search, const struct tw_frame_lane *lane,
                       struct tally *tally, struct tw_error *err)
{
    const struct tw_frames *frames = search->result;
    struct tw_intervals cursor = { 0 };
    struct tw_interval frame;
    enum tw_step step = TW_STEP_END;
    bool ok = true;

    tw_intervals_seek(&cursor, frames->state, lane->attr, search->range.start_ns);
    while (ok && (step = tw_intervals_next(&cursor, &frame, err)) == TW_STEP_ITEM &&
           frame.start_ns <= search->range.end_ns)
        ok = !frame.value.type || count_frame(tally, lane, &frame) || tw_fail_memory(err);
    tw_intervals_free(&cursor);
    return ok && step != TW_STEP_FAILED;
}

/* A frame passes from the main thread to the render thread, and each sleeps while the other works.
 * So the cause is sought only where one call on either fills most of the frame. */
static bool find_work(const struct tw_finding_search *search, tw_thread_number main_thread,
                      struct tw_finding *finding, struct tw_error *err)
{
    const struct tw_processes *model = ((const struct tw_frames *)search->result)->processes;
    const struct tw_recorded_stacks *recorded =
        tw_index_result(search->trace->index, &tw_callstack_analysis, err);
    const struct tw_range frame = finding->range;
    int64_t most_ns = (frame.end_ns - frame.start_ns) / 2;

    for (size_t i = 0; recorded && i < recorded->stacks.stacks.count; i++) {
        const struct tw_stack *stack = &recorded->stacks.stacks.items[i];
        tw_thread_number number = tw_thread_of_stack(&recorded->stacks, stack);
        struct tw_interval call;

        if (!stack->depth || !number || number >= model->threads.count ||
            tw_thread_at(model, number)->process != tw_thread_at(model, main_thread)->process ||
            (number != main_thread &&
             !tw_str_equal(tw_names_text(&model->names, tw_thread_at(model, number)->name),
                           TW_STR("RenderThread"))))
            continue;
        if (!tw_state_at(recorded->state, tw_state_first_child(recorded->state, stack->calls),
                         frame.start_ns + (frame.end_ns - frame.start_ns) / 2, &call, err))
            return false;
        const struct tw_range shared = { TW_MAX(call.start_ns, frame.start_ns),
                                         TW_MIN(call.end_ns, frame.end_ns) };

        if (call.value.type && shared.end_ns - shared.start_ns > most_ns) {
            most_ns = shared.end_ns - shared.start_ns;
            finding->place = tw_thread_place(search->trace, number);
            finding->range = shared;
            finding->wants_cause = true;
        }
    }
    return recorded;
}

static const char *blame_of(const struct tw_frame_lane *lane, const struct tw_interval *frame)
{
    return !lane->is_display                               ? "the app missed its deadline"
           : tw_frame_jank(frame) & TW_JANK_COMPOSITOR_CPU ? "the compositor missed its deadline"
           : tw_frame_jank(frame) & TW_JANK_COMPOSITOR_GPU ? "the GPU was slow to compose"
                                                           : "the display was slow";
}

static bool report(const struct tw_finding_search *search, const struct tw_frame_lane *lane,
                   const struct tally *tally, struct tw_error *err)
{
    const struct tw_state *state = ((const struct tw_frames *)search->result)->state;
    const struct tw_interval *worst = &tally->worst;
    struct tw_finding finding = {
        .kind = "janky_frames",
        .cost_ns = tally->cost_ns,
        .place = tw_thread_place(search->trace, lane->thread),
        .range = { worst->start_ns, worst->end_ns },
        .fields = { { "frames", tw_cell_integer(tally->late_count) },
                    { "token", tw_cell_integer(worst->value.integer) } },
    };

    if (!lane->is_display && !find_work(search, lane->thread, &finding, err))
        return false;
    tw_findings_add(search, &finding, "%s of %s frames of %.*s %s late by %s as %s, and %s took %s",
                    tw_label_grouped(tally->late_count).text, tw_label_grouped(tally->count).text,
                    TW_STR_ARG(tw_state_name(
                        state, tw_state_parent(state, tw_state_parent(state, lane->attr)))),
                    tally->late_count > 1 ? "were" : "was",
                    tw_label_duration((double)tally->cost_ns).text, blame_of(lane, worst),
                    tally->late_count > 1 ? "the worst" : "it",
                    tw_label_duration((double)(worst->end_ns - worst->start_ns)).text);
    return true;
}

static bool find(const struct tw_finding_search *search, struct tw_error *err)
{
    const struct tw_frames *frames = search->result;
    const struct tw_frame_lane *lanes = frames->actual.items;
    bool ok = true;

    for (size_t first = 0, end = 0; ok && first < frames->actual.count; first = end) {
        struct tally tally = { 0 };

        for (; ok && end < frames->actual.count && lanes[end].thread == lanes[first].thread &&
               lanes[end].is_display == lanes[first].is_display;
             end++)
            ok = count_lane(search, &lanes[end], &tally, err);
        ok = ok && (!tally.late_count || report(search, &lanes[first], &tally, err));
        tw_map_free(&tally.tokens);
    }
    return ok;
}

const struct tw_finder tw_frames_finder = { .applies = tw_frames_apply, .find = find };
