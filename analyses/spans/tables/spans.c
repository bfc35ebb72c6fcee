/* A track is a page of requests. Its rows are its spans, put in the order of their starts. */
#include "analyses/common/tables/blocks.h"
#include "analyses/common/tables/columns.h"
#include "analyses/common/tables/fields.h"
#include "analyses/spans/analysis.h"
#include "base/text/json_validator.h"

struct line {
    const struct tw_request *request;
    const struct tw_span *span;
};

struct cursor {
    struct tw_span_page page;
    TW_ARRAY(struct line) lines;
    size_t next;
    struct tw_span_id id;
};

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    const struct tw_span_result *result = tw_sql_result(trace, &tw_spans_analysis, err);
    bool ok = result;

    for (size_t i = 0; ok && i < result->spans.pages.count; i++)
        ok = tw_sql_add_track(
            tracks, (struct tw_sql_track){ .source = &result->spans, .number = (int32_t)i }, err);
    return ok;
}

static int by_times(const void *left, const void *right)
{
    const struct tw_span *a = ((const struct line *)left)->span;
    const struct tw_span *b = ((const struct line *)right)->span;

    if (a->start_ns != b->start_ns)
        return TW_COMPARE(a->start_ns, b->start_ns);
    return a->end_ns != b->end_ns ? TW_COMPARE(b->end_ns, a->end_ns) : TW_COMPARE(a, b);
}

static bool load_lines(struct cursor *cursor, const struct tw_sql_track *track,
                       struct tw_error *err)
{
    cursor->lines.count = 0;
    if (!tw_span_page_read(&cursor->page, track->source, (size_t)track->number, err))
        return false;
    if (!tw_array_reserve(&cursor->lines, cursor->page.spans.count))
        return tw_fail_memory(err);
    for (size_t i = 0; i < cursor->page.requests.count; i++) {
        const struct tw_request *request = &cursor->page.requests.items[i];

        for (uint32_t place = 0; place < request->count; place++)
            cursor->lines.items[cursor->lines.count++] =
                (struct line){ request, &request->spans[place] };
    }
    tw_array_sort(&cursor->lines, by_times);
    return true;
}

static bool seek(struct tw_sql_row *row, const struct tw_sql_window *window)
{
    const struct tw_span_store *store = row->track->source;
    const struct tw_page_summary *summary = &store->pages.items[row->track->number];
    struct cursor *cursor = row->cursor;

    cursor->next = SIZE_MAX;
    if (summary->range.end_ns < tw_sql_window_from(window) ||
        summary->range.start_ns > window->starts.end_ns)
        return true;
    if (cursor->page.summary != summary && !load_lines(cursor, row->track, &row->err))
        return false;
    cursor->next = 0;
    for (size_t high = cursor->lines.count; cursor->next < high;) {
        size_t middle = (cursor->next + high) / 2;

        if (cursor->lines.items[middle].span->start_ns < window->starts.start_ns)
            cursor->next = middle + 1;
        else
            high = middle;
    }
    return true;
}

static enum tw_step next(struct tw_sql_row *row)
{
    struct cursor *cursor = row->cursor;

    if (cursor->next >= cursor->lines.count)
        return TW_STEP_END;
    const struct line *line = &cursor->lines.items[cursor->next++];

    row->item = line;
    row->start_ns = line->span->start_ns;
    row->end_ns = line->span->end_ns;
    return TW_STEP_ITEM;
}

static const struct tw_span *span_of(const struct tw_sql_row *row)
{
    return ((const struct line *)row->item)->span;
}

static const struct tw_request *request_of(const struct tw_sql_row *row)
{
    return ((const struct line *)row->item)->request;
}

static struct tw_cell text_or_null(struct tw_str text)
{
    return text.size ? tw_cell_text(text) : TW_NULL_CELL;
}

static struct tw_cell id_cell(struct tw_sql_row *row, const struct tw_span *span)
{
    struct tw_span_id *id = &((struct cursor *)row->cursor)->id;

    *id = tw_span_id_of(span);
    return tw_cell_text((struct tw_str){ id->text, id->size });
}

static struct tw_cell get_trace_id(struct tw_sql_row *row)
{
    return tw_cell_text(request_of(row)->trace_id);
}

static struct tw_cell get_span_id(struct tw_sql_row *row)
{
    return id_cell(row, span_of(row));
}

static struct tw_cell get_parent_id(struct tw_sql_row *row)
{
    const struct tw_span *span = span_of(row);

    return span->parent == TW_NO_SPAN ? text_or_null(span->parent_id)
                                      : id_cell(row, &request_of(row)->spans[span->parent]);
}

static struct tw_cell get_service(struct tw_sql_row *row)
{
    return text_or_null(tw_service_name(row->track->source, span_of(row)->operation));
}

static struct tw_cell get_name(struct tw_sql_row *row)
{
    return text_or_null(tw_operation_name(row->track->source, span_of(row)->operation));
}

static struct tw_cell get_kind(struct tw_sql_row *row)
{
    return text_or_null(tw_span_role_name(tw_span_role(span_of(row))));
}

static struct tw_cell get_self(struct tw_sql_row *row)
{
    return tw_cell_integer(span_of(row)->self_ns);
}

static struct tw_cell get_root(struct tw_sql_row *row)
{
    return tw_cell_integer(span_of(row)->parent == TW_NO_SPAN);
}

static struct tw_cell get_failed(struct tw_sql_row *row)
{
    return tw_cell_integer((span_of(row)->flags & TW_SPAN_FAILED) != 0);
}

static struct tw_cell get_unfinished(struct tw_sql_row *row)
{
    return tw_cell_integer((span_of(row)->flags & TW_SPAN_NO_END) != 0);
}

static struct tw_cell get_skew(struct tw_sql_row *row)
{
    return tw_cell_integer(span_of(row)->shift_ns);
}

/* The event of the next record, or NULL. It lasts until another is found. */
static const struct tw_event *next_event(struct tw_sql_row *row, struct tw_decoder *records)
{
    const struct tw_event *event = NULL;
    struct tw_span_record record;

    return tw_span_next_record(records, &record) &&
                   tw_sql_aim_cursor(row->track->trace, &row->events, record.ts_ns, &row->err) &&
                   tw_events_find(&row->events, record.ts_ns, record.ordinal, &event, &row->err) &&
                   event && event->kind == TW_EVENT_SPAN
               ? event
               : NULL;
}

static struct tw_cell get_fields(struct tw_sql_row *row)
{
    struct tw_decoder records = tw_decoder_of(span_of(row)->events);
    struct tw_names taken = { 0 };

    tw_json_begin_object(&row->text, NULL);
    for (const struct tw_event *event; (event = next_event(row, &records));) {
        struct tw_fields fields = tw_span_fields(&row->events.batch, event, &(struct tw_span){ 0 });

        tw_sql_add_fields(row, &fields, tw_sql_is_new_field, &taken);
    }
    tw_json_end_object(&row->text);
    row->text.out.failed |= !tw_names_check(&taken, &row->err);
    tw_names_free(&taken);
    return tw_sql_written(row);
}

static struct tw_cell get_resource(struct tw_sql_row *row)
{
    struct tw_decoder records = tw_decoder_of(span_of(row)->events);
    const struct tw_event *event = next_event(row, &records);
    struct tw_str text =
        event ? tw_batch_text(&row->events.batch, event->span.resource) : TW_STR("");

    return tw_json_is_valid(text) ? tw_cell_text(text) : TW_NULL_CELL;
}

static const struct tw_sql_column columns[] = {
    { "trace_id", TW_SQL_TEXT, TW_SQL_LABEL, get_trace_id, "The id of its request." },
    { "span_id", TW_SQL_TEXT, TW_SQL_LABEL, get_span_id,
      "Its id in that request. A server's span that has its client's id gets `:shared` after it." },
    { "parent_id", TW_SQL_TEXT, TW_SQL_LABEL, get_parent_id,
      "Its parent's `span_id`, whether or not the trace has that span." },
    { "service", TW_SQL_TEXT, TW_SQL_LABEL, get_service, "The service that recorded it." },
    { "name", TW_SQL_TEXT, TW_SQL_LABEL, get_name, "Its operation." },
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    { "self_dur", TW_SQL_INTEGER, TW_SQL_PLAIN, get_self,
      "The part of `dur` in which it waited for none of its children in this trace.",
      .unit = "ns" },
    { "kind", TW_SQL_TEXT, TW_SQL_PLAIN, get_kind,
      "`internal`, `server`, `client`, `producer` or `consumer`." },
    { "root", TW_SQL_INTEGER, TW_SQL_PLAIN, get_root, "1 if it has no parent in this trace." },
    { "failed", TW_SQL_INTEGER, TW_SQL_PLAIN, get_failed, "1 if its status is an error." },
    { "unfinished", TW_SQL_INTEGER, TW_SQL_PLAIN, get_unfinished,
      "1 if its end was not recorded. Its `dur` is then 0." },
    { "skew", TW_SQL_INTEGER, TW_SQL_PLAIN, get_skew,
      "What was added to its recorded times, because its clock was behind its caller's.",
      .unit = "ns" },
    { "fields", TW_SQL_JSON, TW_SQL_PLAIN, get_fields,
      "Its attributes or tags, with its events, logs, annotations and links.", .is_hidden = true },
    { "resource", TW_SQL_JSON, TW_SQL_PLAIN, get_resource,
      "The attributes of its resource, process or endpoint.", .is_hidden = true },
    { NULL },
};

static const struct tw_sql_reader reader = { seek, next, .seek_rows = 50,
                                             .cursor_bytes = sizeof(struct cursor) };

const struct tw_sql_table tw_sql_spans_table = { "spans", "One row for each distributed span.",
                                                 columns, list,
                                                 &reader, .has_many_tracks = true };
