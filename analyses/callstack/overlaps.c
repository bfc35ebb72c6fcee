#include "analyses/callstack/overlaps.h"

#include "analyses/callstack/analysis.h"

enum {
    FEWEST_DOUBTS = 16,
    FRAMES_PER_DOUBT = 64, /* Reading so many costs about as much as searching all rows once. */
    FRAMES_PER_SEEK = 256,
    MOST_SPANS = 1 << 16,
};

struct tw_overlaps tw_overlaps_of(const struct tw_state *state, tw_attr stack)
{
    struct tw_value from = tw_state_fact(state, stack, TW_FACT_OVERLAPS_FROM);
    struct tw_value until = tw_state_fact(state, stack, TW_FACT_OVERLAPS_UNTIL);

    return (struct tw_overlaps){ stack, from.type ? (struct tw_range){ from.integer, until.integer }
                                                  : (struct tw_range){ INT64_MAX, INT64_MIN } };
}

static int by_start(const void *left, const void *right)
{
    return TW_COMPARE(((const struct tw_range *)left)->start_ns,
                      ((const struct tw_range *)right)->start_ns);
}

static void join_spans(struct tw_overlaps *overlaps)
{
    struct tw_range *spans = overlaps->spans.items;
    size_t count = 0;

    tw_array_sort(&overlaps->spans, by_start);
    for (size_t i = 0; i < overlaps->spans.count; i++) {
        if (count && spans[i].start_ns <= spans[count - 1].end_ns)
            spans[count - 1].end_ns = TW_MAX(spans[count - 1].end_ns, spans[i].end_ns);
        else
            spans[count++] = spans[i];
    }
    overlaps->spans.count = count;
}

/* False if that takes more than `*frames_left`, or finds too many, or fails. */
static bool survey_row(struct tw_overlaps *overlaps, struct tw_intervals *row, int64_t *frames_left,
                       struct tw_error *err)
{
    struct tw_interval frame;
    enum tw_step step;

    while ((step = tw_intervals_next(row, &frame, err)) == TW_STEP_ITEM &&
           frame.start_ns <= overlaps->all.end_ns) {
        if (--*frames_left < 0 || overlaps->spans.count == MOST_SPANS)
            return false;
        if (frame.detail.second & TW_FRAME_OVERLAPS &&
            !tw_array_push(&overlaps->spans, (struct tw_range){ frame.start_ns, frame.end_ns }))
            return tw_fail_memory(err);
    }
    *frames_left -= FRAMES_PER_SEEK;
    return step != TW_STEP_FAILED && *frames_left >= 0;
}

static void survey(struct tw_overlaps *overlaps, const struct tw_state *state, struct tw_error *err)
{
    int64_t frames_left = (int64_t)overlaps->doubts * FRAMES_PER_DOUBT;
    struct tw_intervals cursor = { 0 };

    overlaps->is_surveyed = true;
    for (tw_attr row = tw_state_first_child(state, overlaps->stack); row && overlaps->is_surveyed;
         row = tw_state_next_sibling(state, row)) {
        tw_intervals_seek(&cursor, state, row, overlaps->all.start_ns);
        tw_intervals_skip_nulls(&cursor);
        overlaps->is_surveyed = survey_row(overlaps, &cursor, &frames_left, err);
    }
    tw_intervals_free(&cursor);
    if (overlaps->is_surveyed) {
        join_spans(overlaps);
        return;
    }
    free(overlaps->spans.items);
    memset(&overlaps->spans, 0, sizeof overlaps->spans);
}

bool tw_overlaps_may_touch_closely(struct tw_overlaps *overlaps, const struct tw_state *state,
                                   struct tw_range range, struct tw_error *err)
{
    /* Each attempt may read twice as much as the last, so those that give up waste little. */
    if (!overlaps->is_surveyed && ++overlaps->doubts >= FEWEST_DOUBTS &&
        !(overlaps->doubts & (overlaps->doubts - 1)))
        survey(overlaps, state, err);
    if (!overlaps->is_surveyed)
        return true;
    size_t low = 0;

    for (size_t high = overlaps->spans.count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (overlaps->spans.items[middle].end_ns < range.start_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low < overlaps->spans.count && overlaps->spans.items[low].start_ns <= range.end_ns;
}
