/* Finds the ends of begins whose events do not nest as they come.
 *
 * When an end names a begin that is not the innermost, the begins inside have either lost their
 * ends, or will end later. Only what follows can tell. So from such a call on, a thread's calls
 * wait in a queue. Each begin that turns out to have an end of its own, but not one that nests,
 * goes on as a complete call; calls.c knows how to place those. All other calls go on unchanged. */
#include "analyses/callstack/recorder.h"

enum {
    MOST_WAITING_ON_THREAD = 1 << 16,
    MOST_WAITING = 1 << 20,
};

/* What is known of a begin. They are numbered from 1: first those that are open, then the queue. */
struct verdict {
    int64_t start_ns;
    tw_name name;
    uint32_t end;       /* Its number, or 0. */
    uint32_t early_end; /* One of its name that came just before it, at the same instant. */
    uint32_t namesake;  /* The next in a list of `orphans` or of `strays`. */
    int64_t orphaned_ns;
    bool is_orphan; /* A begin around it ended first. */
    bool is_late;   /* Of an end: a call has already begun at its instant. */
    bool is_taken;  /* Of an end: it has become part of a complete call. */
};

struct pairing {
    const struct tw_call_event *queue;
    size_t first_open;     /* The first of the thread's begins that is looked at. */
    uint32_t first_queued; /* The number of the queue's first call. */
    struct verdict *verdicts;
    uint32_t *stack;
    size_t depth;
    struct tw_map orphans, strays; /* By name: begins left without an end, and ends without one. */
    bool failed;
};

static void link_by_name(struct pairing *pairing, struct tw_map *lists, uint32_t number)
{
    struct verdict *verdict = &pairing->verdicts[number];

    verdict->namesake = tw_map_get(lists, verdict->name, 0);
    pairing->failed |= !tw_map_put(lists, verdict->name, 0, number);
}

static void unlink_by_name(struct pairing *pairing, struct tw_map *lists, uint32_t number)
{
    const struct verdict *verdict = &pairing->verdicts[number];

    if (verdict->namesake)
        pairing->failed |= !tw_map_put(lists, verdict->name, 0, verdict->namesake);
    else
        tw_map_remove(lists, verdict->name, 0);
}

static void pair_begin(struct pairing *pairing, uint32_t number)
{
    struct verdict *begin = &pairing->verdicts[number];
    uint32_t stray = tw_map_get(&pairing->strays, begin->name, 0);

    if (stray && pairing->verdicts[stray].start_ns == begin->start_ns) {
        begin->early_end = stray;
        unlink_by_name(pairing, &pairing->strays, stray);
    }
    pairing->stack[pairing->depth++] = number;
}

static void pair_end(struct pairing *pairing, uint32_t number)
{
    struct verdict *verdicts = pairing->verdicts;
    const struct verdict *end = &verdicts[number];
    size_t reach = TW_MIN(pairing->depth, TW_END_SEARCH_DEPTH);
    size_t inside = 0;

    while (end->name && inside < reach &&
           verdicts[pairing->stack[pairing->depth - 1 - inside]].name != end->name)
        inside++;
    uint32_t open = inside < reach ? pairing->stack[pairing->depth - 1 - inside] : 0;
    uint32_t orphan = end->name ? tw_map_get(&pairing->orphans, end->name, 0) : 0;

    /* The ends of one instant may come in any order. */
    if (orphan && (!open || (orphan > open && verdicts[orphan].orphaned_ns == end->start_ns))) {
        verdicts[orphan].end = number;
        unlink_by_name(pairing, &pairing->orphans, orphan);
    } else if (open) {
        for (size_t i = pairing->depth - inside; i < pairing->depth; i++) {
            verdicts[pairing->stack[i]].is_orphan = true;
            verdicts[pairing->stack[i]].orphaned_ns = end->start_ns;
            link_by_name(pairing, &pairing->orphans, pairing->stack[i]);
        }
        verdicts[open].end = number;
        pairing->depth -= inside + 1;
    } else if (end->name) {
        link_by_name(pairing, &pairing->strays, number);
    }
}

/* False if memory ran out. */
static bool pair(struct pairing *pairing, const struct tw_recorded_thread *thread)
{
    size_t open_count = TW_MIN(thread->begins.count, TW_END_SEARCH_DEPTH);
    size_t count = 1 + open_count + thread->waiting.count;

    pairing->queue = thread->waiting.items;
    pairing->first_open = thread->begins.count - open_count;
    pairing->first_queued = (uint32_t)open_count + 1;
    pairing->verdicts = calloc(count, sizeof *pairing->verdicts);
    pairing->stack = calloc(count, sizeof *pairing->stack);
    if (!pairing->verdicts || !pairing->stack)
        return false;
    for (uint32_t number = 1; number < pairing->first_queued; number++) {
        pairing->verdicts[number].name =
            thread->begins.items[pairing->first_open + number - 1].name;
        pairing->stack[pairing->depth++] = number;
    }
    int64_t begun_ns = INT64_MIN;

    for (uint32_t number = pairing->first_queued; number < count; number++) {
        const struct tw_call_event *call = &pairing->queue[number - pairing->first_queued];

        pairing->verdicts[number].start_ns = call->ts_ns;
        pairing->verdicts[number].name = call->names.matched;
        pairing->verdicts[number].is_late = call->ts_ns == begun_ns;
        if (call->kind == TW_EVENT_CALL_BEGIN || call->end_ns > call->ts_ns)
            begun_ns = call->ts_ns;
        if (call->kind == TW_EVENT_CALL_BEGIN)
            pair_begin(pairing, number);
        else if (call->kind == TW_EVENT_CALL_END)
            pair_end(pairing, number);
    }
    return !pairing->failed;
}

static const struct tw_call_event *take_end(struct pairing *pairing, uint32_t number)
{
    pairing->verdicts[number].is_taken = true;
    return &pairing->queue[number - pairing->first_queued];
}

/* Whether a begin has an end that will not nest, where the call around it ends at `around_ns`. */
static bool sticks_out(const struct pairing *pairing, const struct verdict *begin,
                       int64_t around_ns)
{
    const struct verdict *end = &pairing->verdicts[begin->end];

    return begin->end && (begin->is_orphan || end->start_ns > around_ns - end->is_late);
}

static void complete_open_begins(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                                 struct pairing *pairing)
{
    size_t place = pairing->first_open;

    for (uint32_t number = 1; number < pairing->first_queued; number++) {
        const struct verdict *verdict = &pairing->verdicts[number];
        const struct tw_begin *begin = &thread->begins.items[place];

        if (!begin->has_no_frame && thread->top < TW_MAX_OVERLAP_DEPTH &&
            sticks_out(pairing, verdict, thread->frames.items[begin->depth].limit_ns))
            tw_complete_begin(recorder, thread, place, take_end(pairing, verdict->end));
        else
            place++;
    }
}

/* `has_seen_enough` tells that a begin which is still open at the queue's end counts as endless. */
static void pass_on(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                    struct pairing *pairing, uint32_t number, bool has_seen_enough)
{
    const struct verdict *verdict = &pairing->verdicts[number];
    struct tw_call_event call = pairing->queue[number - pairing->first_queued];
    uint32_t end = 0;

    if (verdict->is_taken)
        return;
    if (call.kind == TW_EVENT_CALL_BEGIN && !verdict->end) {
        end = verdict->is_orphan || has_seen_enough ? verdict->early_end : 0;
    } else if (call.kind == TW_EVENT_CALL_BEGIN) {
        const struct tw_frame *around = tw_innermost_frame(thread, call.ts_ns + 1);

        end =
            sticks_out(pairing, verdict, around ? around->limit_ns : INT64_MAX) ? verdict->end : 0;
    }
    if (end) {
        const struct tw_call_event *ending = take_end(pairing, end);

        call.kind = TW_EVENT_CALL_COMPLETE;
        call.end_ns = ending->ts_ns;
        call.names.end_detail = tw_end_detail(ending->ordinal);
    }
    tw_record_call(recorder, thread, &call);
}

/* An end that came before its begin must be known as taken before it is passed on. */
static void take_early_ends(struct pairing *pairing, size_t count, bool has_seen_enough)
{
    for (size_t i = 0; i < count; i++) {
        const struct verdict *verdict = &pairing->verdicts[pairing->first_queued + i];

        if (verdict->early_end && !verdict->end && (verdict->is_orphan || has_seen_enough))
            take_end(pairing, verdict->early_end);
    }
}

/* Passes on the first `least` calls, and the rest until one is in doubt again. */
static void drain(struct tw_recorder *recorder, struct tw_recorded_thread *thread, size_t least,
                  bool has_seen_enough)
{
    struct pairing pairing = { 0 };
    size_t count = thread->waiting.count;
    size_t kept = 0;

    if (pair(&pairing, thread)) {
        while (least < count && pairing.queue[least].ts_ns == pairing.queue[least - 1].ts_ns)
            least++;
        complete_open_begins(recorder, thread, &pairing);
        take_early_ends(&pairing, least, has_seen_enough);
        for (uint32_t i = 0; i < least; i++)
            pass_on(recorder, thread, &pairing, pairing.first_queued + i, has_seen_enough);
        for (size_t i = least; i < count; i++) {
            if (pairing.verdicts[pairing.first_queued + i].is_taken)
                continue;
            if (kept || tw_call_is_in_doubt(thread, &pairing.queue[i]))
                thread->waiting.items[kept++] = pairing.queue[i];
            else
                tw_record_call(recorder, thread, &pairing.queue[i]);
        }
    } else {
        tw_state_fail_memory(recorder->state);
    }
    recorder->waiting_count -= count - kept;
    thread->waiting.count = kept;
    if (!kept) {
        free(thread->waiting.items);
        memset(&thread->waiting, 0, sizeof thread->waiting);
    }
    free(pairing.verdicts);
    free(pairing.stack);
    tw_map_free(&pairing.orphans);
    tw_map_free(&pairing.strays);
}

void tw_stop_waiting(struct tw_recorder *recorder, struct tw_recorded_thread *thread, bool is_last)
{
    if (thread->waiting.count)
        drain(recorder, thread, thread->waiting.count, is_last);
}

void tw_stop_all_waiting(struct tw_recorder *recorder, bool is_last)
{
    for (size_t i = 0; i < recorder->waiting_threads.count; i++) {
        for (struct tw_recorded_thread *stack =
                 &recorder->threads.items[recorder->waiting_threads.items[i]];
             stack; stack = stack->labels) {
            tw_stop_waiting(recorder, stack, is_last);
            stack->has_waited = false;
        }
    }
    recorder->waiting_threads.count = 0;
}

/* Most traces begin inside some calls. Their ends need wait only for the rest of their instant. */
static bool waits_in_vain(const struct tw_recorded_thread *thread, const struct tw_call_event *call)
{
    const struct tw_call_event *queue = thread->waiting.items;
    size_t count = thread->waiting.count;

    if (!count || thread->begins.count || queue[0].ts_ns == call->ts_ns ||
        queue[0].ts_ns != queue[count - 1].ts_ns)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (queue[i].kind == TW_EVENT_CALL_BEGIN)
            return false;
    }
    return true;
}

void tw_pair_call(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                  const struct tw_call_event *call)
{
    if (waits_in_vain(thread, call))
        tw_stop_waiting(recorder, thread, false);
    if (!thread->waiting.count && !tw_call_is_in_doubt(thread, call)) {
        tw_record_call(recorder, thread, call);
        return;
    }
    if (!thread->has_waited)
        thread->has_waited = tw_array_push(&recorder->waiting_threads, call->thread);
    if (!thread->has_waited || !tw_array_push(&thread->waiting, *call)) {
        tw_state_fail_memory(recorder->state);
        return;
    }
    if (++recorder->waiting_count > MOST_WAITING)
        tw_stop_all_waiting(recorder, false);
    else if (thread->waiting.count == MOST_WAITING_ON_THREAD)
        drain(recorder, thread, MOST_WAITING_ON_THREAD / 2, true);
}
