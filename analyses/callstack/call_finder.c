#include "analyses/callstack/call_finder.h"

#include "analyses/callstack/overlaps.h"

enum {
    FIRST_READ_AHEAD = 16,
    MOST_READ_AHEAD = 1024,
    MOST_HELD_FRAMES = 1 << 19, /* Past it, all windows are emptied. */
    MOST_WINDOW_FRAMES = 1 << 22,
};

/* The part of a row that was read last. It holds every frame that touches `covered`, and the first
 * one after that. */
struct tw_row_window {
    tw_attr row;
    uint32_t depth, stack_depth;
    uint32_t read_ahead;
    struct tw_overlaps overlaps; /* The stack's, in its outermost window. */
    struct tw_range covered;
    int64_t starts_from_ns; /* It also holds all that start from then on, up to the same end. */
    TW_ARRAY(struct tw_found_call) frames;
    size_t last_answer; /* Of count_started(). */
};

static const struct tw_range never = { INT64_MAX, INT64_MIN };
static const struct tw_found_call none;

static bool touch(struct tw_range range, int64_t start_ns, int64_t end_ns)
{
    return range.start_ns <= end_ns && range.end_ns >= start_ns;
}

static void empty_windows(struct tw_call_finder *finder)
{
    for (size_t i = 0; i < finder->windows.count; i++) {
        struct tw_row_window *window = &finder->windows.items[i];

        free(window->frames.items);
        memset(&window->frames, 0, sizeof window->frames);
        window->covered = never;
        window->read_ahead = 0;
    }
    finder->held_frames = 0;
}

void tw_call_finder_free(struct tw_call_finder *finder)
{
    empty_windows(finder);
    for (size_t i = 0; i < finder->windows.count; i++)
        free(finder->windows.items[i].overlaps.spans.items);
    free(finder->windows.items);
    tw_map_free(&finder->places);
    tw_intervals_free(&finder->cursor);
}

bool tw_call_finder_check(const struct tw_call_finder *finder, struct tw_error *err)
{
    if (finder->err.code)
        *err = finder->err;
    return !finder->err.code;
}

/* Adds a window for each child of `stack`. False if memory ran out. */
static bool add_windows(struct tw_call_finder *finder, tw_attr stack)
{
    struct tw_row_window window = { .overlaps = tw_overlaps_of(finder->state, stack),
                                    .covered = never };

    for (window.row = tw_state_first_child(finder->state, stack); window.row;
         window.row = tw_state_next_sibling(finder->state, window.row), window.depth++) {
        if (!tw_array_push(&finder->windows, window) ||
            !tw_map_put(&finder->places, window.row, 0, (uint32_t)finder->windows.count))
            return false;
    }
    for (size_t i = finder->windows.count - window.depth; i < finder->windows.count; i++)
        finder->windows.items[i].stack_depth = window.depth;
    return true;
}

static uint32_t place_of(struct tw_call_finder *finder, tw_attr row)
{
    uint32_t place = tw_map_get(&finder->places, row, 0);

    if (!place && row && !finder->err.code &&
        (add_windows(finder, tw_state_parent(finder->state, row)) || tw_fail_memory(&finder->err)))
        place = tw_map_get(&finder->places, row, 0);
    return place;
}

/* Valid until a row of another stack is asked for. NULL for no row, or after a failure. */
static inline struct tw_row_window *window_of(struct tw_call_finder *finder, tw_attr row)
{
    if (!finder->last_place || finder->windows.items[finder->last_place - 1].row != row)
        finder->last_place = place_of(finder, row);
    return finder->last_place && !finder->err.code ? &finder->windows.items[finder->last_place - 1]
                                                   : NULL;
}

static struct tw_row_window *outermost_window(struct tw_call_finder *finder,
                                              const struct tw_stack *stack)
{
    return stack && stack->calls
               ? window_of(finder, tw_state_first_child(finder->state, stack->calls))
               : NULL;
}

/* Reading a row. */

static struct tw_range period_around(const struct tw_call_finder *finder, int64_t ts_ns)
{
    return finder->periods ? tw_period_range(finder->periods, tw_period_at(finder->periods, ts_ns))
                           : (struct tw_range){ ts_ns, ts_ns };
}

/* The frames must be all those of their row that start in their periods, up to the last. */
static void give_ids(const struct tw_call_finder *finder, struct tw_row_window *window)
{
    uint64_t rows = tw_state_attr_count(finder->state);
    int64_t period_end_ns = INT64_MIN;
    uint64_t number = 0;

    for (size_t i = 0; i < window->frames.count; i++, number++) {
        struct tw_found_call *call = &window->frames.items[i];

        if (call->frame.start_ns > period_end_ns) {
            size_t period = tw_period_at(finder->periods, call->frame.start_ns);

            period_end_ns = tw_period_range(finder->periods, period).end_ns;
            number = finder->periods->list.items[period].first_event;
        }
        call->id = (tw_call_id)((number * rows + call->row) * TW_CALL_ID_TRACES + finder->trace);
    }
}

static bool next_interval(struct tw_call_finder *finder, struct tw_interval *interval)
{
    return tw_intervals_next(&finder->cursor, interval, &finder->err) == TW_STEP_ITEM;
}

static bool hold(struct tw_call_finder *finder, struct tw_row_window *window,
                 const struct tw_interval *frame)
{
    if (window->frames.count == MOST_WINDOW_FRAMES)
        return tw_fail(&finder->err, TW_ERR_LIMIT,
                       "four million calls of one thread start at one instant");
    if (!tw_array_reserve(&window->frames, window->frames.count + 1))
        return tw_fail_memory(&finder->err);
    struct tw_found_call *call = &window->frames.items[window->frames.count++];

    /* Member by member: a copy of the whole would wait for the stores that have just made it. */
    call->row = window->row;
    call->id = TW_NO_CALL;
    call->frame.start_ns = frame->start_ns;
    call->frame.end_ns = frame->end_ns;
    call->frame.value.type = frame->value.type;
    call->frame.value.integer = frame->value.integer;
    call->frame.detail = frame->detail;
    return true;
}

/* Reads the period around `ts_ns`, and a little more. A frame that reaches `ts_ns` from an earlier
 * period has that read too, for the sake of its id. */
static void fill(struct tw_call_finder *finder, struct tw_row_window *window, int64_t ts_ns)
{
    struct tw_range period = period_around(finder, ts_ns);
    struct tw_interval frame;

    tw_intervals_seek_cached(&finder->cursor, finder->state, window->row, period.start_ns);
    bool has_frame = next_interval(finder, &frame);

    if (has_frame && frame.value.type && frame.start_ns < period.start_ns &&
        frame.end_ns >= ts_ns) {
        period.start_ns = period_around(finder, frame.start_ns).start_ns;
        tw_intervals_seek_cached(&finder->cursor, finder->state, window->row, period.start_ns);
        has_frame = next_interval(finder, &frame);
    }
    window->starts_from_ns = period.start_ns;
    window->covered = (struct tw_range){ INT64_MIN, INT64_MAX };
    if (!has_frame)
        window->covered.start_ns = TW_MIN(ts_ns, tw_state_span(finder->state).end_ns + 1);
    for (uint32_t ahead = 0; has_frame; has_frame = next_interval(finder, &frame)) {
        if (frame.start_ns < period.start_ns) {
            window->covered.start_ns = (frame.value.type ? frame.end_ns : frame.start_ns) + 1;
        } else if (frame.value.type && !hold(finder, window, &frame)) {
            return;
        } else if (frame.value.type && frame.start_ns > period.end_ns &&
                   ++ahead >= window->read_ahead) {
            window->covered.end_ns = frame.start_ns - 1;
            return;
        }
    }
}

TW_RARE static void load(struct tw_call_finder *finder, struct tw_row_window *window, int64_t ts_ns)
{
    if (finder->held_frames > MOST_HELD_FRAMES)
        empty_windows(finder);
    bool moves_on = ts_ns > window->covered.end_ns && window->read_ahead;

    window->read_ahead =
        moves_on ? TW_MIN(2 * window->read_ahead, MOST_READ_AHEAD) : FIRST_READ_AHEAD;
    finder->held_frames -= window->frames.capacity;
    window->frames.count = window->last_answer = 0;
    if (!finder->err.code)
        fill(finder, window, tw_time_clamp(ts_ns));
    finder->held_frames += window->frames.capacity;
    if (finder->err.code) {
        window->frames.count = 0;
        window->covered = (struct tw_range){ INT64_MIN, INT64_MAX };
    }
    if (finder->periods)
        give_ids(finder, window);
}

/* Makes the window cover `ts_ns`, and counts its frames that have started by then. */
static size_t count_started(struct tw_call_finder *finder, struct tw_row_window *window,
                            int64_t ts_ns)
{
    if (!touch(window->covered, ts_ns, ts_ns))
        load(finder, window, ts_ns);
    const struct tw_found_call *frames = window->frames.items;
    size_t low = 0;
    size_t high = window->frames.count;
    size_t last = TW_MIN(window->last_answer, high);

    /* The answer is seldom far from the last, so the search widens from there. */
    if (!last || frames[last - 1].frame.start_ns <= ts_ns) {
        size_t step = 1;

        for (low = last; low + step <= high && frames[low + step - 1].frame.start_ns <= ts_ns;
             step *= 2)
            low += step;
        high = TW_MIN(high, low + step - 1);
    } else {
        size_t step = 1;

        for (high = last - 1; step <= high && frames[high - step].frame.start_ns > ts_ns; step *= 2)
            high -= step;
        low = step <= high ? high - step + 1 : 0;
    }
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (frames[middle].frame.start_ns <= ts_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return window->last_answer = low;
}

/* The last frame of a row to touch `ts_ns`, or `none`. Valid until any window is used again. */
static const struct tw_found_call *last_touching(struct tw_call_finder *finder,
                                                 struct tw_row_window *window, int64_t ts_ns)
{
    size_t started = count_started(finder, window, ts_ns);

    return started && window->frames.items[started - 1].frame.end_ns >= ts_ns
               ? &window->frames.items[started - 1]
               : &none;
}

/* Like count_started(), for the frames that start before `ts_ns` and, of those that start then,
 * the ones whose events come before that of `ordinal`. Such events are in order within a row. */
static size_t count_before(struct tw_call_finder *finder, struct tw_row_window *window,
                           int64_t ts_ns, uint32_t ordinal)
{
    size_t low = 0;
    size_t high = count_started(finder, window, ts_ns);

    if (high && window->frames.items[high - 1].frame.start_ns < ts_ns)
        return high;
    if (high > 1 && window->frames.items[high - 2].frame.start_ns < ts_ns)
        low = high - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct tw_interval *frame = &window->frames.items[middle].frame;

        if (frame->start_ns < ts_ns || frame->detail.first < ordinal)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The first frame of a row to start at `ts_ns` or later, or `none`. */
static const struct tw_found_call *first_from(struct tw_call_finder *finder,
                                              struct tw_row_window *window, int64_t ts_ns)
{
    size_t before = count_before(finder, window, ts_ns, 0);

    return before < window->frames.count ? &window->frames.items[before] : &none;
}

void tw_calls_visit(struct tw_call_finder *finder, tw_attr row, struct tw_range range,
                    void (*visit)(void *context, const struct tw_found_call *call), void *context)
{
    struct tw_row_window *window = window_of(finder, row);

    for (int64_t from_ns = range.start_ns; window; from_ns = window->covered.end_ns + 1) {
        size_t at = count_before(finder, window, from_ns, 0);
        const struct tw_found_call *frames = window->frames.items;
        int64_t until_ns = TW_MIN(range.end_ns, window->covered.end_ns);

        at -= from_ns == range.start_ns && at && frames[at - 1].frame.end_ns >= from_ns;
        for (; at < window->frames.count && frames[at].frame.start_ns <= until_ns; at++)
            visit(context, &frames[at]);
        if (until_ns == range.end_ns)
            return;
    }
}

/* Ids. */

struct tw_found_call tw_call_with_id(struct tw_call_finder *finder, tw_call_id id)
{
    uint64_t rows = tw_state_attr_count(finder->state);
    uint64_t number = (uint64_t)id / TW_CALL_ID_TRACES / rows;
    struct tw_row_window *window =
        finder->periods ? window_of(finder, (tw_attr)((uint64_t)id / TW_CALL_ID_TRACES % rows))
                        : NULL;

    if (!window)
        return none;
    struct tw_range period =
        tw_period_range(finder->periods, tw_period_of_event(finder->periods, number));

    if (window->starts_from_ns > period.start_ns || window->covered.end_ns < period.end_ns)
        load(finder, window, period.start_ns);
    size_t low = 0;

    for (size_t high = window->frames.count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (window->frames.items[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low < window->frames.count && window->frames.items[low].id == id
               ? window->frames.items[low]
               : none;
}

tw_call_id tw_call_id_of(struct tw_call_finder *finder, tw_attr row,
                         const struct tw_interval *frame)
{
    struct tw_row_window *window = window_of(finder, row);

    if (!window)
        return TW_NO_CALL;
    size_t at = count_before(finder, window, frame->start_ns, frame->detail.first);

    if (at < window->frames.count && window->frames.items[at].frame.start_ns == frame->start_ns &&
        window->frames.items[at].frame.detail.first == frame->detail.first)
        return window->frames.items[at].id;
    /* Calls that were moved to nest can be out of order. */
    for (at = count_started(finder, window, frame->start_ns); at-- > 0;) {
        if (window->frames.items[at].frame.detail.first == frame->detail.first)
            return window->frames.items[at].id;
    }
    return TW_NO_CALL;
}

/* Times. */

/* How many rows from `outermost` on have a call that goes on past `ts_ns`, where calls nest. */
static uint32_t count_open(struct tw_call_finder *finder, struct tw_row_window *outermost,
                           int64_t ts_ns)
{
    uint32_t low = 0;

    for (uint32_t high = outermost->stack_depth; low < high;) {
        /* Most of the time, few of a stack's rows are in use. */
        uint32_t middle = TW_MIN(low + (high - low) / 2, 2 * low);
        const struct tw_found_call *call = last_touching(finder, &outermost[middle], ts_ns);

        if (call->row && call->frame.end_ns > ts_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct tw_found_call tw_call_at(struct tw_call_finder *finder, const struct tw_stack *stack,
                                int64_t ts_ns)
{
    struct tw_row_window *outermost = outermost_window(finder, stack);
    struct tw_found_call found = none;

    if (!outermost)
        return none;
    bool nests = !touch(outermost->overlaps.all, ts_ns, ts_ns);
    uint32_t open = nests ? count_open(finder, outermost, ts_ns) : 0;

    for (uint32_t depth = open - (open > 0); depth < outermost->stack_depth; depth++) {
        const struct tw_found_call *call = last_touching(finder, &outermost[depth], ts_ns);

        if (call->row && (!found.row || call->frame.start_ns >= found.frame.start_ns))
            found = *call;
        else if (nests)
            break;
    }
    return found;
}

struct tw_found_call tw_call_after(struct tw_call_finder *finder, const struct tw_stack *stack,
                                   int64_t ts_ns)
{
    struct tw_row_window *outermost = outermost_window(finder, stack);
    struct tw_found_call found = none;

    for (uint32_t depth = 0; outermost && depth < outermost->stack_depth; depth++) {
        const struct tw_found_call *call = first_from(finder, &outermost[depth], ts_ns);

        if (call->row && (!found.row || call->frame.start_ns < found.frame.start_ns))
            found = *call;
        /* Below a row with no call open, the next call has a caller that starts no later. */
        if (!touch(outermost->overlaps.all, ts_ns, found.row ? found.frame.start_ns : INT64_MAX) &&
            !last_touching(finder, &outermost[depth], ts_ns)->row)
            break;
    }
    return found;
}

struct tw_found_call tw_call_before(struct tw_call_finder *finder, tw_attr row, int64_t ts_ns)
{
    struct tw_row_window *window = window_of(finder, row);

    for (int64_t at_ns = ts_ns; window; at_ns = window->covered.start_ns - 1) {
        size_t count = at_ns == ts_ns ? count_before(finder, window, ts_ns, 0)
                                      : count_started(finder, window, at_ns);

        count -= count && window->frames.items[count - 1].frame.end_ns > ts_ns;
        if (count)
            return window->frames.items[count - 1];
        if (window->covered.start_ns == INT64_MIN || window->covered.start_ns > at_ns ||
            at_ns < tw_state_span(finder->state).start_ns)
            break;
    }
    return none;
}

/* Callers and callees. */

static bool may_overlap(struct tw_call_finder *finder, struct tw_row_window *window,
                        const struct tw_interval *frame)
{
    struct tw_overlaps *overlaps = &(window - window->depth)->overlaps;

    /* The two ways to find a caller can differ for a call of no length. Which is taken must then
     * not depend on what was asked before. */
    if (frame->start_ns == frame->end_ns)
        return touch(overlaps->all, frame->start_ns, frame->end_ns);
    return tw_overlaps_may_touch(overlaps, finder->state,
                                 (struct tw_range){ frame->start_ns, frame->end_ns }, &finder->err);
}

bool tw_call_may_overlap(struct tw_call_finder *finder, const struct tw_found_call *call)
{
    struct tw_row_window *own = window_of(finder, call->row);

    return own && may_overlap(finder, own, &call->frame);
}

/* The call in a row above `call` that holds it whole, or `none`. One of no length, at an instant
 * when one call ends and another begins, is in the first if its event came before the second's. */
static const struct tw_found_call *holder_in(struct tw_call_finder *finder,
                                             struct tw_row_window *window,
                                             const struct tw_interval *call)
{
    size_t count = call->end_ns > call->start_ns
                       ? count_started(finder, window, call->start_ns)
                       : count_before(finder, window, call->start_ns, call->detail.first);

    return count && window->frames.items[count - 1].frame.end_ns >= call->end_ns
               ? &window->frames.items[count - 1]
               : &none;
}

struct tw_found_call tw_caller_of(struct tw_call_finder *finder, const struct tw_found_call *call)
{
    const struct tw_interval *frame = &call->frame;
    struct tw_row_window *own = window_of(finder, call->row);
    struct tw_found_call found = none;

    if (!own)
        return none;
    if (!may_overlap(finder, own, frame)) {
        /* Only a call of no length can miss: its caller may be written later, or be further up. */
        const struct tw_found_call *holder = &none;

        for (struct tw_row_window *above = own; !holder->row && above->depth;) {
            holder = holder_in(finder, --above, frame);
            if (!holder->row)
                holder = last_touching(finder, above, frame->start_ns);
        }
        return *holder;
    }
    struct tw_row_window *outermost = own - own->depth;

    for (struct tw_row_window *window = outermost; window < outermost + own->stack_depth;
         window++) {
        const struct tw_found_call *holder =
            window != own ? holder_in(finder, window, frame) : &none;
        bool is_around = window < own || (holder->frame.start_ns < frame->start_ns &&
                                          holder->frame.end_ns > frame->start_ns);

        if (holder->row && is_around &&
            (!found.row || holder->frame.start_ns >= found.frame.start_ns))
            found = *holder;
    }
    return found;
}

struct cover {
    struct tw_range range;
    int64_t ns;
};

static void add_cover(void *context, const struct tw_found_call *callee)
{
    struct cover *cover = context;

    cover->ns += TW_MIN(callee->frame.end_ns, cover->range.end_ns) -
                 TW_MAX(callee->frame.start_ns, cover->range.start_ns);
}

/* Of the calls of some length in a stack that end after `ts_ns`: the first that follows `last`, by
 * start and then by depth. */
static struct tw_found_call next_call(struct tw_call_finder *finder,
                                      struct tw_row_window *outermost,
                                      const struct tw_found_call *last, int64_t ts_ns)
{
    struct tw_found_call found = none;
    bool is_below = false;

    for (uint32_t depth = 0; depth < outermost->stack_depth; depth++) {
        struct tw_row_window *window = &outermost[depth];
        const struct tw_found_call *call = last_touching(finder, window, ts_ns);

        if (!call->row || call->frame.end_ns == ts_ns ||
            call->frame.start_ns < last->frame.start_ns + !is_below)
            call = first_from(finder, window, ts_ns + 1);
        while (call->row && call->frame.end_ns == call->frame.start_ns) {
            int64_t instant_ns = call->frame.start_ns;

            call = last_touching(finder, window, instant_ns);
            if (call->frame.end_ns == instant_ns)
                call = first_from(finder, window, instant_ns + 1);
        }
        if (call->row && (!found.row || call->frame.start_ns < found.frame.start_ns))
            found = *call;
        is_below |= window->row == last->row;
    }
    return found;
}

/* Where calls overlap, callees can be in any row. It skips all that end inside one already met. */
static int64_t cover_among_overlaps(struct tw_call_finder *finder, struct tw_row_window *own,
                                    const struct tw_found_call *call)
{
    int64_t covered_until_ns = call->frame.start_ns;
    int64_t covered_ns = 0;

    for (struct tw_found_call next = *call; covered_until_ns < call->frame.end_ns;) {
        next = next_call(finder, own - own->depth, &next,
                         TW_MAX(covered_until_ns, next.frame.start_ns));
        if (!next.row || next.frame.start_ns >= call->frame.end_ns)
            break;
        if (next.frame.end_ns <= call->frame.end_ns &&
            tw_caller_of(finder, &next).row == call->row) {
            covered_ns += next.frame.end_ns - TW_MAX(next.frame.start_ns, covered_until_ns);
            covered_until_ns = next.frame.end_ns;
        }
    }
    return covered_ns;
}

int64_t tw_call_self_ns(struct tw_call_finder *finder, const struct tw_found_call *call)
{
    struct tw_row_window *own = window_of(finder, call->row);
    struct cover cover = { { call->frame.start_ns, call->frame.end_ns } };

    if (own && may_overlap(finder, own, &call->frame))
        cover.ns = cover_among_overlaps(finder, own, call);
    else if (own && own->depth + 1 < own->stack_depth)
        tw_calls_visit(finder, own[1].row, cover.range, add_cover, &cover);
    return call->frame.end_ns - call->frame.start_ns - cover.ns;
}
