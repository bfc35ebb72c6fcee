#include "analyses/callstack/tables/call_tree.h"

#include "analyses/callstack/tables/stacks.h"

enum {
    MOST_LOCATED = 256,
    LONG_RUN = 256, /* Reading or passing so many calls costs as much as a seek. */
};

/* The row below the one that is being scanned, read in step with it. */
struct callees {
    const struct tw_sql_track *track;
    int64_t until_ns; /* The end of the last call that was asked about. */
    size_t run;       /* How many have been asked about in order. It is open from LONG_RUN on. */
    struct tw_intervals below;
    struct tw_interval next;
};

struct cursor {
    /* The calls in a located range. With `count` above MOST_LOCATED, the row is read instead. */
    struct tw_interval located[MOST_LOCATED];
    size_t count, at;
    struct callees callees;
};

static struct tw_map track_places; /* By trace and row: the place of its track, plus one. */
static struct tw_call_finder script_finder;

bool tw_sql_index_calls(struct tw_sql_trace *trace, const tw_sql_tracks *tracks, size_t first,
                        struct tw_error *err)
{
    for (size_t i = first; i < tracks->count; i++) {
        if (!tw_map_put(&track_places, trace->number, tracks->items[i].attr, (uint32_t)i + 1))
            return tw_fail_memory(err);
    }
    return tw_sql_call_finder(trace, err);
}

static struct tw_call_finder *finder_of(struct tw_sql_row *row)
{
    if (!row->track->system)
        return tw_sql_call_finder(row->track->trace, &row->err);
    if (script_finder.state != row->track->state) {
        tw_call_finder_free(&script_finder);
        script_finder = (struct tw_call_finder){ row->track->state };
    }
    return &script_finder;
}

/* Labels and async spans are not. */
static bool is_in_call_graph(const struct tw_sql_track *track)
{
    const struct tw_stack *stack = track->source;

    return track->system || tw_state_parent(track->state, track->attr) == stack->calls;
}

static struct tw_found_call call_of(const struct tw_sql_row *row)
{
    return (struct tw_found_call){ row->track->attr, .frame = row->interval };
}

static struct tw_cell id_cell(struct tw_sql_row *row, tw_call_id id)
{
    return tw_call_finder_check(finder_of(row), &row->err) && id ? tw_cell_integer(id)
                                                                 : TW_NULL_CELL;
}

struct tw_cell tw_sql_get_call_id(struct tw_sql_row *row)
{
    return id_cell(row, tw_call_id_of(finder_of(row), row->track->attr, &row->interval));
}

struct tw_cell tw_sql_get_parent_id(struct tw_sql_row *row)
{
    struct tw_found_call call = call_of(row);

    return is_in_call_graph(row->track) ? id_cell(row, tw_caller_of(finder_of(row), &call).id)
                                        : TW_NULL_CELL;
}

static void pass_callee(struct callees *callees, struct tw_error *err)
{
    if (tw_intervals_next(&callees->below, &callees->next, err) != TW_STEP_ITEM)
        callees->next.start_ns = callees->next.end_ns = INT64_MAX;
}

/* Moves on to the row's first callee. False unless the scan has kept to one row for long. */
static bool keep_in_step(struct callees *callees, struct tw_sql_row *row)
{
    const struct tw_sql_track *track = row->track;

    callees->run =
        track == callees->track && row->start_ns >= callees->until_ns ? callees->run + 1 : 0;
    callees->track = track;
    callees->until_ns = row->end_ns;
    if (callees->run == LONG_RUN) {
        /* Below the deepest row, it reads the root, which has no intervals. */
        tw_intervals_seek(&callees->below, track->state,
                          tw_state_next_sibling(track->state, track->attr), row->start_ns);
        tw_intervals_skip_nulls(&callees->below);
        pass_callee(callees, &row->err);
    }
    for (size_t passed = 0; callees->run >= LONG_RUN && callees->next.start_ns < row->start_ns;
         passed++) {
        pass_callee(callees, &row->err);
        callees->run = passed < LONG_RUN ? callees->run : 0;
    }
    return callees->run >= LONG_RUN;
}

static int64_t self_ns_of(struct tw_sql_row *row, struct tw_call_finder *finder)
{
    struct callees *callees = &((struct cursor *)row->cursor)->callees;
    struct tw_found_call call = call_of(row);
    int64_t self_ns = row->end_ns - row->start_ns;

    if (row->track->system || !keep_in_step(callees, row) || tw_call_may_overlap(finder, &call))
        return tw_call_self_ns(finder, &call);
    for (; callees->next.start_ns < row->end_ns; pass_callee(callees, &row->err))
        self_ns -= callees->next.end_ns - callees->next.start_ns;
    return self_ns;
}

struct tw_cell tw_sql_get_self_dur(struct tw_sql_row *row)
{
    if (!is_in_call_graph(row->track))
        return TW_NULL_CELL;
    struct tw_call_finder *finder = finder_of(row);
    int64_t self_ns = self_ns_of(row, finder);
    const struct tw_sql_trace *trace = row->track->trace;

    if (!tw_call_finder_check(finder, &row->err))
        return TW_NULL_CELL;
    return tw_cell_integer(tw_sql_time(trace, row->start_ns + self_ns) -
                           tw_sql_time(trace, row->start_ns));
}

/* The place of the call's own track, with all its times as `starts`. */
static struct tw_sql_place place_of(tw_call_id id, struct tw_error *err)
{
    struct tw_found_call call = tw_sql_call_with_id(id, err);
    uint32_t track = tw_map_get(&track_places, tw_call_id_trace(id), call.row);

    return track ? (struct tw_sql_place){ track - 1, 1, { call.frame.start_ns, call.frame.end_ns } }
                 : (struct tw_sql_place){ 0 };
}

bool tw_sql_locate_call(const tw_sql_tracks *tracks, int64_t id, struct tw_sql_place *place,
                        struct tw_error *err)
{
    (void)tracks;
    *place = place_of(id, err);
    place->starts.end_ns = place->starts.start_ns;
    return !err->code;
}

bool tw_sql_locate_callees(const tw_sql_tracks *tracks, int64_t id, struct tw_sql_place *place,
                           struct tw_error *err)
{
    struct tw_sql_place own = place_of(id, err);

    if (!own.track_count || !is_in_call_graph(&tracks->items[own.first_track]))
        return !err->code;
    const struct tw_sql_track *track = &tracks->items[own.first_track];
    const struct tw_stack *stack = track->source;
    uint32_t depth = (uint32_t)track->number;

    if (tw_state_fact(track->state, stack->calls, TW_FACT_OVERLAPS_FROM).type)
        *place = (struct tw_sql_place){ own.first_track - depth, stack->depth, own.starts };
    else
        *place = (struct tw_sql_place){ own.first_track + 1, depth + 1 < stack->depth, own.starts };
    return true;
}

static void keep_located(void *context, const struct tw_found_call *call)
{
    struct cursor *cursor = context;

    if (cursor->count < MOST_LOCATED)
        cursor->located[cursor->count] = call->frame;
    cursor->count++;
}

static bool seek(struct tw_sql_row *row, const struct tw_sql_window *window)
{
    struct cursor *cursor = row->cursor;

    cursor->count = SIZE_MAX;
    if (window->located_by) {
        cursor->count = cursor->at = 0;
        tw_calls_visit(finder_of(row), row->track->attr, window->starts, keep_located, cursor);
    }
    return cursor->count > MOST_LOCATED ? tw_sql_interval_reader.seek(row, window)
                                        : tw_call_finder_check(finder_of(row), &row->err);
}

static enum tw_step next(struct tw_sql_row *row)
{
    struct cursor *cursor = row->cursor;

    if (cursor->count > MOST_LOCATED)
        return tw_sql_interval_reader.next(row);
    if (cursor->at == cursor->count)
        return TW_STEP_END;
    row->interval = cursor->located[cursor->at++];
    row->start_ns = row->interval.start_ns;
    row->end_ns = row->interval.end_ns;
    return TW_STEP_ITEM;
}

const struct tw_sql_reader tw_sql_call_reader = { seek,
                                                  next,
                                                  .seek_rows = 50,
                                                  .cursor_bytes = sizeof(struct cursor),
                                                  .skips_short = true,
                                                  .gives_intervals = true };
