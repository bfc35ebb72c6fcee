#include "analyses/common/tables/blocks.h"
#include "analyses/common/tables/columns.h"
#include "analyses/common/tables/field_objects.h"
#include "analyses/events/type_counts.h"

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    return tw_sql_add_track(tracks, (struct tw_sql_track){ .trace = trace }, err);
}

static bool seek(struct tw_sql_row *row, const struct tw_sql_window *window)
{
    int64_t from_ns = window->starts.start_ns;

    return tw_sql_aim_cursor(row->track->trace, &row->events, from_ns, &row->err) &&
           tw_events_seek_time(&row->events, from_ns, &row->err);
}

static enum tw_step next(struct tw_sql_row *row)
{
    const struct tw_event *event;
    enum tw_step step;

    do
        step = tw_sql_next_event(&row->events, &event, &row->err);
    while (step == TW_STEP_ITEM && event->flags & TW_EVENT_DERIVED);
    if (step == TW_STEP_ITEM) {
        row->item = event;
        row->start_ns = row->end_ns = event->ts_ns;
    }
    return step;
}

static const struct tw_event *event_of(const struct tw_sql_row *row)
{
    return row->item;
}

static struct tw_cell id_cell(const struct tw_sql_row *row, int64_t id, unsigned text_flag)
{
    if (event_of(row)->flags & text_flag)
        return tw_sql_name(&row->events.batch.names, (tw_name)id);
    return id == TW_NO_ID ? TW_NULL_CELL : tw_cell_integer(id);
}

static struct tw_cell get_name(struct tw_sql_row *row)
{
    return tw_sql_block_text(row, tw_batch_text(&row->events.batch, event_of(row)->name));
}

static bool count_names(struct tw_sql_row *row, struct tw_range starts,
                        bool (*take)(void *context, struct tw_cell value, int64_t rows),
                        void *context)
{
    const struct tw_events_result *events =
        tw_sql_result(row->track->trace, &tw_events_analysis, &row->err);
    size_t type_count = events ? events->types_by_text.count : 0;
    struct tw_type_counts counts = { events ? tw_alloc(type_count, sizeof(int64_t), &row->err)
                                            : NULL };
    bool ok =
        counts.by_type && tw_count_types(events, &row->events, starts, NULL, &counts, &row->err);

    for (tw_name type = 0; ok && type < type_count; type++)
        ok = !counts.by_type[type] ||
             take(context, tw_cell_text(tw_names_text(&events->types, type)), counts.by_type[type]);
    free(counts.by_type);
    return ok;
}

static bool has_name_counts(struct tw_sql_trace *trace)
{
    struct tw_error err;
    const struct tw_events_result *events = tw_sql_result(trace, &tw_events_analysis, &err);

    return events && !events->other_type;
}

static struct tw_cell get_cpu(struct tw_sql_row *row)
{
    return event_of(row)->cpu == TW_NO_CPU ? TW_NULL_CELL : tw_cell_integer(event_of(row)->cpu);
}

static struct tw_cell get_tid(struct tw_sql_row *row)
{
    return id_cell(row, event_of(row)->tid, TW_EVENT_TEXT_TID);
}

static struct tw_cell get_fields(struct tw_sql_row *row)
{
    return tw_sql_fields(row, event_of(row));
}

static bool find_field(struct tw_sql_row *row, struct tw_str name, struct tw_field *field)
{
    return tw_fields_find(&row->events.batch, event_of(row), name, field);
}

static struct tw_cell get_pid(struct tw_sql_row *row)
{
    return id_cell(row, event_of(row)->pid, TW_EVENT_TEXT_PID);
}

static struct tw_cell get_comm(struct tw_sql_row *row)
{
    const tw_name comm = event_of(row)->comm;

    return comm ? tw_sql_block_text(row, tw_batch_text(&row->events.batch, comm)) : TW_NULL_CELL;
}

static struct tw_cell get_rank(struct tw_sql_row *row)
{
    return tw_cell_integer((int64_t)row->events.rank - 1);
}

static const struct tw_sql_column columns[] = {
    TW_SQL_TS,
    { "name", TW_SQL_TEXT, TW_SQL_LABEL, get_name, "The event's name.", .count_values = count_names,
      .has_counts = has_name_counts },
    TW_SQL_CPU_BY(TW_SQL_LABEL, get_cpu),
    { "tid", TW_SQL_ID, TW_SQL_LABEL, get_tid, "The thread's id, if the record itself tells." },
    { "fields", TW_SQL_JSON, TW_SQL_PLAIN, get_fields, "The record's own fields.",
      .find_field = find_field },
    { "pid", TW_SQL_ID, TW_SQL_LABEL, get_pid, "The process's id, if the record itself tells." },
    { "comm", TW_SQL_TEXT, TW_SQL_LABEL, get_comm,
      "The thread's name, if the record itself tells." },
    { "rank", TW_SQL_INTEGER, TW_SQL_PLAIN, get_rank,
      "The event's line in the events table of its trace, from 0." },
    { NULL },
};

static const struct tw_sql_reader reader = { seek, next, .seek_rows = 200 };

const struct tw_sql_table tw_sql_events_table = { "events",
                                                  "One row for each record of the source.", columns,
                                                  list, &reader };
