#include "analyses/gpu/tables/ranks.h"

struct cursor {
    uint32_t next;
    struct tw_activity_reader reader;
};

static const struct tw_gpu *gpu_of(const struct tw_sql_row *row)
{
    return row->track->source;
}

static const struct tw_activity *activity_of(const struct tw_sql_row *row)
{
    return row->item;
}

static bool seek(struct tw_sql_row *row, const struct tw_sql_window *window)
{
    ((struct cursor *)row->cursor)->next = tw_activities_first(
        &gpu_of(row)->activities, window->starts.start_ns, window->least_end_ns);
    return true;
}

static enum tw_step next(struct tw_sql_row *row)
{
    const struct tw_activities *activities = &gpu_of(row)->activities;
    struct cursor *cursor = row->cursor;

    if (cursor->next == activities->count)
        return TW_STEP_END;
    row->item = tw_activity_read(&cursor->reader, activities, cursor->next++, &row->err);
    if (!row->item)
        return TW_STEP_FAILED;
    row->start_ns = activity_of(row)->start_ns;
    row->end_ns = activity_of(row)->end_ns;
    return TW_STEP_ITEM;
}

static struct tw_cell get_device(struct tw_sql_row *row)
{
    return tw_cell_integer(gpu_of(row)->streams.items[activity_of(row)->stream].device);
}

static struct tw_cell get_stream(struct tw_sql_row *row)
{
    const int64_t stream = gpu_of(row)->streams.items[activity_of(row)->stream].stream;

    return stream < 0 ? TW_NULL_CELL : tw_cell_integer(stream);
}

static struct tw_cell get_kind(struct tw_sql_row *row)
{
    static const char *const kinds[TW_ACTIVITY_KINDS] = { "kernel", "memcpy", "memset" };

    return tw_cell_text(tw_str_of(kinds[activity_of(row)->kind]));
}

static struct tw_cell get_name(struct tw_sql_row *row)
{
    return tw_sql_name(gpu_of(row)->names, activity_of(row)->name);
}

static struct tw_cell get_correlation(struct tw_sql_row *row)
{
    const int64_t correlation = activity_of(row)->correlation;

    return correlation == TW_NO_ID ? TW_NULL_CELL : tw_cell_integer(correlation);
}

static struct tw_cell get_launch_ts(struct tw_sql_row *row)
{
    return activity_of(row)->launcher
               ? tw_cell_integer(tw_sql_time(row->track->trace, activity_of(row)->launch_ns))
               : TW_NULL_CELL;
}

static struct tw_cell get_launch_tid(struct tw_sql_row *row)
{
    return tw_sql_tid(row, activity_of(row)->launcher);
}

static struct tw_cell get_operator(struct tw_sql_row *row)
{
    return tw_sql_name(gpu_of(row)->names, activity_of(row)->operator_name);
}

static struct tw_cell get_started_by(struct tw_sql_row *row)
{
    static const char *const triggers[TW_TRIGGERS] = { NULL, "launch", "stream", "event",
                                                       "inferred_event" };
    const char *trigger = triggers[activity_of(row)->trigger];

    return trigger ? tw_cell_text(tw_str_of(trigger)) : TW_NULL_CELL;
}

static struct tw_cell get_delay(struct tw_sql_row *row)
{
    const struct tw_activity *activity = activity_of(row);

    return activity->trigger ? tw_cell_integer(tw_sql_time(row->track->trace, activity->start_ns) -
                                               tw_sql_time(row->track->trace, activity->trigger_ns))
                             : TW_NULL_CELL;
}

static const struct tw_sql_column columns[] = {
    { "device", TW_SQL_INTEGER, TW_SQL_PLAIN, get_device, "The GPU's number." },
    { "stream", TW_SQL_INTEGER, TW_SQL_PLAIN, get_stream, "The stream's id." },
    { "kind", TW_SQL_TEXT, TW_SQL_PLAIN, get_kind, "`kernel`, `memcpy` or `memset`." },
    { "name", TW_SQL_TEXT, TW_SQL_LABEL, get_name, "Its name." },
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    { "correlation", TW_SQL_INTEGER, TW_SQL_LABEL, get_correlation,
      "The id that it shares with its launch. Other traces use the same ids." },
    { "launch_ts", TW_SQL_INTEGER, TW_SQL_PLAIN, get_launch_ts,
      "When its launch began. Null if that is not in the trace.", .unit = "ns" },
    { "launch_tid", TW_SQL_ID, TW_SQL_PLAIN, get_launch_tid, "The thread that launched it." },
    { "operator", TW_SQL_TEXT, TW_SQL_LABEL, get_operator,
      "The innermost operator around the launch." },
    { "started_by", TW_SQL_TEXT, TW_SQL_PLAIN, get_started_by,
      "The last thing that it waited for: its `launch`, its predecessor on the `stream`, or work "
      "on another stream through an `event` or an `inferred_event`." },
    { "delay", TW_SQL_INTEGER, TW_SQL_PLAIN, get_delay, "From that to its start.", .unit = "ns" },
    TW_SQL_RANK,
    { NULL },
};

const struct tw_sql_table tw_sql_gpu_activities_table = {
    "gpu_activities", "One row for each kernel, copy or fill on a GPU.", columns, tw_sql_list_rank,
    &(const struct tw_sql_reader){ seek, next, 16, sizeof(struct cursor) }
};
