#include "analyses/common/tables/columns.h"
#include "analyses/logs/analysis.h"

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    const struct tw_log *log = tw_sql_result(trace, &tw_logs_analysis, err);

    return log && tw_sql_add_track(tracks, (struct tw_sql_track){ .source = log }, err);
}

static bool seek(struct tw_sql_row *row, const struct tw_sql_window *window)
{
    struct tw_log_cursor *cursor = row->cursor;

    cursor->log = row->track->source;
    return tw_log_seek(cursor, 0, tw_sql_window_from(window), &row->err);
}

static const struct tw_log_line *line_of(const struct tw_sql_row *row)
{
    return &((const struct tw_log_cursor *)row->cursor)->line;
}

static enum tw_step next(struct tw_sql_row *row)
{
    enum tw_step step = tw_log_next(row->cursor, &row->err);

    row->start_ns = row->end_ns = line_of(row)->ts_ns;
    return step;
}

static struct tw_cell text_or_null(struct tw_str text)
{
    return text.size ? tw_cell_text(text) : TW_NULL_CELL;
}

static struct tw_cell get_pid(struct tw_sql_row *row)
{
    return tw_cell_integer(line_of(row)->pid);
}

static struct tw_cell get_tid(struct tw_sql_row *row)
{
    return tw_cell_integer(line_of(row)->tid);
}

static struct tw_cell get_priority(struct tw_sql_row *row)
{
    return tw_cell_integer(line_of(row)->priority);
}

static struct tw_cell get_tag(struct tw_sql_row *row)
{
    return tw_cell_text(line_of(row)->tag);
}

static struct tw_cell get_message(struct tw_sql_row *row)
{
    return text_or_null(line_of(row)->message);
}

static struct tw_cell get_buffer(struct tw_sql_row *row)
{
    return text_or_null(line_of(row)->buffer);
}

static struct tw_cell get_args(struct tw_sql_row *row)
{
    return text_or_null(line_of(row)->args);
}

static const struct tw_sql_column columns[] = {
    TW_SQL_TS,
    TW_SQL_PID_BY(TW_SQL_PLAIN, get_pid),
    TW_SQL_TID_BY(TW_SQL_PLAIN, get_tid),
    { "priority", TW_SQL_INTEGER, TW_SQL_PLAIN, get_priority,
      "2 verbose, 3 debug, 4 info, 5 warning, 6 error, 7 fatal; 0 if the line has none." },
    { "tag", TW_SQL_TEXT, TW_SQL_LABEL, get_tag, "The part of the program that wrote it." },
    { "message", TW_SQL_TEXT, TW_SQL_PLAIN, get_message, "Its text; null if it has none." },
    { "buffer", TW_SQL_TEXT, TW_SQL_PLAIN, get_buffer, "Such as `main`, `system` or `events`." },
    { "args", TW_SQL_TEXT, TW_SQL_PLAIN, get_args,
      "What a line of the `events` buffer has in place of a message, as a JSON object." },
    { NULL },
};

static const struct tw_sql_reader reader = { seek, next, .seek_rows = 200,
                                             .cursor_bytes = sizeof(struct tw_log_cursor) };

const struct tw_sql_table tw_sql_logs_table = { "logs", "One row for each line of Android's log.",
                                                columns, list, &reader };
