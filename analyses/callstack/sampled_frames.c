/* Infers a flame chart from a thread's samples: a frame goes on for as long as samples that follow
 * each other without a gap have it, under the same callers. These rows are apart from the thread's
 * calls, so no total of calls has them. */
#include "analyses/callstack/recorder.h"

static void leave_down_to(struct tw_recorder *recorder, struct tw_sampled_frames *frames,
                          size_t depth, int64_t ts_ns)
{
    while (frames->depth > depth)
        tw_state_leave(recorder->state, frames->rows.items[--frames->depth].attr, ts_ns, 0);
}

static bool enter(struct tw_recorder *recorder, struct tw_recorded_thread *thread, tw_name name,
                  int64_t ts_ns, uint32_t ordinal)
{
    struct tw_sampled_frames *frames = &thread->sampled;

    if (frames->depth == frames->rows.count) {
        tw_attr parent =
            tw_recorder_attr(recorder, &thread->attr, &frames->attr, TW_STACKS_SAMPLED);
        struct tw_sampled_row row = { tw_state_add_frame(recorder->state, parent, frames->depth) };

        if (!row.attr)
            return false;
        if (!tw_array_push(&frames->rows, row)) {
            tw_state_fail_memory(recorder->state);
            return false;
        }
    }
    struct tw_sampled_row *row = &frames->rows.items[frames->depth++];

    row->name = name;
    tw_state_enter(recorder->state, row->attr, ts_ns, TW_STRING(name), ordinal);
    return true;
}

void tw_show_sample(struct tw_recorder *recorder, const struct tw_batch *batch,
                    const struct tw_event *event, const struct tw_actors *actors)
{
    struct tw_recorded_thread *thread = &recorder->threads.items[actors->self];
    struct tw_sampled_frames *frames = &thread->sampled;
    struct tw_names *names = tw_state_builder_names(recorder->state);
    struct tw_str stack = tw_batch_text(batch, event->sample.stack);
    size_t depth = 0;

    if (frames->until_ns < event->ts_ns)
        leave_down_to(recorder, frames, 0, frames->until_ns);
    for (; stack.size && depth < TW_MAX_CALL_DEPTH; depth++) {
        struct tw_str name = tw_str_take_until(&stack, '\n');

        if (depth < frames->depth &&
            tw_str_equal(name, tw_names_text(names, frames->rows.items[depth].name)))
            continue;
        leave_down_to(recorder, frames, depth, event->ts_ns);
        if (!enter(recorder, thread, tw_names_intern(names, name), event->ts_ns, actors->ordinal))
            break;
    }
    leave_down_to(recorder, frames, depth, event->ts_ns);
    frames->until_ns = tw_add_saturating(event->ts_ns, event->sample.shown_ns);
}

void tw_finish_sampled_frames(struct tw_recorder *recorder, struct tw_sampled_frames *frames,
                              int64_t end_ns)
{
    leave_down_to(recorder, frames, 0, TW_MIN(frames->until_ns, end_ns));
}
