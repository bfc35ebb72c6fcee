#include "analyses/frames/analysis.h"

#include "storage/state/state_walk.h"

void tw_frame_add_jank(const struct tw_interval *frame, struct tw_buffer *text)
{
    static const char *const names[] = {
        "None",
        "SurfaceFlinger Scheduling",
        "Prediction Error",
        "Display HAL",
        "SurfaceFlinger CPU Deadline Missed",
        "SurfaceFlinger GPU Deadline Missed",
        "App Deadline Missed",
        "Buffer Stuffing",
        "Unknown Jank",
        "SurfaceFlinger Stuffing",
        "Dropped Frame",
        "Non Animating",
        "App Resynced Jitter",
        "Display Not On",
        "Display Mode Change",
        "Display Power Mode Change",
    };
    const char *comma = "";

    if (!tw_frame_jank(frame))
        tw_buffer_add_str(text, TW_STR("Unspecified"));
    for (unsigned bit = 0; bit < TW_JANK_BITS; bit++) {
        if (!(tw_frame_jank(frame) >> bit & 1))
            continue;
        if (bit < TW_ARRAY_LEN(names))
            tw_buffer_printf(text, "%s%s", comma, names[bit]);
        else
            tw_buffer_printf(text, "%sType %u", comma, 1U << bit);
        comma = ", ";
    }
}

const char *tw_frame_present_name(const struct tw_interval *frame)
{
    static const char *const names[] = { "unknown", "on time", "late", "early", "dropped" };

    return names[tw_frame_present(frame) < TW_ARRAY_LEN(names) ? tw_frame_present(frame) : 0];
}

bool tw_frames_apply(const void *result)
{
    return tw_state_first_child(((const struct tw_frames *)result)->state, TW_ROOT_ATTR);
}

static bool find_lanes(struct tw_frames *frames, struct tw_error *err)
{
    const struct tw_state *state = frames->state;

    for (tw_attr attr = TW_ROOT_ATTR; (attr = tw_state_walk(state, attr));) {
        uint64_t thread = (uint64_t)tw_state_fact(state, attr, TW_FACT_THREAD).integer;
        const struct tw_frame_lane lane = {
            attr, (tw_thread_number)thread, tw_state_fact(state, attr, TW_FACT_IS_DISPLAY).integer
        };

        if (tw_state_fact(state, attr, TW_FACT_IS_ACTUAL).integer &&
            thread < frames->processes->threads.count && !tw_array_push(&frames->actual, lane))
            return tw_fail_memory(err);
    }
    return true;
}

static void close_result(void *result)
{
    struct tw_frames *frames = result;

    tw_state_destroy(frames->state);
    free(frames->actual.items);
    free(frames);
}

static void *open_result(struct tw_store *store, const void *const *sources, struct tw_error *err)
{
    struct tw_frames *frames = tw_alloc(1, sizeof *frames, err);

    if (!frames)
        return NULL;
    frames->processes = sources[0];
    frames->state = tw_state_open(store, err);
    if (frames->state && find_lanes(frames, err))
        return frames;
    close_result(frames);
    return NULL;
}

const struct tw_analysis_class tw_frames_analysis = {
    .id = "frames",
    .version = 1,
    .sources = { &tw_processes_analysis },
    .begin = tw_frames_begin,
    .consume = tw_frames_consume,
    .finish = tw_frames_finish,
    .discard = tw_frames_discard,
    .open = open_result,
    .close = close_result,
    .outputs = (const struct tw_output_class *const[]){ &tw_frames_output, NULL },
    .tables = (const struct tw_sql_table *const[]){ &tw_sql_frames_table, NULL },
    .findings = &tw_frames_finder,
};
