/* Nests the calls of one thread.
 *
 * A complete call knows its end, but leaves its frame only when the thread next has an event, so no
 * queue of ends is needed. Calls that overlap without nesting are all kept, each at the first free
 * depth below the innermost call that holds it. */
#include "analyses/callstack/recorder.h"

#define NO_LIMIT INT64_MAX

enum {
    /* Rows from this depth on are shared out, so that runaway threads leave some for the others. */
    DEEP = 1024,
    MOST_DEEP_ROWS = TW_MAX_ATTRS / 4,
    MOST_LISTED_BEGINS = 2 * TW_MAX_CALL_DEPTH,
    /* A stack that took this many events for each deep level has drifted down by lost ends. Such
     * stacks get fewer deep rows, and then start again under their outermost calls. */
    DRIFT_EVENTS_PER_LEVEL = 16,
    MOST_DRIFT_ROWS = 60000,
    KEPT_OUTERMOST = 64,
    EVENTS_PER_OVERLAP = 20, /* With fewer, a stack is TW_FACT_CONCURRENT. */
};

static void vacate(struct tw_recorder *recorder, struct tw_recorded_thread *thread, uint32_t depth,
                   int64_t ts_ns, uint32_t bits)
{
    struct tw_frame *frame = &thread->frames.items[depth];

    tw_state_leave(recorder->state, frame->attr, ts_ns,
                   bits | (frame->overlaps ? TW_FRAME_OVERLAPS : 0));
    frame->occupied = false;
    while (thread->top && !thread->frames.items[thread->top - 1].occupied)
        thread->top--;
    thread->irregular &= thread->top > 0;
}

/* Ends the frames whose limit is `ts_ns` or earlier. */
static inline void expire(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                          int64_t ts_ns)
{
    int64_t inside_ns = INT64_MIN; /* The limit of the frame below, while all is regular. */
    bool is_regular = true;

    if (thread->irregular && ts_ns < thread->quiet_until_ns)
        return;
    thread->quiet_until_ns = NO_LIMIT;
    for (uint32_t depth = thread->top; depth-- > 0;) {
        const struct tw_frame *frame = &thread->frames.items[depth];

        if (frame->occupied && frame->limit_ns > ts_ns) {
            if (!thread->irregular)
                return;
            is_regular &= !frame->overlaps && frame->limit_ns >= inside_ns;
            inside_ns = frame->limit_ns;
            thread->quiet_until_ns = TW_MIN(thread->quiet_until_ns, frame->limit_ns);
            continue;
        }
        if (frame->occupied && frame->begin) {
            thread->begins.items[frame->begin - 1].has_no_frame = true;
            tw_recorder_warn(recorder, TW_WARN_CUT_CALL, frame->limit_ns);
        }
        if (frame->occupied)
            vacate(recorder, thread, depth, frame->limit_ns,
                   frame->begin ? TW_FRAME_UNFINISHED : frame->end_detail);
        is_regular &= depth >= thread->top;
    }
    thread->irregular &= !is_regular;
}

/* The frame at `depth`, which is at most one below the deepest so far; or NULL. */
static inline struct tw_frame *frame_at(struct tw_recorder *recorder,
                                        struct tw_recorded_thread *thread, uint32_t depth)
{
    if (depth < thread->frames.count)
        return &thread->frames.items[depth];
    if (depth >= TW_MAX_CALL_DEPTH || (depth >= DEEP && recorder->deep_rows == MOST_DEEP_ROWS))
        return NULL;
    recorder->deep_rows += depth >= DEEP;
    if (depth == DEEP)
        thread->shallow_events = thread->event_count;
    tw_attr stack = tw_recorder_attr(recorder, &thread->attr, &thread->calls, "CallStack");

    if (tw_array_push(&thread->frames, (struct tw_frame){ .attr = tw_state_add_frame(
                                                              recorder->state, stack, depth) }))
        return tw_array_last(&thread->frames);
    tw_state_fail_memory(recorder->state);
    return NULL;
}

static void make_irregular(struct tw_recorded_thread *thread)
{
    thread->irregular = true;
    thread->quiet_until_ns = INT64_MIN;
}

static void note_overlap(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                         struct tw_frame *frame, int64_t ts_ns)
{
    struct tw_range call = { tw_state_since(recorder->state, frame->attr), frame->limit_ns };
    struct tw_range known = thread->has_overlaps ? thread->overlaps : call;

    thread->overlaps = (struct tw_range){ TW_MIN(known.start_ns, call.start_ns),
                                          TW_MAX(known.end_ns, call.end_ns) };
    thread->has_overlaps = frame->overlaps = true;
    thread->overlap_count++;
    make_irregular(thread);
    if (!thread->holds_labels && (!recorder->overlap_count++ || ts_ns < recorder->first_overlap_ns))
        recorder->first_overlap_ns = ts_ns;
}

static uint32_t depth_for_complete(const struct tw_recorded_thread *thread, int64_t end_ns)
{
    const struct tw_frame *frames = thread->frames.items;
    uint32_t depth = thread->top;

    while (depth > 0 && !(frames[depth - 1].occupied && frames[depth - 1].limit_ns >= end_ns))
        depth--;
    while (depth < thread->top && frames[depth].occupied)
        depth++;
    return depth;
}

/* Whether the frame at `depth` began together with the one above it, and lasts longer. */
static bool outlasts_its_twin(const struct tw_recorder *recorder,
                              const struct tw_recorded_thread *thread, uint32_t depth)
{
    const struct tw_frame *frame = &thread->frames.items[depth];

    return depth && frame[-1].occupied && frame[-1].limit_ns < frame->limit_ns &&
           tw_state_since(recorder->state, frame[-1].attr) ==
               tw_state_since(recorder->state, frame->attr);
}

/* Of calls with one start the longer is outside. Moves the complete call at `depth` up to its
 * place among those, and returns that. */
static uint32_t lift(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                     uint32_t depth)
{
    for (; outlasts_its_twin(recorder, thread, depth); depth--) {
        struct tw_frame *lower = &thread->frames.items[depth];
        struct tw_frame *upper = lower - 1;
        const struct tw_frame longer = *lower, shorter = *upper;
        struct tw_interval up = tw_state_withdraw(recorder->state, lower->attr);
        struct tw_interval down = tw_state_withdraw(recorder->state, upper->attr);

        tw_state_mark(recorder->state, upper->attr, up.start_ns, up.value, up.detail);
        tw_state_mark(recorder->state, lower->attr, down.start_ns, down.value, down.detail);
        *upper = longer;
        *lower = shorter;
        upper->attr = shorter.attr;
        lower->attr = longer.attr;
        upper->overlaps = shorter.overlaps;
        lower->overlaps = false;
        if (lower->begin)
            thread->begins.items[lower->begin - 1].depth = depth;
    }
    return depth;
}

/* For a complete call that may outlast those above it. */
static void settle(struct tw_recorder *recorder, struct tw_recorded_thread *thread, uint32_t depth,
                   bool overlaps, int64_t ts_ns)
{
    uint32_t lifted = lift(recorder, thread, depth);
    struct tw_frame *frame = &thread->frames.items[lifted];

    if (lifted < depth)
        overlaps = lifted && frame[-1].occupied && frame[-1].limit_ns < frame->limit_ns;
    if (overlaps && !frame->overlaps)
        note_overlap(recorder, thread, frame, ts_ns);
}

/* A begin is still listed, so that its end closes no other. */
static void leave_out(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                      const struct tw_call_event *call)
{
    tw_recorder_warn(recorder, TW_WARN_TOO_DEEP, call->ts_ns);
    if (call->kind == TW_EVENT_CALL_COMPLETE)
        return;
    if (thread->begins.count >= MOST_LISTED_BEGINS)
        thread->unlisted_begins++;
    else if (!tw_array_push(&thread->begins, (struct tw_begin){ call->names.matched, 0, true }))
        tw_state_fail_memory(recorder->state);
}

static bool has_drifted(const struct tw_recorder *recorder, const struct tw_recorded_thread *thread)
{
    return thread->top == thread->frames.count && thread->top >= 2 * DEEP &&
           recorder->deep_rows >= MOST_DRIFT_ROWS && !thread->irregular &&
           thread->event_count - thread->shallow_events >=
               (uint64_t)(thread->top - DEEP) * DRIFT_EVENTS_PER_LEVEL &&
           thread->frames.items[thread->top - 1].begin;
}

/* Ends the open calls as unfinished. The innermost begins stay listed, since their ends may come.
 */
static void start_again(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                        int64_t ts_ns)
{
    struct tw_begin *begins = thread->begins.items;
    size_t first = thread->begins.count;

    tw_recorder_warn(recorder, TW_WARN_RESTARTED_STACK, ts_ns);
    while (thread->top > KEPT_OUTERMOST && thread->frames.items[thread->top - 1].begin) {
        first = thread->frames.items[thread->top - 1].begin - 1;
        begins[first].has_no_frame = true;
        vacate(recorder, thread, thread->top - 1, ts_ns, TW_FRAME_UNFINISHED);
    }
    while (first && begins[first - 1].has_no_frame)
        first--;
    size_t kept = TW_MIN(thread->begins.count - first, TW_MAX_CALL_DEPTH);

    memmove(begins + first, begins + thread->begins.count - kept, kept * sizeof *begins);
    thread->begins.count = first + kept;
}

static void enter(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                  const struct tw_call_event *call)
{
    if (has_drifted(recorder, thread))
        start_again(recorder, thread, call->ts_ns);
    bool is_complete = call->kind == TW_EVENT_CALL_COMPLETE;
    const struct tw_frame *around = thread->top ? &thread->frames.items[thread->top - 1] : NULL;
    int64_t around_ns = around ? around->limit_ns : NO_LIMIT;
    int64_t limit_ns = is_complete ? call->end_ns : around_ns;
    bool overlaps = limit_ns > around_ns;
    bool has_twin = overlaps && tw_state_since(recorder->state, around->attr) == call->ts_ns;

    if ((thread->irregular || overlaps) && thread->top >= TW_MAX_OVERLAP_DEPTH) {
        leave_out(recorder, thread, call);
        return;
    }
    uint32_t depth = overlaps && !has_twin ? depth_for_complete(thread, limit_ns) : thread->top;
    struct tw_frame *frame = frame_at(recorder, thread, depth);

    if (!frame) {
        leave_out(recorder, thread, call);
        return;
    }
    if (!is_complete &&
        !tw_array_push(&thread->begins, (struct tw_begin){ call->names.matched, depth, false })) {
        tw_state_fail_memory(recorder->state);
        return;
    }
    *frame = (struct tw_frame){ limit_ns,
                                frame->attr,
                                is_complete ? 0 : (uint32_t)thread->begins.count,
                                is_complete ? call->names.end_detail : 0,
                                true,
                                false };
    thread->top = TW_MAX(thread->top, depth + 1);
    thread->quiet_until_ns = TW_MIN(thread->quiet_until_ns, limit_ns);
    tw_state_enter(recorder->state, frame->attr, call->ts_ns, TW_STRING(call->names.recorded),
                   call->ordinal);
    if (overlaps)
        settle(recorder, thread, depth, true, call->ts_ns);
}

void tw_complete_begin(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                       size_t place, const struct tw_call_event *end)
{
    uint32_t depth = thread->begins.items[place].depth;
    struct tw_frame *frame = &thread->frames.items[depth];
    int64_t start_ns = tw_state_since(recorder->state, frame->attr);

    tw_array_remove(&thread->begins, place);
    for (size_t i = place; i < thread->begins.count; i++) {
        if (!thread->begins.items[i].has_no_frame)
            thread->frames.items[thread->begins.items[i].depth].begin = (uint32_t)i + 1;
    }
    frame->begin = 0;
    frame->limit_ns = end->ts_ns;
    frame->end_detail = tw_end_detail(end->ordinal);
    make_irregular(thread);
    settle(recorder, thread, depth, depth && frame[-1].occupied && frame[-1].limit_ns < end->ts_ns,
           start_ns);
    /* The complete calls inside that began with it may be longer. */
    for (depth++; depth < thread->top && thread->frames.items[depth].occupied &&
                  tw_state_since(recorder->state, thread->frames.items[depth].attr) == start_ns;
         depth++) {
        if (!thread->frames.items[depth].begin)
            lift(recorder, thread, depth);
    }
}

/* Ends the complete calls that end now only up to the innermost begin, whose own end may still come
 * at this instant. A call of no length may be the last thing inside it. */
static void expire_inside_begin(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                                int64_t ts_ns)
{
    expire(recorder, thread, ts_ns - 1);
    while (thread->top && !thread->frames.items[thread->top - 1].begin &&
           thread->frames.items[thread->top - 1].limit_ns == ts_ns)
        vacate(recorder, thread, thread->top - 1, ts_ns,
               thread->frames.items[thread->top - 1].end_detail);
}

/* Enters again the complete calls that began at `ts_ns` inside a begin which ends then: they follow
 * it, and were only written first. Their frames have been given up. */
static void move_out(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                     uint32_t first, uint32_t end, int64_t ts_ns)
{
    if (first < end)
        expire_inside_begin(recorder, thread, ts_ns);
    for (uint32_t depth = first; depth < end; depth++) {
        const struct tw_frame frame = thread->frames.items[depth];
        struct tw_interval open = tw_state_withdraw(recorder->state, frame.attr);

        enter(recorder, thread,
              &(struct tw_call_event){ .ts_ns = ts_ns,
                                       .end_ns = frame.limit_ns,
                                       .names = { open.value.string, { frame.end_detail } },
                                       .ordinal = open.detail.first,
                                       .kind = TW_EVENT_CALL_COMPLETE });
    }
}

static void end_innermost_begin(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                                int64_t ts_ns, uint32_t bits)
{
    struct tw_frame *frames = thread->frames.items;
    const struct tw_begin *begin = tw_array_last(&thread->begins);

    if (begin->has_no_frame) {
        thread->begins.count--;
        return;
    }
    /* What is still below it can only be complete calls, which end now or stick out. */
    for (uint32_t depth = thread->top; depth-- > begin->depth + 1;) {
        if (frames[depth].occupied && frames[depth].limit_ns <= ts_ns) {
            vacate(recorder, thread, depth, frames[depth].limit_ns, frames[depth].end_detail);
        } else if (frames[depth].occupied && depth >= TW_MAX_OVERLAP_DEPTH) {
            tw_recorder_warn(recorder, TW_WARN_TOO_DEEP, ts_ns);
            vacate(recorder, thread, depth, ts_ns, TW_FRAME_UNFINISHED);
        }
    }
    uint32_t top = thread->top;
    uint32_t followers = top;

    while (followers > begin->depth + 1 && frames[followers - 1].occupied &&
           tw_state_since(recorder->state, frames[followers - 1].attr) == ts_ns)
        frames[--followers].occupied = false;
    thread->top = followers;
    frames[begin->depth].limit_ns = ts_ns;
    for (uint32_t depth = begin->depth + 1; depth < followers; depth++) {
        if (frames[depth].occupied)
            settle(recorder, thread, depth, true, ts_ns);
    }
    vacate(recorder, thread, begin->depth, ts_ns, bits);
    thread->begins.count--;
    move_out(recorder, thread, followers, top, ts_ns);
}

/* An end with a name also ends the begins inside that one, whose own ends are missing. */
static void leave(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                  const struct tw_call_event *end)
{
    tw_name name = end->names.matched;
    size_t count = thread->begins.count;
    size_t inside = 0;

    if (thread->unlisted_begins) {
        thread->unlisted_begins--;
        return;
    }
    while (name && inside < TW_MIN(count, TW_END_SEARCH_DEPTH) &&
           thread->begins.items[count - 1 - inside].name != name)
        inside++;
    if (inside == TW_MIN(count, TW_END_SEARCH_DEPTH)) {
        tw_recorder_warn(recorder, TW_WARN_UNMATCHED_END, end->ts_ns);
        return;
    }
    for (; inside > 0; inside--) {
        tw_recorder_warn(recorder, TW_WARN_MISSING_END, end->ts_ns);
        end_innermost_begin(recorder, thread, end->ts_ns, TW_FRAME_UNFINISHED);
    }
    end_innermost_begin(recorder, thread, end->ts_ns, tw_end_detail(end->ordinal));
}

bool tw_call_is_in_doubt(const struct tw_recorded_thread *thread, const struct tw_call_event *call)
{
    bool is_end = call->kind == TW_EVENT_CALL_END;

    if (!thread->begins.count)
        return is_end && call->names.matched;
    const struct tw_begin *begin = tw_array_last(&thread->begins);

    if (is_end && call->names.matched && call->names.matched != begin->name)
        return true;
    /* An end is taken before the frames that end at its instant, and any other call after. */
    int64_t ts_ns = call->ts_ns - is_end;

    if (!thread->irregular)
        return !begin->has_no_frame && thread->frames.items[begin->depth].limit_ns <= ts_ns;
    for (uint32_t depth = 0; ts_ns >= thread->quiet_until_ns && depth < thread->top; depth++) {
        const struct tw_frame *frame = &thread->frames.items[depth];

        if (frame->occupied && frame->begin && frame->limit_ns <= ts_ns)
            return true;
    }
    return false;
}

TW_RARE void tw_record_call(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                            const struct tw_call_event *call)
{
    if (call->kind == TW_EVENT_CALL_END) {
        /* A begin that ends with the complete call around it has not been cut. */
        expire(recorder, thread, call->ts_ns - 1);
        leave(recorder, thread, call);
        return;
    }
    if (call->kind == TW_EVENT_CALL_COMPLETE && call->end_ns == call->ts_ns)
        expire_inside_begin(recorder, thread, call->ts_ns);
    else
        expire(recorder, thread, call->ts_ns);
    enter(recorder, thread, call);
}

/* These three do the same for the usual case, in which calls nest and have their own ends. They
 * need a stack that is not irregular, and so has no holes and no overlaps. */

static inline void pop_ended_calls(struct tw_state_builder *state,
                                   struct tw_recorded_thread *thread, int64_t ts_ns)
{
    for (; thread->top; thread->top--) {
        struct tw_frame *frame = &thread->frames.items[thread->top - 1];

        if (frame->limit_ns >= ts_ns || frame->begin)
            return;
        frame->occupied = false;
        tw_state_leave(state, frame->attr, frame->limit_ns, frame->end_detail);
    }
}

static inline bool try_end(struct tw_state_builder *state, struct tw_recorded_thread *thread,
                           const struct tw_call_event *call)
{
    if (!thread->top)
        return false;
    struct tw_frame *frame = &thread->frames.items[thread->top - 1];

    if (!frame->begin || frame->begin != thread->begins.count || frame->limit_ns < call->ts_ns ||
        (call->names.matched && call->names.matched != tw_array_last(&thread->begins)->name))
        return false;
    frame->occupied = false;
    thread->top--;
    thread->begins.count--;
    tw_state_leave(state, frame->attr, call->ts_ns, tw_end_detail(call->ordinal));
    return true;
}

static inline bool try_enter(struct tw_state_builder *state, struct tw_recorded_thread *thread,
                             const struct tw_call_event *call)
{
    if (thread->top == thread->frames.count)
        return false;
    struct tw_frame *frame = &thread->frames.items[thread->top];
    int64_t around_ns = thread->top ? frame[-1].limit_ns : NO_LIMIT;

    if (around_ns <= call->ts_ns || around_ns < call->end_ns)
        return false;
    if (call->kind == TW_EVENT_CALL_COMPLETE) {
        *frame = (struct tw_frame){ call->end_ns, frame->attr, 0, 0, true, false };
    } else if (thread->begins.count < thread->begins.capacity) {
        thread->begins.items[thread->begins.count++] =
            (struct tw_begin){ call->names.matched, thread->top, false };
        *frame = (struct tw_frame){ around_ns, frame->attr, (uint32_t)thread->begins.count,
                                    0,         true,        false };
    } else {
        return false;
    }
    thread->top++;
    tw_state_enter(state, frame->attr, call->ts_ns, TW_STRING(call->names.recorded), call->ordinal);
    return true;
}

TW_HOT void tw_record_calls(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                            const uint32_t *places, size_t count)
{
    struct tw_state_builder *state = recorder->state;
    const struct tw_call_event *calls = recorder->held.calls.items;

    thread->event_count += count;
    for (const uint32_t *place = places; place < places + count; place++) {
        const struct tw_call_event *call = &calls[*place];

        if (!TW_UNLIKELY(thread->irregular || thread->waiting.count)) {
            pop_ended_calls(state, thread, call->ts_ns);
            if (call->kind == TW_EVENT_CALL_END ? try_end(state, thread, call)
                                                : try_enter(state, thread, call))
                continue;
        }
        recorder->held.in_hand = call;
        tw_pair_call(recorder, thread, call);
    }
}

void tw_finish_calls(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                     int64_t end_ns)
{
    tw_stop_waiting(recorder, thread, true);
    expire(recorder, thread, end_ns);
    if (thread->top)
        tw_notes_warn(recorder->build.notes, TW_WARN_UNFINISHED_CALLS, thread->top,
                      TW_TIME(end_ns));
    if (thread->has_overlaps) {
        tw_state_describe(recorder->state, thread->calls, TW_FACT_OVERLAPS_FROM,
                          TW_INTEGER(thread->overlaps.start_ns));
        tw_state_describe(recorder->state, thread->calls, TW_FACT_OVERLAPS_UNTIL,
                          TW_INTEGER(thread->overlaps.end_ns));
    }
    if (thread->overlap_count * EVENTS_PER_OVERLAP > thread->event_count)
        tw_state_describe(recorder->state, thread->calls, TW_FACT_CONCURRENT, TW_INTEGER(1));
}

const struct tw_frame *tw_innermost_frame(const struct tw_recorded_thread *thread, int64_t ts_ns)
{
    for (uint32_t depth = thread->top; depth-- > 0;) {
        const struct tw_frame *frame = &thread->frames.items[depth];

        if (frame->occupied && frame->limit_ns >= ts_ns)
            return frame;
    }
    return NULL;
}

void tw_add_outermost_row(struct tw_recorder *recorder, struct tw_recorded_thread *thread)
{
    frame_at(recorder, thread, 0);
}
