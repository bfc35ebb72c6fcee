/* Pairs the begins and ends of async spans.
 *
 * Spans that name no track share one by their name. Each takes its track's first free lane below
 * the span that it nests in, so a track has as many rows as it had spans open at once.
 *
 * A span is set aside when the one around it ends first. It keeps its lane, since its own end may
 * still come; if none does, it ends where it was set aside. */
#include "analyses/callstack/recorder.h"

enum { LANES_PER_WORD = 64, MOST_ROWS = TW_MAX_ATTRS / 2, MOST_OWN_TRACKS = 100000 };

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

static void free_lane(struct tw_track *track, uint32_t lane)
{
    track->busy_lanes.items[lane / LANES_PER_WORD] &= ~(UINT64_C(1) << lane % LANES_PER_WORD);
    track->first_open_word = TW_MIN(track->first_open_word, lane / LANES_PER_WORD);
}

static void set_innermost(struct tw_recorder *recorder, const struct tw_open_span *span,
                          uint32_t number)
{
    struct tw_map *lists = &recorder->spans.innermost[span->list];

    if (!number)
        tw_map_remove(lists, span->scope, (uint64_t)span->id);
    else if (!tw_map_put(lists, span->scope, (uint64_t)span->id, number))
        tw_state_fail_memory(recorder->state);
}

static uint32_t innermost(const struct tw_recorder *recorder, const struct tw_open_span *like,
                          enum tw_span_list list)
{
    return tw_map_get(&recorder->spans.innermost[list], like->scope, (uint64_t)like->id);
}

static void join_list(struct tw_recorder *recorder, uint32_t number, enum tw_span_list list)
{
    struct tw_open_span *spans = recorder->spans.all.items;
    struct tw_open_span *span = &spans[number];

    span->list = list;
    span->outer = innermost(recorder, span, list);
    span->inner = 0;
    spans[span->outer].inner = number;
    set_innermost(recorder, span, number);
}

static void leave_list(struct tw_recorder *recorder, uint32_t number)
{
    struct tw_open_span *spans = recorder->spans.all.items;
    const struct tw_open_span *span = &spans[number];

    spans[span->outer].inner = span->inner;
    if (span->inner)
        spans[span->inner].outer = span->outer;
    else
        set_innermost(recorder, span, span->outer);
}

static void close_span(struct tw_recorder *recorder, uint32_t number, int64_t ts_ns, uint32_t bits)
{
    struct tw_open_span *span = &recorder->spans.all.items[number];
    struct tw_track *track = &recorder->tracks.items[span->track];

    if (span->attr) {
        tw_state_leave(recorder->state, span->attr, ts_ns, bits);
        free_lane(track, span->lane);
    }
    leave_list(recorder, number);
    span->list = TW_SPANS_OPEN; /* So that forget_strays() passes over its number. */
    tw_ages_remove(&recorder->spans.ages, number);
}

/* Stops waiting for a span's end, or a stray end's begin. One that is open ends at `ts_ns`. */
static void give_up(struct tw_recorder *recorder, uint32_t number, int64_t ts_ns)
{
    const struct tw_open_span *span = &recorder->spans.all.items[number];
    bool is_whole = span->list == TW_SPANS_ASIDE && span->has_early_end;

    if (span->list == TW_SPANS_STRAY)
        tw_recorder_warn(recorder, TW_WARN_UNMATCHED_ASYNC_END, span->start_ns);
    else if (span->list == TW_SPANS_ASIDE && !is_whole)
        tw_recorder_warn(recorder, TW_WARN_MISSING_ASYNC_END, span->end_ns);
    close_span(recorder, number, span->list == TW_SPANS_ASIDE ? span->end_ns : ts_ns,
               is_whole ? tw_end_detail(span->end_ordinal) : TW_FRAME_UNFINISHED);
}

/* Leaves room for one more, so that numbers found afterwards stay valid. */
static void make_room(struct tw_recorder *recorder, int64_t ts_ns)
{
    if (recorder->spans.ages.count < TW_MAX_OPEN_SPANS)
        return;
    uint32_t oldest = tw_ages_oldest(&recorder->spans.ages);

    if (recorder->spans.all.items[oldest].list == TW_SPANS_OPEN)
        tw_recorder_warn(recorder, TW_WARN_TOO_MANY_OPEN_SPANS, ts_ns);
    give_up(recorder, oldest, ts_ns);
}

static void keep(struct tw_recorder *recorder, const struct tw_open_span *span,
                 enum tw_span_list list)
{
    uint32_t number = tw_ages_add(&recorder->spans.ages);

    if (!number || !tw_array_extend(&recorder->spans.all, (size_t)number + 1)) {
        if (number)
            tw_ages_remove(&recorder->spans.ages, number);
        tw_state_fail_memory(recorder->state);
        return;
    }
    recorder->spans.all.items[number] = *span;
    join_list(recorder, number, list);
}

static bool is_due(const struct tw_open_span *span, int64_t ts_ns)
{
    return span->is_paired && span->due_ns == ts_ns;
}

/* The innermost span of a list that `like` fits by name; before that, one that is due just then. */
static uint32_t find(const struct tw_recorder *recorder, const struct tw_open_span *like,
                     enum tw_span_list list)
{
    const struct tw_open_span *spans = recorder->spans.all.items;
    uint32_t number = innermost(recorder, like, list);
    uint32_t found = 0;

    for (size_t looked = 0; number && looked < TW_END_SEARCH_DEPTH; looked++) {
        const struct tw_open_span *span = &spans[number];

        if (!like->name || span->name == like->name) {
            if (is_due(span, like->start_ns))
                return number;
            found = found ? found : number;
            if (!span->is_paired)
                break;
        }
        number = span->outer;
    }
    return found;
}

/* Past so many tracks, the spans of a process that would have new ones share one. */
static struct tw_track_key key_with_room(struct tw_recorder *recorder, struct tw_track_key key,
                                         int64_t ts_ns)
{
    if (recorder->tracks.count <= MOST_OWN_TRACKS || tw_track_known(recorder, key))
        return key;
    tw_recorder_warn(recorder, TW_WARN_SHARED_ASYNC_TRACK, ts_ns);
    key.name =
        tw_names_intern(tw_state_builder_names(recorder->state), TW_STR("Other async spans"));
    key.id = 0;
    return key;
}

/* Gives the span a lane, unless that would take the rows that calls need. */
static void place(struct tw_recorder *recorder, struct tw_open_span *span, uint32_t outer,
                  struct tw_track_key key)
{
    const struct tw_open_span *around = outer ? &recorder->spans.all.items[outer] : NULL;
    bool is_full = recorder->spans.rows >= MOST_ROWS;

    if (around && around->attr) {
        span->track = around->track;
    } else {
        key = key_with_room(recorder, key, span->start_ns);
        span->track = is_full ? tw_track_known(recorder, key) : tw_track_for(recorder, key);
    }
    if (!span->track)
        return;
    struct tw_track *track = &recorder->tracks.items[span->track];

    if (!take_lane(track, around && around->attr ? around->lane + 1 : 0, &span->lane)) {
        tw_state_fail_memory(recorder->state);
        return;
    }
    if (span->lane >= track->lane_count) {
        if (is_full) {
            free_lane(track, span->lane);
            return;
        }
        recorder->spans.rows += track->lane_count++ ? 1 : 3; /* A track has two attributes more. */
    }
    span->attr = tw_state_frame(
        recorder->state, tw_recorder_attr(recorder, &track->attr, &track->async, TW_STACKS_ASYNC),
        span->lane);
}

static void begin_span(struct tw_recorder *recorder, const struct tw_event *event,
                       const struct tw_actors *actors, struct tw_open_span span)
{
    make_room(recorder, event->ts_ns);
    uint32_t outer = innermost(recorder, &span, TW_SPANS_OPEN);
    uint32_t stray = find(recorder, &span, TW_SPANS_STRAY);
    tw_name name = tw_name_map_get(&recorder->names, event->async.name);

    if (outer && !(event->variant & TW_ASYNC_NESTS)) {
        tw_recorder_warn(recorder, TW_WARN_REPEATED_ASYNC_BEGIN, event->ts_ns);
        return;
    }
    if (event->variant & TW_ASYNC_PAIRED) {
        span.is_paired = true;
        span.due_ns = tw_add_saturating(event->ts_ns, event->async.duration_ns);
    } else if (stray) {
        span.has_early_end = true;
        span.end_ns = event->ts_ns;
        span.end_ordinal = recorder->spans.all.items[stray].end_ordinal;
        close_span(recorder, stray, event->ts_ns, 0);
    }
    tw_name track =
        event->async.track ? tw_name_map_get(&recorder->names, event->async.track) : name;

    place(recorder, &span, outer,
          (struct tw_track_key){ actors->owner, track, tw_event_track_id(event),
                                 TW_TRACK_OF_EVENTS });
    if (span.attr)
        tw_state_enter(recorder->state, span.attr, event->ts_ns, TW_STRING(name), actors->ordinal);
    else
        tw_recorder_warn(recorder, TW_WARN_TOO_MANY_ASYNC_ROWS, event->ts_ns);
    keep(recorder, &span, span.has_early_end ? TW_SPANS_ASIDE : TW_SPANS_OPEN);
}

/* An end that fits nothing is kept for the rest of its instant, in which its begin may come. */
static void keep_stray(struct tw_recorder *recorder, const struct tw_event *event,
                       const struct tw_open_span *end)
{
    struct tw_open_spans *spans = &recorder->spans;

    if (!end->name && event->variant & TW_ASYNC_NESTS) {
        tw_recorder_warn(recorder, TW_WARN_UNMATCHED_ASYNC_END, event->ts_ns);
        return;
    }
    make_room(recorder, event->ts_ns);
    keep(recorder, end, TW_SPANS_STRAY);
    if (!tw_array_push(&spans->strays, innermost(recorder, end, TW_SPANS_STRAY)))
        tw_state_fail_memory(recorder->state);
    spans->strays_ns = event->ts_ns;
}

static void forget_strays(struct tw_recorder *recorder)
{
    struct tw_open_spans *spans = &recorder->spans;

    for (size_t i = 0; i < spans->strays.count; i++) {
        uint32_t number = spans->strays.items[i];

        if (number && spans->all.items[number].list == TW_SPANS_STRAY)
            give_up(recorder, number, spans->strays_ns);
    }
    spans->strays.count = 0;
}

/* The span that was set aside and has a better claim to an end than the `open` one, if any. */
static uint32_t find_aside(const struct tw_recorder *recorder, const struct tw_open_span *end,
                           uint32_t open)
{
    const struct tw_open_span *spans = recorder->spans.all.items;
    uint32_t aside = innermost(recorder, end, TW_SPANS_ASIDE);

    if (!aside || !open)
        return aside ? find(recorder, end, TW_SPANS_ASIDE) : 0;
    if (spans[open].is_paired) {
        aside = is_due(&spans[open], end->start_ns) ? 0 : find(recorder, end, TW_SPANS_ASIDE);
        return aside && is_due(&spans[aside], end->start_ns) ? aside : 0;
    }
    /* The named ends of one instant may come in any order. */
    if (!end->name || spans[aside].end_ns != end->start_ns)
        return 0;
    aside = find(recorder, end, TW_SPANS_ASIDE);
    return aside && !spans[aside].has_early_end && spans[aside].end_ns == end->start_ns &&
                   spans[aside].start_ns >= spans[open].start_ns
               ? aside
               : 0;
}

static void end_span(struct tw_recorder *recorder, const struct tw_event *event,
                     const struct tw_open_span *end)
{
    struct tw_open_span *spans = recorder->spans.all.items;
    uint32_t open = find(recorder, end, TW_SPANS_OPEN);
    uint32_t aside = find_aside(recorder, end, open);
    uint32_t bits = tw_end_detail(end->end_ordinal);

    if (aside) {
        if (spans[aside].start_ns < spans[aside].end_ns && spans[aside].end_ns < event->ts_ns)
            bits |= TW_FRAME_OVERLAPS;
        close_span(recorder, aside, event->ts_ns, bits);
        return;
    }
    if (!open) {
        keep_stray(recorder, event, end);
        return;
    }
    for (uint32_t inner; (inner = spans[open].inner);) {
        leave_list(recorder, inner);
        spans[inner].end_ns = event->ts_ns;
        join_list(recorder, inner, TW_SPANS_ASIDE);
    }
    close_span(recorder, open, event->ts_ns, bits);
}

void tw_record_async(struct tw_recorder *recorder, const struct tw_event *event,
                     const struct tw_actors *actors)
{
    uint64_t process = event->variant & TW_ASYNC_GLOBAL ? 0 : actors->owner;
    struct tw_open_span span = {
        .start_ns = event->ts_ns,
        .scope = process << 32 | tw_name_map_get(&recorder->names, event->async.scope),
        .id = event->async.id,
        .end_ordinal = actors->ordinal,
    };

    if (event->variant & TW_ASYNC_NESTS)
        span.name = tw_name_map_get(&recorder->names, event->async.name);
    if (event->ts_ns != recorder->spans.strays_ns)
        forget_strays(recorder);
    if (event->kind == TW_EVENT_ASYNC_BEGIN)
        begin_span(recorder, event, actors, span);
    else
        end_span(recorder, event, &span);
}

void tw_finish_async(struct tw_recorder *recorder, int64_t end_ns)
{
    for (uint32_t oldest; (oldest = tw_ages_oldest(&recorder->spans.ages));) {
        const struct tw_open_span *span = &recorder->spans.all.items[oldest];

        if (span->list == TW_SPANS_OPEN)
            tw_recorder_warn(recorder, TW_WARN_UNFINISHED_ASYNC_SPANS, span->start_ns);
        give_up(recorder, oldest, end_ns);
    }
}
