/* What belongs to a process and not to one thread: async spans, counters, instants and flows.
 *
 * Async spans of one name share a track. Each takes the first free lane in it, below the span that
 * it nests in, so a track has as many rows as it had spans open at once. */
#include "analyses/callstack/recorder.h"

enum { LANES_PER_WORD = 64, END_SEARCH_DEPTH = 4096 };

static uint32_t track_for(struct tw_recorder *recorder, tw_process_number process, tw_name name)
{
    uint32_t number = tw_map_get(&recorder->track_numbers, process, name);

    if (number)
        return number;
    number = (uint32_t)recorder->tracks.count;
    if (number < TW_MAX_ATTRS &&
        tw_array_push(&recorder->tracks, (struct tw_track){ .process = process, .name = name }) &&
        tw_map_put(&recorder->track_numbers, process, name, number))
        return number;
    tw_state_fail_memory(recorder->state);
    return 0;
}

/* Takes the first free lane from `from` on. */
static bool take_lane(struct tw_track *track, uint32_t from, uint32_t *lane)
{
    for (size_t word = TW_MAX(from / LANES_PER_WORD, track->first_open_word);
         tw_array_extend(&track->busy_lanes, word + 1); word++) {
        uint64_t *busy = &track->busy_lanes.items[word];
        uint64_t open =
            ~*busy &
            (word == from / LANES_PER_WORD ? UINT64_MAX << from % LANES_PER_WORD : UINT64_MAX);

        if (*busy == UINT64_MAX && word == track->first_open_word)
            track->first_open_word++;
        if (open) {
            *busy |= open & (0 - open);
            *lane = (uint32_t)(word * LANES_PER_WORD) + (uint32_t)__builtin_ctzll(open);
            return true;
        }
    }
    return false;
}

/* Spans and flows share one pool. 0 on failure. */
static uint32_t keep_span(struct tw_recorder *recorder, struct tw_open_span span)
{
    uint32_t number = recorder->first_free_span;

    if (number) {
        recorder->first_free_span = recorder->spans.items[number].outer;
        recorder->spans.items[number] = span;
        return number;
    }
    if (tw_array_push(&recorder->spans, span))
        return (uint32_t)recorder->spans.count - 1;
    tw_state_fail_memory(recorder->state);
    return 0;
}

static void drop_span(struct tw_recorder *recorder, uint32_t number)
{
    recorder->spans.items[number] = (struct tw_open_span){ .outer = recorder->first_free_span };
    recorder->first_free_span = number;
}

static void remember(struct tw_recorder *recorder, struct tw_map *open, uint64_t scope, int64_t id,
                     uint32_t number)
{
    if (!number)
        tw_map_remove(open, scope, (uint64_t)id);
    else if (!tw_map_put(open, scope, (uint64_t)id, number))
        tw_state_fail_memory(recorder->state);
}

/* Returns the innermost open span of the id afterwards. */
static uint32_t begin_span(struct tw_recorder *recorder, const struct tw_event *event,
                           const struct tw_roles *roles, uint32_t outer)
{
    struct tw_open_span span = { .start_ns = event->ts_ns,
                                 .name = tw_name_map_get(&recorder->names, event->async.name),
                                 .outer = outer };
    tw_name track_name =
        event->async.track ? tw_name_map_get(&recorder->names, event->async.track) : span.name;

    if (outer && !(event->variant & TW_ASYNC_NESTS)) {
        tw_recorder_warn(recorder, "repeated_async_begin", event->ts_ns,
                         "async spans that were begun again while open; the first begin counts");
        return outer;
    }
    if (recorder->open_span_count == TW_MAX_OPEN_SPANS) {
        tw_recorder_warn(
            recorder, "too_many_open_spans", event->ts_ns,
            "async spans that began while a million were open were left out of the views");
        return outer;
    }
    span.track =
        outer ? recorder->spans.items[outer].track : track_for(recorder, roles->owner, track_name);
    struct tw_track *track = &recorder->tracks.items[span.track];

    if (!take_lane(track, outer ? recorder->spans.items[outer].lane + 1 : 0, &span.lane)) {
        tw_state_fail_memory(recorder->state);
        return outer;
    }
    span.attr = tw_state_frame(
        recorder->state, tw_recorder_attr(recorder, &track->attr, &track->async, TW_STACKS_ASYNC),
        span.lane);
    tw_state_enter(recorder->state, span.attr, event->ts_ns, TW_STRING(span.name), roles->ordinal);
    recorder->open_span_count++;
    return keep_span(recorder, span);
}

static uint32_t end_innermost(struct tw_recorder *recorder, uint32_t number, int64_t ts_ns,
                              uint32_t bits)
{
    struct tw_open_span span = recorder->spans.items[number];
    struct tw_track *track = &recorder->tracks.items[span.track];

    tw_state_leave(recorder->state, span.attr, ts_ns, bits);
    track->busy_lanes.items[span.lane / LANES_PER_WORD] &=
        ~(UINT64_C(1) << span.lane % LANES_PER_WORD);
    track->first_open_word = TW_MIN(track->first_open_word, span.lane / LANES_PER_WORD);
    recorder->open_span_count--;
    drop_span(recorder, number);
    return span.outer;
}

/* As with calls, an end with a name also ends the spans inside that one. */
static uint32_t end_span(struct tw_recorder *recorder, const struct tw_event *event,
                         uint32_t innermost)
{
    tw_name name = event->variant & TW_ASYNC_NESTS
                       ? tw_name_map_get(&recorder->names, event->async.name)
                       : TW_NO_NAME;
    uint32_t match = innermost;

    for (size_t looked = 1; name && match && recorder->spans.items[match].name != name; looked++)
        match = looked < END_SEARCH_DEPTH ? recorder->spans.items[match].outer : 0;
    if (!match) {
        tw_recorder_warn(recorder, "unmatched_async_end", event->ts_ns,
                         "ends of async spans whose begins are not in the trace were ignored");
        return innermost;
    }
    while (innermost != match) {
        tw_recorder_warn(
            recorder, "missing_async_end", event->ts_ns,
            "async spans with no end of their own were ended with the span around them");
        innermost = end_innermost(recorder, innermost, event->ts_ns, TW_FRAME_UNFINISHED);
    }
    return end_innermost(recorder, match, event->ts_ns, 0);
}

void tw_record_async(struct tw_recorder *recorder, const struct tw_event *event,
                     const struct tw_roles *roles)
{
    uint64_t process = event->variant & TW_ASYNC_GLOBAL ? 0 : roles->owner;
    uint64_t scope = process << 32 | tw_name_map_get(&recorder->names, event->async.scope);
    uint32_t open = tw_map_get(&recorder->open_spans, scope, (uint64_t)event->async.id);

    open = event->kind == TW_EVENT_ASYNC_BEGIN ? begin_span(recorder, event, roles, open)
                                               : end_span(recorder, event, open);
    remember(recorder, &recorder->open_spans, scope, event->async.id, open);
}

void tw_record_counter(struct tw_recorder *recorder, const struct tw_event *event,
                       const struct tw_roles *roles)
{
    uint32_t number =
        track_for(recorder, roles->owner, tw_name_map_get(&recorder->names, event->counter.name));
    struct tw_track *track = &recorder->tracks.items[number];
    bool is_real = event->variant == TW_COUNTER_REAL;
    double value = is_real ? event->counter.real : (double)event->counter.integer;

    track->lowest = track->counter ? TW_MIN(track->lowest, value) : value;
    track->highest = track->counter ? TW_MAX(track->highest, value) : value;
    tw_state_set(recorder->state,
                 tw_recorder_attr(recorder, &track->attr, &track->counter, TW_STACKS_COUNTER),
                 event->ts_ns, is_real ? TW_REAL(value) : TW_INTEGER(event->counter.integer),
                 TW_NO_DETAIL);
}

void tw_record_process_instant(struct tw_recorder *recorder, const struct tw_event *event,
                               const struct tw_roles *roles)
{
    struct tw_str track_name =
        event->variant == TW_INSTANT_GLOBAL ? TW_STR("Global instants") : TW_STR("Instants");
    uint32_t number =
        track_for(recorder, roles->owner,
                  tw_names_intern(tw_state_builder_names(recorder->state), track_name));
    struct tw_track *track = &recorder->tracks.items[number];

    tw_state_enter(recorder->state,
                   tw_recorder_attr(recorder, &track->attr, &track->instants, TW_STACKS_INSTANTS),
                   event->ts_ns, TW_STRING(tw_name_map_get(&recorder->names, event->instant.name)),
                   roles->ordinal);
}

/* Each step of a flow has an arrow from the step before. */
void tw_record_flow(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                    const struct tw_event *event)
{
    uint64_t scope = tw_name_map_get(&recorder->names, event->flow.scope);
    uint32_t open = tw_map_get(&recorder->open_flows, scope, (uint64_t)event->flow.id);
    struct tw_open_span step = { .start_ns = event->ts_ns,
                                 .attr = tw_innermost_row(recorder, thread, event->ts_ns) };

    if (open) {
        const struct tw_open_span *last = &recorder->spans.items[open];

        if (event->variant != TW_FLOW_START)
            tw_arrows_add(&recorder->arrows,
                          (struct tw_arrow){ last->start_ns, event->ts_ns, last->attr, step.attr });
        drop_span(recorder, open);
    } else if (event->variant == TW_FLOW_END) {
        tw_recorder_warn(recorder, "unmatched_flow", event->ts_ns,
                         "ends of flows whose starts are not in the trace have no arrow");
    } else if (recorder->open_flows.count == TW_MAX_OPEN_SPANS) {
        tw_recorder_warn(recorder, "too_many_open_flows", event->ts_ns,
                         "flows that began while a million were open have no arrow");
        return;
    }
    remember(recorder, &recorder->open_flows, scope, event->flow.id,
             event->variant == TW_FLOW_END ? 0 : keep_span(recorder, step));
}

void tw_finish_tracks(struct tw_recorder *recorder)
{
    int64_t first_ns = TW_TIME_MAX;

    for (size_t i = 1; i < recorder->spans.count; i++) {
        if (recorder->spans.items[i].track)
            first_ns = TW_MIN(first_ns, recorder->spans.items[i].start_ns);
    }
    if (recorder->open_span_count)
        tw_notes_warn(recorder->build.notes, "unfinished_async_spans", recorder->open_span_count,
                      TW_TIME(first_ns),
                      "async spans that were still open at the end of the trace, and end there");
    for (size_t i = 1; i < recorder->tracks.count; i++) {
        const struct tw_track *track = &recorder->tracks.items[i];

        if (track->counter) {
            tw_state_describe(recorder->state, track->counter, "lowest", TW_REAL(track->lowest));
            tw_state_describe(recorder->state, track->counter, "highest", TW_REAL(track->highest));
        }
    }
}
