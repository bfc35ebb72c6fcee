#include "analyses/callstack/tables/stacks.h"

#include "analyses/callstack/analysis.h"
#include "analyses/common/tables/blocks.h"
#include "analyses/common/tables/fields.h"

bool tw_sql_list_stacks(struct tw_sql_trace *trace, tw_sql_tracks *tracks,
                        bool (*add)(tw_sql_tracks *tracks, struct tw_sql_track track,
                                    const struct tw_stack *stack, struct tw_error *err),
                        struct tw_error *err)
{
    const struct tw_stacks *stacks = tw_sql_result(trace, &tw_callstack_analysis, err);
    bool ok = stacks && tw_sql_processes(trace, err);

    for (size_t i = 0; ok && i < stacks->stacks.count; i++) {
        const struct tw_stack *stack = &stacks->stacks.items[i];
        struct tw_sql_track track = {
            .source = stack,
            .state = stacks->state,
            .thread = tw_thread_of_stack(stacks, stack),
            .process =
                (uint32_t)tw_state_fact(stacks->state, stack->process, TW_FACT_PROCESS).integer,
        };

        ok = add(tracks, track, stack, err);
    }
    return ok;
}

bool tw_sql_add_frames(tw_sql_tracks *tracks, struct tw_sql_track track, tw_attr frames,
                       struct tw_error *err)
{
    for (track.attr = frames ? tw_state_first_child(track.state, frames) : 0; track.attr;
         track.attr = tw_state_next_sibling(track.state, track.attr), track.number++) {
        if (!tw_sql_add_track(tracks, track, err))
            return false;
    }
    return true;
}

static struct tw_call_finder finders[TW_CALL_ID_TRACES];

struct tw_call_finder *tw_sql_call_finder(struct tw_sql_trace *trace, struct tw_error *err)
{
    struct tw_call_finder *finder = &finders[trace->number];

    if (!finder->state) {
        const struct tw_recorded_stacks *recorded =
            tw_sql_result(trace, &tw_callstack_analysis, err);

        if (!recorded)
            return NULL;
        *finder = tw_call_finder_of(recorded, trace->number);
    }
    return finder;
}

struct tw_found_call tw_sql_call_with_id(tw_call_id id, struct tw_error *err)
{
    struct tw_call_finder *finder = &finders[tw_call_id_trace(id)];
    struct tw_found_call call = { 0 };

    if (finder->state)
        call = tw_call_with_id(finder, id);
    return tw_call_finder_check(finder, err) ? call : (struct tw_found_call){ 0 };
}

struct tw_cell tw_sql_get_symbol(struct tw_sql_row *row)
{
    const struct tw_symbols *symbols =
        tw_sql_symbols(row->track->trace, tw_state_names(row->track->state), &row->err);

    if (!symbols || row->interval.value.type != TW_VALUE_STRING)
        return tw_sql_get_value(row);
    return tw_cell_text(tw_symbols_text(symbols, row->interval.value.string));
}

struct tw_cell tw_sql_get_track_name(struct tw_sql_row *row)
{
    const struct tw_stack *stack = row->track->source;

    return row->track->thread ? TW_NULL_CELL
                              : tw_cell_text(tw_state_name(row->track->state, stack->thread));
}

struct tw_cell tw_sql_get_unfinished(struct tw_sql_row *row)
{
    return tw_cell_integer((row->interval.detail.second & TW_FRAME_UNFINISHED) != 0);
}

/* NULL if there is none, or on failure. It lasts until the next is found. */
static const struct tw_event *find_event(struct tw_sql_row *row, int64_t ts_ns, uint32_t ordinal)
{
    const struct tw_event *event = NULL;

    return tw_sql_aim_cursor(row->track->trace, &row->events, ts_ns, &row->err) &&
                   tw_events_find(&row->events, ts_ns, ordinal, &event, &row->err)
               ? event
               : NULL;
}

const struct tw_event *tw_sql_opening_event(struct tw_sql_row *row)
{
    return find_event(row, row->interval.start_ns, row->interval.detail.first);
}

/* An end's argument replaces the begin's. These are no arguments, but tell of the record itself. */
static bool is_argument(struct tw_str name)
{
    static const char *const own[] = { "ph",  "cat",  "id", "id2",  "scope",     "tts",
                                       "buf", "type", "ip", "addr", "call_site", "depth" };

    for (size_t i = 0; i < TW_ARRAY_LEN(own); i++) {
        if (tw_str_equal(name, tw_str_of(own[i])))
            return false;
    }
    return true;
}

static bool is_new_argument(void *taken, struct tw_str name)
{
    return is_argument(name) && tw_sql_is_new_field(taken, name);
}

struct tw_cell tw_sql_get_frame_fields(struct tw_sql_row *row)
{
    const struct tw_interval *frame = &row->interval;
    const struct tw_event *event = tw_sql_opening_event(row);
    struct tw_names taken = { 0 };

    if (!event || !tw_has_end_event(frame, event))
        return event ? tw_sql_fields(row, event) : TW_NULL_CELL;
    tw_json_begin_object(&row->text, NULL);
    if ((event = find_event(row, frame->end_ns, tw_end_ordinal(frame))))
        tw_sql_add_fields(row, tw_fields_of(&row->events.batch, event), is_new_argument, &taken);
    if ((event = tw_sql_opening_event(row)))
        tw_sql_add_fields(row, tw_fields_of(&row->events.batch, event), tw_sql_is_new_field,
                          &taken);
    tw_json_end_object(&row->text);
    row->text.out.failed |= !tw_names_check(&taken, &row->err);
    tw_names_free(&taken);
    return tw_sql_written(row);
}
