#include "analyses/callstack/analysis.h"
#include "analyses/callstack/tables/call_tree.h"
#include "analyses/callstack/tables/frame_fields.h"
#include "analyses/callstack/tables/stacks.h"
#include "analyses/common/tables/wire.h"

static bool add(tw_sql_tracks *tracks, struct tw_sql_track track, const struct tw_stack *stack,
                struct tw_error *err)
{
    struct tw_sql_track async = track;

    async.thread = 0;
    return tw_sql_add_frames(tracks, track, stack->calls, err) &&
           tw_sql_add_frames(tracks, track, stack->labels, err) &&
           tw_sql_add_frames(tracks, async, stack->async, err);
}

static bool add_scripted(tw_sql_tracks *tracks, struct tw_sql_track track, struct tw_error *err)
{
    return !tw_state_fact(track.state, track.attr, TW_FACT_STACK).type ||
           tw_sql_add_frames(tracks, track, track.attr, err);
}

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    size_t first = tracks->count;

    return tw_sql_list_stacks(trace, tracks, add, err) &&
           tw_sql_index_calls(trace, tracks, first, err) &&
           tw_sql_list_attributes(trace, TW_STR(TW_SQL_SCRIPT_PREFIX), tracks, add_scripted, err);
}

/* A script's stack is named after its thread, and the attribute above it after the process. */
static struct tw_cell scripted_id(const struct tw_sql_track *track, bool of_process)
{
    tw_attr stack = tw_state_parent(track->state, track->attr);
    tw_attr named = of_process ? tw_state_parent(track->state, stack) : stack;
    struct tw_str name = tw_state_name(track->state, named);
    int64_t number;

    if (!named)
        return TW_NULL_CELL;
    return tw_str_to_int(name, &number) ? tw_cell_integer(number) : tw_cell_text(name);
}

static struct tw_cell get_tid(struct tw_sql_row *row)
{
    return row->track->system ? scripted_id(row->track, false) : tw_sql_get_tid(row);
}

static struct tw_cell get_pid(struct tw_sql_row *row)
{
    return row->track->system ? scripted_id(row->track, true) : tw_sql_get_pid(row);
}

static struct tw_cell get_name(struct tw_sql_row *row)
{
    return row->track->system ? tw_sql_get_value(row) : tw_sql_get_symbol(row);
}

static struct tw_cell get_label(struct tw_sql_row *row)
{
    const struct tw_sql_track *track = row->track;
    const struct tw_stack *stack = track->source;

    return tw_cell_integer(!track->system &&
                           tw_state_parent(track->state, track->attr) == stack->labels);
}

static struct tw_cell get_overlaps(struct tw_sql_row *row)
{
    return tw_cell_integer((row->interval.detail.second & TW_FRAME_OVERLAPS) != 0);
}

static struct tw_cell get_analysis(struct tw_sql_row *row)
{
    return tw_cell_text(
        tw_str_of(row->track->system ? row->track->system : tw_callstack_analysis.id));
}

static const struct tw_sql_column columns[] = {
    TW_SQL_TID_BY(TW_SQL_KEY, get_tid),
    { "depth", TW_SQL_INTEGER, TW_SQL_GROUP, tw_sql_get_number, "From 0, the outermost." },
    { "name", TW_SQL_TEXT, TW_SQL_LABEL, get_name,
      "As the flame chart shows it: with addresses looked up and names demangled.",
      .is_lasting = true, .is_of_value = true },
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    TW_SQL_UNFINISHED_BY(tw_sql_get_unfinished),
    TW_SQL_FRAME_FIELDS,
    TW_SQL_PID_BY(TW_SQL_KEY, get_pid),
    TW_SQL_UTID,
    TW_SQL_UPID,
    { "analysis", TW_SQL_TEXT, TW_SQL_GROUP, get_analysis,
      "`callstack` for the trace's own calls, or `script:NAME` for a script's." },
    { "label", TW_SQL_INTEGER, TW_SQL_GROUP, get_label,
      "1 for a slice that names or sums up other calls, such as clang's `Total Frontend`. Labels "
      "have depths of their own. Leave them out of sums with `where not label`." },
    { "overlaps", TW_SQL_INTEGER, TW_SQL_PLAIN, get_overlaps,
      "1 if the call outlasts one that was open when it began, and so is not its callee." },
    { "id", TW_SQL_INTEGER, TW_SQL_LOCATED, tw_sql_get_call_id,
      "Unique in the experiment, and the same each time it is opened. Null for a script's frame.",
      .is_hidden = true, .locate = tw_sql_locate_call },
    { "parent_id", TW_SQL_INTEGER, TW_SQL_LOCATED, tw_sql_get_parent_id,
      "The `id` of its caller in the call graph: the last to begin of the calls that hold it "
      "whole. "
      "Null for an outermost call, a label or an async span.",
      .is_hidden = true, .locate = tw_sql_locate_callees },
    { "self_dur", TW_SQL_INTEGER, TW_SQL_PLAIN, tw_sql_get_self_dur,
      "The part of `dur` that none of its callees cover. Null for a label or an async span, which "
      "are not in the call graph.",
      .unit = "ns", .is_hidden = true },
    { "category", TW_SQL_TEXT, TW_SQL_PLAIN, tw_sql_get_category, "The `cat` of its opening event.",
      .is_hidden = true, .reads_events = true },
    { NULL },
};

const struct tw_sql_table tw_sql_calls_table = {
    "calls", "One row for each call, async span with a null thread, or frame of a script's stack.",
    columns, list, &tw_sql_call_reader
};
