/* The log as a table output. */
#include "analyses/logs/analysis.h"
#include "base/text/units.h"

enum { TIME, LEVEL, PID, TID, TAG, MESSAGE };

static const struct tw_column columns[] = {
    [TIME] = { "Timestamp", TW_DATA_TIMESTAMP, NULL },
    [LEVEL] = { "Level", TW_DATA_STRING, NULL },
    [PID] = { "PID", TW_DATA_NUMBER, NULL },
    [TID] = { "TID", TW_DATA_NUMBER, NULL },
    [TAG] = { "Tag", TW_DATA_STRING, NULL },
    [MESSAGE] = { "Message", TW_DATA_STRING, NULL },
    { NULL },
};

struct lines {
    struct tw_log_cursor cursor;
    const struct tw_view *view;
};

static bool applies(const void *log)
{
    return tw_log_size(log);
}

static uint64_t size(const struct tw_view *view)
{
    return tw_log_size(view->result);
}

static void *open_lines(const struct tw_view *view, struct tw_error *err)
{
    struct lines *lines = tw_alloc(1, sizeof *lines, err);

    if (lines)
        *lines = (struct lines){ { view->result }, view };
    return lines;
}

static void close_lines(void *data)
{
    tw_buffer_free(&((struct lines *)data)->cursor.bytes);
    free(data);
}

static bool rank_at(void *data, int64_t ts_ns, uint64_t *rank, struct tw_error *err)
{
    struct lines *lines = data;
    bool ok = tw_log_seek(&lines->cursor, 0, ts_ns, err);

    *rank = lines->cursor.rank;
    return ok;
}

static bool seek(void *data, uint64_t rank, struct tw_error *err)
{
    return tw_log_seek(&((struct lines *)data)->cursor, rank, INT64_MIN, err);
}

static enum tw_step next(void *data, int64_t *ts_ns, struct tw_error *err)
{
    struct lines *lines = data;
    enum tw_step step = tw_log_next(&lines->cursor, err);

    *ts_ns = lines->cursor.line.ts_ns;
    return step;
}

static bool cell(void *data, size_t column, struct tw_buffer *text, struct tw_error *err)
{
    const struct lines *lines = data;
    const struct tw_log_line *line = &lines->cursor.line;

    if (column == TIME)
        tw_buffer_add_str(
            text,
            tw_str_of(tw_label_time_of_day(tw_view_shown_time(lines->view, line->ts_ns)).text));
    else if (column == LEVEL)
        tw_buffer_add_str(text, tw_str_of(tw_log_level(line->priority)));
    else if (column == PID || column == TID)
        tw_buffer_add_str(text,
                          tw_str_of(tw_label_integer(column == PID ? line->pid : line->tid).text));
    else if (column == TAG)
        tw_buffer_add_str(text, line->tag);
    else
        tw_buffer_add_str(text, line->message.size ? line->message : line->args);
    return tw_buffer_check(text, err);
}

const struct tw_output_class tw_logs_output = {
    .id = "tracewell.logs",
    .name = "Logs",
    .description = "The lines of Android's log",
    .type = TW_OUTPUT_TABLE,
    .analysis = &tw_logs_analysis,
    .columns = columns,
    .applies = applies,
    .table = &(const struct tw_table_class){ .size = size,
                                             .open = open_lines,
                                             .close = close_lines,
                                             .rank_at = rank_at,
                                             .seek = seek,
                                             .next = next,
                                             .cell = cell },
};
