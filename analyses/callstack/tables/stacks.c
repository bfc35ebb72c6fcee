#include "analyses/callstack/tables/stacks.h"

#include "analyses/callstack/analysis.h"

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
