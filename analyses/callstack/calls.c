/* Nests the calls of one thread.
 *
 * A complete call knows its end, but leaves its frame only when the thread next has an event, so no
 * queue of ends is needed. Calls that overlap without nesting are all kept, each at the first free
 * depth below the innermost call that holds it. */
#include "analyses/callstack/recorder.h"

#define NO_LIMIT INT64_MAX

/* How far down the stack a named end looks for its begin. */
enum { END_SEARCH_DEPTH = 4096 };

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
    for (uint32_t depth = thread->top; depth-- > 0;) {
        const struct tw_frame *frame = &thread->frames.items[depth];

        if (!frame->occupied)
            continue;
        if (frame->limit_ns > ts_ns) {
            if (!thread->irregular)
                return;
            continue;
        }
        if (frame->begin) {
            thread->begins.items[frame->begin - 1].was_cut = true;
            tw_recorder_warn(
                recorder, "cut_call", frame->limit_ns,
                "begun calls that were cut at the end of the complete call around them");
        }
        vacate(recorder, thread, depth, frame->limit_ns, frame->begin ? TW_FRAME_UNFINISHED : 0);
    }
}

static void fail_depth(struct tw_recorder *recorder, const char *what, int limit)
{
    struct tw_error err;

    tw_error_set(&err, TW_ERR_LIMIT, "a thread has more than %d %s", limit, what);
    tw_state_fail(recorder->state, &err);
}

/* The frame at `depth`, which is at most one below the deepest so far; or NULL. */
static inline struct tw_frame *frame_at(struct tw_recorder *recorder,
                                        struct tw_recorded_thread *thread, uint32_t depth)
{
    if (depth < thread->frames.count)
        return &thread->frames.items[depth];
    if (depth >= TW_MAX_CALL_DEPTH) {
        fail_depth(recorder, "nested calls; their ends may be missing", TW_MAX_CALL_DEPTH);
        return NULL;
    }
    tw_attr stack = tw_recorder_attr(recorder, &thread->attr, &thread->calls, "CallStack");

    if (tw_array_push(&thread->frames, (struct tw_frame){ .attr = tw_state_add_frame(
                                                              recorder->state, stack, depth) }))
        return tw_array_last(&thread->frames);
    tw_state_fail_memory(recorder->state);
    return NULL;
}

static void note_overlap(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                         int64_t ts_ns)
{
    thread->irregular = true;
    if (!thread->holds_labels)
        tw_recorder_warn(recorder, "overlapping_calls", ts_ns,
                         "calls that overlap another without nesting; both are kept whole");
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

static void enter(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                  const struct tw_call_event *call)
{
    bool is_complete = call->kind == TW_EVENT_CALL_COMPLETE;
    int64_t around_ns = thread->top ? thread->frames.items[thread->top - 1].limit_ns : NO_LIMIT;
    int64_t limit_ns = is_complete ? call->end_ns : around_ns;
    bool overlaps = limit_ns > around_ns;

    if (TW_UNLIKELY(thread->irregular) && thread->top >= TW_MAX_OVERLAP_DEPTH) {
        fail_depth(recorder, "open calls, some of which overlap", TW_MAX_OVERLAP_DEPTH);
        return;
    }
    uint32_t depth = overlaps ? depth_for_complete(thread, limit_ns) : thread->top;
    struct tw_frame *frame = frame_at(recorder, thread, depth);

    if (!frame)
        return;
    if (!is_complete &&
        !tw_array_push(&thread->begins, (struct tw_begin){ call->names.matched, depth, false })) {
        tw_state_fail_memory(recorder->state);
        return;
    }
    *frame = (struct tw_frame){ limit_ns, frame->attr,
                                is_complete ? 0 : (uint32_t)thread->begins.count, true, overlaps };
    thread->top = TW_MAX(thread->top, depth + 1);
    if (overlaps)
        note_overlap(recorder, thread, call->ts_ns);
    tw_state_enter(recorder->state, frame->attr, call->ts_ns, TW_STRING(call->names.recorded),
                   call->ordinal);
}

static void end_innermost_begin(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                                int64_t ts_ns, uint32_t bits)
{
    struct tw_begin begin = thread->begins.items[--thread->begins.count];

    if (begin.was_cut)
        return;
    /* What is still below it can only be complete calls, which end now or stick out. */
    for (uint32_t depth = thread->top; depth-- > begin.depth + 1;) {
        struct tw_frame *frame = &thread->frames.items[depth];

        if (frame->occupied && frame->limit_ns <= ts_ns) {
            vacate(recorder, thread, depth, frame->limit_ns, 0);
        } else if (frame->occupied && !frame->overlaps) {
            frame->overlaps = true;
            note_overlap(recorder, thread, ts_ns);
        }
    }
    vacate(recorder, thread, begin.depth, ts_ns, bits);
}

/* An end with a name also ends the begins inside that one, whose own ends are missing. */
static void leave(struct tw_recorder *recorder, struct tw_recorded_thread *thread, int64_t ts_ns,
                  tw_name name)
{
    size_t count = thread->begins.count;
    size_t inside = 0;

    while (name && inside < TW_MIN(count, END_SEARCH_DEPTH) &&
           thread->begins.items[count - 1 - inside].name != name)
        inside++;
    if (inside == TW_MIN(count, END_SEARCH_DEPTH)) {
        tw_recorder_warn(recorder, "unmatched_end", ts_ns,
                         "ends of calls whose begins are not in the trace were ignored");
        return;
    }
    for (; inside > 0; inside--) {
        tw_recorder_warn(recorder, "missing_end", ts_ns,
                         "calls with no end of their own were ended with their caller");
        end_innermost_begin(recorder, thread, ts_ns, TW_FRAME_UNFINISHED);
    }
    end_innermost_begin(recorder, thread, ts_ns, 0);
}

/* A call of no length may be the last thing inside a begin whose end comes at this instant. So it
 * ends the complete calls that end now only up to the innermost begin. */
static void expire_for_empty_call(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                                  int64_t ts_ns)
{
    expire(recorder, thread, ts_ns - 1);
    while (thread->top && !thread->frames.items[thread->top - 1].begin &&
           thread->frames.items[thread->top - 1].limit_ns == ts_ns)
        vacate(recorder, thread, thread->top - 1, ts_ns, 0);
}

TW_RARE void tw_record_call(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                            const struct tw_call_event *call)
{
    if (call->kind == TW_EVENT_CALL_END) {
        /* A begin that ends with the complete call around it has not been cut. */
        expire(recorder, thread, call->ts_ns - 1);
        leave(recorder, thread, call->ts_ns, call->names.matched);
        return;
    }
    if (call->kind == TW_EVENT_CALL_COMPLETE && call->end_ns == call->ts_ns && !thread->irregular)
        expire_for_empty_call(recorder, thread, call->ts_ns);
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
        tw_state_leave(state, frame->attr, frame->limit_ns, 0);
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
    tw_state_leave(state, frame->attr, call->ts_ns, 0);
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
        *frame = (struct tw_frame){ call->end_ns, frame->attr, 0, true, false };
    } else if (thread->begins.count < thread->begins.capacity) {
        thread->begins.items[thread->begins.count++] =
            (struct tw_begin){ call->names.matched, thread->top, false };
        *frame = (struct tw_frame){ around_ns, frame->attr, (uint32_t)thread->begins.count, true,
                                    false };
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

    for (const uint32_t *place = places; place < places + count; place++) {
        const struct tw_call_event *call = &calls[*place];

        tw_prefetch_item(&calls[place[TW_CALLS_AHEAD]]);
        if (!TW_UNLIKELY(thread->irregular)) {
            pop_ended_calls(state, thread, call->ts_ns);
            if (call->kind == TW_EVENT_CALL_END ? try_end(state, thread, call)
                                                : try_enter(state, thread, call))
                continue;
        }
        recorder->held.in_hand = call;
        tw_record_call(recorder, thread, call);
    }
}

void tw_finish_calls(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                     int64_t end_ns)
{
    expire(recorder, thread, end_ns);
    if (thread->top)
        tw_notes_warn(recorder->build.notes, "unfinished_calls", thread->top, TW_TIME(end_ns),
                      "calls that were still open at the end of the trace, and end there");
}

tw_attr tw_innermost_row(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                         int64_t ts_ns)
{
    expire(recorder, thread, ts_ns - 1);
    const struct tw_frame *frame = frame_at(recorder, thread, thread->top ? thread->top - 1 : 0);

    return frame ? frame->attr : TW_ROOT_ATTR;
}
