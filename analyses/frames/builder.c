/* Pairs the starts and ends of frames by their cookie, and actual with expected ones by their
 * token.
 */
#include "analyses/frames/analysis.h"
#include "base/event/subscription.h"
#include "storage/state/state_builder.h"

enum { MAX_LANES = 256, KEPT_DEADLINES = 1 << 16, NS_PER_US = 1000 };
enum { COOKIE, TOKEN, TIMELINE, KIND, LAYER, PRESENT, JANK };

static const struct tw_topic topic = {
    .names = "frame_timeline_event",
    .takes_derived = true,
    .kinds = TW_KIND(TW_EVENT_OTHER),
    .fields = { [COOKIE] = "cookie", "token", "timeline", "kind", "layer", "present", "jank" },
};

struct lane {
    tw_attr attr, layer;
    uint32_t next; /* Of the same layer and timeline: its place plus one, or 0. */
    bool is_actual, is_open;
    uint32_t verdict; /* These are of the open frame. */
    int64_t cookie, token, start_ns;
};

/* When an expected frame ended. */
struct deadline {
    tw_attr layer;
    int64_t token, end_ns;
};

struct builder {
    const struct tw_processes *processes;
    struct tw_subscription *subscription;
    struct tw_state_builder *state;
    TW_ARRAY(struct lane) lanes;
    TW_ARRAY(tw_thread_number) threads;  /* Each that has frames. */
    TW_ARRAY(struct deadline) deadlines; /* A ring of the latest. */
    uint64_t deadline_count;
    struct tw_map process_attrs; /* By thread. */
    /* Places plus one: by layer and timeline, by cookie, and by layer and token. */
    struct tw_map first_lanes, open_lanes, deadline_places;
};

void tw_frames_discard(void *data)
{
    struct builder *builder = data;

    tw_subscription_destroy(builder->subscription);
    tw_state_builder_destroy(builder->state);
    free(builder->lanes.items);
    free(builder->threads.items);
    free(builder->deadlines.items);
    tw_map_free(&builder->process_attrs);
    tw_map_free(&builder->first_lanes);
    tw_map_free(&builder->open_lanes);
    tw_map_free(&builder->deadline_places);
    free(builder);
}

void *tw_frames_begin(const struct tw_build *build, struct tw_error *err)
{
    struct builder *builder = tw_alloc(1, sizeof *builder, err);

    if (!builder)
        return NULL;
    builder->processes = build->processes;
    builder->subscription = tw_subscribe(&topic, 1, err);
    if (builder->subscription)
        builder->state = tw_state_builder_create(build->store, build->budget, err);
    if (builder->state)
        return builder;
    tw_frames_discard(builder);
    return NULL;
}

static void need_memory(struct builder *builder, bool ok)
{
    if (!ok)
        tw_state_fail_memory(builder->state);
}

static void keep_deadline(struct builder *builder, struct deadline deadline)
{
    uint32_t place = builder->deadline_count++ % KEPT_DEADLINES;

    if (!tw_array_extend(&builder->deadlines, place + 1)) {
        need_memory(builder, false);
        return;
    }
    struct deadline *kept = &builder->deadlines.items[place];

    if (tw_map_get(&builder->deadline_places, kept->layer, (uint64_t)kept->token) == place + 1)
        tw_map_remove(&builder->deadline_places, kept->layer, (uint64_t)kept->token);
    *kept = deadline;
    need_memory(builder, tw_map_put(&builder->deadline_places, kept->layer, (uint64_t)kept->token,
                                    place + 1));
}

/* A frame that is on time ends before its deadline is known. */
static uint32_t overrun_us(const struct builder *builder, const struct lane *lane, int64_t end_ns)
{
    uint32_t place = tw_map_get(&builder->deadline_places, lane->layer, (uint64_t)lane->token);
    int64_t late_ns = place ? end_ns - builder->deadlines.items[place - 1].end_ns : 0;

    return (uint32_t)TW_MIN(TW_MAX(late_ns, 0) / NS_PER_US, UINT32_MAX);
}

static void end_frame(struct builder *builder, struct lane *lane, int64_t end_ns, bool is_finished)
{
    tw_state_enter(builder->state, lane->attr, lane->start_ns, TW_INTEGER(lane->token),
                   is_finished && lane->is_actual ? overrun_us(builder, lane, end_ns) : 0);
    tw_state_leave(builder->state, lane->attr, end_ns,
                   lane->verdict | (is_finished ? 0 : TW_FRAME_UNFINISHED));
    if (is_finished && !lane->is_actual)
        keep_deadline(builder, (struct deadline){ lane->layer, lane->token, end_ns });
    tw_map_remove(&builder->open_lanes, (uint64_t)lane->cookie, 0);
    lane->is_open = false;
}

static tw_name name_of(struct builder *builder, struct tw_str text)
{
    return tw_names_intern(tw_state_builder_names(builder->state), text);
}

static tw_attr layer_attr(struct builder *builder, tw_thread_number thread, struct tw_str name)
{
    tw_attr process = tw_map_get(&builder->process_attrs, thread, 0);

    if (!process) {
        process = tw_state_add(builder->state, TW_ROOT_ATTR, TW_NO_NAME);
        need_memory(builder, tw_array_push(&builder->threads, thread) &&
                                 tw_map_put(&builder->process_attrs, thread, 0, process));
    }
    return tw_state_child(builder->state, process, name_of(builder, name));
}

/* The first free lane like `wanted`, or a new one with no attribute yet; NULL on failure. If there
 * are too many, the oldest frame is taken to have lost its end. */
static struct lane *take_lane(struct builder *builder, struct lane wanted)
{
    uint32_t place = tw_map_get(&builder->first_lanes, wanted.layer, wanted.is_actual);
    struct lane *oldest = NULL;
    struct lane *last = NULL;
    size_t count = 0;

    for (; place; place = last->next, count++) {
        last = &builder->lanes.items[place - 1];
        if (!last->is_open)
            return last;
        oldest = oldest && oldest->start_ns <= last->start_ns ? oldest : last;
    }
    if (count == MAX_LANES) {
        end_frame(builder, oldest, wanted.start_ns, false);
        return oldest;
    }
    size_t before = last ? (size_t)(last - builder->lanes.items) : 0;

    if (!tw_array_push(&builder->lanes, wanted))
        return NULL;
    place = (uint32_t)builder->lanes.count;
    if (count)
        builder->lanes.items[before].next = place;
    else if (!tw_map_put(&builder->first_lanes, wanted.layer, wanted.is_actual, place))
        return NULL;
    return tw_array_last(&builder->lanes);
}

static bool says(const struct tw_match *match, size_t field, struct tw_str wanted)
{
    struct tw_str text;

    return tw_match_text(match, field, &text) && tw_str_equal(text, wanted);
}

static int64_t integer_of(const struct tw_match *match, size_t field)
{
    int64_t value = 0;

    tw_match_integer(match, field, &value);
    return value;
}

static void start_frame(struct builder *builder, const struct tw_match *match,
                        tw_thread_number thread)
{
    struct tw_state_builder *state = builder->state;
    const bool is_actual = says(match, TIMELINE, TW_STR("actual"));
    const bool is_display = says(match, KIND, TW_STR("display"));
    struct tw_str layer = TW_STR("Display");

    tw_match_text(match, LAYER, &layer);
    struct lane *lane =
        take_lane(builder, (struct lane){ .layer = layer_attr(builder, thread, layer),
                                          .is_actual = is_actual,
                                          .start_ns = match->event->ts_ns });

    need_memory(builder, lane);
    if (!lane)
        return;
    if (!lane->attr) {
        lane->attr =
            tw_state_add(state, lane->layer,
                         name_of(builder, is_actual ? TW_STR("Actual") : TW_STR("Expected")));
        tw_state_describe(state, lane->attr, TW_FACT_THREAD, TW_INTEGER(thread));
        tw_state_describe(state, lane->attr, TW_FACT_IS_DISPLAY, TW_INTEGER(is_display));
        tw_state_describe(state, lane->attr, TW_FACT_IS_ACTUAL, TW_INTEGER(is_actual));
    }
    lane->is_open = true;
    lane->cookie = integer_of(match, COOKIE);
    lane->token = integer_of(match, TOKEN);
    lane->start_ns = match->event->ts_ns;
    lane->verdict =
        tw_frame_verdict((uint64_t)integer_of(match, JANK), (uint64_t)integer_of(match, PRESENT));
    need_memory(builder, tw_map_put(&builder->open_lanes, (uint64_t)lane->cookie, 0,
                                    (uint32_t)(lane - builder->lanes.items) + 1));
}

bool tw_frames_consume(void *data, const struct tw_feed *feed, struct tw_error *err)
{
    struct builder *builder = data;

    tw_subscription_start(builder->subscription, feed->batch, feed->kinds);
    for (const struct tw_match *match; (match = tw_subscription_next(builder->subscription));) {
        struct tw_str timeline;
        bool is_start = tw_match_text(match, TIMELINE, &timeline);
        uint32_t open = tw_map_get(&builder->open_lanes, (uint64_t)integer_of(match, COOKIE), 0);

        if (open)
            end_frame(builder, &builder->lanes.items[open - 1], match->event->ts_ns, !is_start);
        if (is_start)
            start_frame(builder, match, feed->actors[match->place].self);
    }
    return tw_subscription_check(builder->subscription, err) && tw_state_check(builder->state, err);
}

static void name_processes(struct builder *builder)
{
    struct tw_buffer label = { 0 };

    for (size_t i = 0; i < builder->threads.count; i++) {
        tw_thread_number thread = builder->threads.items[i];
        const struct tw_process *process = tw_process_of(builder->processes, thread);

        label.size = 0;
        if (!process->name)
            tw_buffer_add_str(&label, TW_STR("process "));
        tw_processes_label(builder->processes, process->name, process->pid, &label);
        tw_state_move(builder->state, tw_map_get(&builder->process_attrs, thread, 0), TW_ROOT_ATTR,
                      name_of(builder, tw_buffer_str(&label)));
    }
    need_memory(builder, !label.failed);
    tw_buffer_free(&label);
}

bool tw_frames_finish(void *data, struct tw_range span, struct tw_error *err)
{
    struct builder *builder = data;

    for (size_t i = 0; i < builder->lanes.count; i++) {
        if (builder->lanes.items[i].is_open)
            end_frame(builder, &builder->lanes.items[i], span.end_ns, false);
    }
    name_processes(builder);
    return tw_state_close(builder->state, span, err);
}
