/* The Events Table output: a line for each of the source's records. */
#include "analyses/engine/engine.h"
#include "analyses/events/analysis.h"
#include "base/event/fields.h"
#include "base/text/decimal.h"
#include "storage/summaries/prefix_sums.h"

/* Clients may remember columns by their place: add at the end. */
enum column { TIMESTAMP, CPU, EVENT_TYPE, CONTENTS, TID, PID, THREAD, COLUMN_COUNT };

static const struct tw_column columns[COLUMN_COUNT + 1] = {
    [TIMESTAMP] = { "Timestamp", TW_DATA_STRING, "The time of day, in UTC" },
    [CPU] = { "CPU", TW_DATA_NUMBER, "The CPU that recorded the event" },
    [EVENT_TYPE] = { "Event type", TW_DATA_STRING, "The event's name in the trace" },
    [CONTENTS] = { "Contents", TW_DATA_STRING, "The event's fields" },
    [TID] = { "TID", TW_DATA_STRING, "The thread that was running" },
    [PID] = { "PID", TW_DATA_STRING, "Its process" },
    [THREAD] = { "Thread", TW_DATA_STRING, "Its name" },
};

struct lines {
    const struct tw_view *view;
    struct tw_event_cursor events;
    const struct tw_event *event;
    struct tw_prefix_sums_cursor times;
};

static uint64_t count_lines(const struct tw_view *view)
{
    return tw_index_events(view->index)->count;
}

static bool has_column(const struct tw_view *view, size_t column)
{
    static const unsigned needs[COLUMN_COUNT] = { [CPU] = TW_EVENTS_HAVE_CPU,
                                                  [TID] = TW_EVENTS_HAVE_TID,
                                                  [PID] = TW_EVENTS_HAVE_PID,
                                                  [THREAD] = TW_EVENTS_HAVE_COMM };
    const struct tw_events_result *events = view->result;

    return (events->traits & needs[column]) == needs[column];
}

static void *open_lines(const struct tw_view *view, struct tw_error *err)
{
    struct lines *lines = tw_alloc(1, sizeof *lines, err);

    if (lines)
        *lines = (struct lines){ .view = view, .events = tw_index_cursor(view->index) };
    return lines;
}

static void close_lines(void *cursor)
{
    struct lines *lines = cursor;

    tw_event_cursor_free(&lines->events);
    tw_prefix_sums_cursor_free(&lines->times);
    free(lines);
}

static bool rank_at(void *cursor, int64_t ts_ns, uint64_t *rank, struct tw_error *err)
{
    struct lines *lines = cursor;
    const struct tw_events_result *events = lines->view->result;

    return (lines->times.source.store ||
            tw_prefix_sums_open(&lines->times, events->file, events->times, err)) &&
           tw_prefix_sums_seek(&lines->times, TW_MAX(ts_ns, TW_TIME_MIN) - 1, rank, err);
}

static bool seek(void *cursor, uint64_t rank, struct tw_error *err)
{
    return tw_events_seek_rank(&((struct lines *)cursor)->events, rank, err);
}

static enum tw_step next(void *cursor, int64_t *ts_ns, struct tw_error *err)
{
    struct lines *lines = cursor;
    enum tw_step step;

    do
        step = tw_events_next(&lines->events, &lines->event, err);
    while (step == TW_STEP_ITEM && lines->event->flags & TW_EVENT_DERIVED);
    if (step == TW_STEP_ITEM)
        *ts_ns = lines->event->ts_ns;
    return step;
}

/* A search formats millions of numbers, and printf would be most of its time. */
static void add_digits(struct tw_buffer *text, uint64_t value, size_t at_least)
{
    char digits[20];
    size_t at = sizeof digits;

    for (; value || sizeof digits - at < at_least; value /= 10)
        digits[--at] = (char)('0' + value % 10);
    tw_buffer_add(text, digits + at, sizeof digits - at);
}

/* "13:07:52.104 220 118" */
static void add_time_of_day(struct tw_buffer *text, int64_t ts_ns)
{
    static const struct {
        int64_t unit_ns;
        unsigned digits;
        char after;
    } parts[] = { { 3600000000000, 2, ':' }, { 60000000000, 2, ':' }, { 1000000000, 2, '.' },
                  { 1000000, 3, ' ' },       { 1000, 3, ' ' },        { 1, 3, 0 } };
    const int64_t day_ns = 24 * parts[0].unit_ns;
    int64_t left_ns = (ts_ns % day_ns + day_ns) % day_ns;

    for (size_t i = 0; i < TW_ARRAY_LEN(parts); i++) {
        add_digits(text, (uint64_t)(left_ns / parts[i].unit_ns), parts[i].digits);
        tw_buffer_add(text, &parts[i].after, parts[i].after != 0);
        left_ns %= parts[i].unit_ns;
    }
}

static void add_contents(struct tw_buffer *text, const struct tw_batch *batch,
                         const struct tw_event *event)
{
    struct tw_fields fields = tw_fields_of(batch, event);
    struct tw_field field;

    for (bool is_first = true; tw_fields_next(&fields, &field); is_first = false) {
        if (!is_first)
            tw_buffer_add_str(text, TW_STR(", "));
        tw_buffer_add_str(text, field.name);
        if (field.name.size)
            tw_buffer_add_byte(text, '=');
        if (field.type == TW_FIELD_INTEGER)
            tw_buffer_add_integer(text, field.integer);
        else
            tw_field_format(&field, text);
    }
}

static void add_id(struct tw_buffer *text, const struct tw_batch *batch, int64_t id, bool is_text)
{
    if (is_text)
        tw_buffer_add_str(text, tw_batch_text(batch, (tw_name)id));
    else if (id != TW_NO_ID)
        tw_buffer_add_integer(text, id);
}

static bool cell(void *cursor, size_t column, struct tw_buffer *text, struct tw_error *err)
{
    const struct lines *lines = cursor;
    const struct tw_batch *batch = &lines->events.batch;
    const struct tw_event *event = lines->event;

    switch (column) {
    case TIMESTAMP:
        add_time_of_day(text, tw_view_shown_time(lines->view, event->ts_ns));
        break;
    case CPU:
        add_id(text, batch, event->cpu == TW_NO_CPU ? TW_NO_ID : event->cpu, false);
        break;
    case EVENT_TYPE:
        tw_buffer_add_str(text, tw_batch_text(batch, event->name));
        break;
    case CONTENTS:
        add_contents(text, batch, event);
        break;
    case TID:
        add_id(text, batch, event->tid, event->flags & TW_EVENT_TEXT_TID);
        break;
    case PID:
        add_id(text, batch, event->pid, event->flags & TW_EVENT_TEXT_PID);
        break;
    default:
        tw_buffer_add_str(text, tw_batch_text(batch, event->comm));
    }
    return tw_buffer_check(text, err);
}

const struct tw_output_class tw_events_table_output = {
    .id = TW_TRACE_COMPASS "internal.provisional.tmf.core.model.events.TmfEventTableDataProvider",
    .name = "Events Table",
    .description = "Every event, with its fields",
    .type = TW_OUTPUT_TABLE,
    .analysis = &tw_events_analysis,
    .columns = columns,
    .table = &(const struct tw_table_class){ count_lines, has_column, open_lines, close_lines,
                                             rank_at, seek, next, cell },
};
