#include "readers/json/reader.h"

#include "readers/ftrace/text.h"
#include "readers/json/document.h"
#include "readers/json/events.h"

static bool take_mark(struct tw_str *text, char mark)
{
    *text = tw_str_trim(*text);
    return tw_str_take_char(text, mark);
}

/* Other JSON is refused, unless so much comes first that the events could still follow. */
static bool probe_json(const struct tw_probe *probe)
{
    struct tw_str text = probe->head;
    bool is_list = take_mark(&text, '[');

    if (is_list && (take_mark(&text, ']') || !text.size))
        return !text.size;
    if (is_list)
        take_mark(&text, ','); /* From writers that put a comma before every event. */
    if (!take_mark(&text, '{'))
        return false;
    bool is_marked = tw_str_find(text, TW_STR("\"ph\"")) ||
                     (!is_list && (tw_str_find(text, TW_STR("\"traceEvents\"")) ||
                                   tw_str_find(text, TW_STR("\"systemTraceEvents\""))));

    if (take_mark(&text, '"'))
        return is_marked || (!is_list && probe->head.size >= TW_PROBE_BYTES);
    return is_marked && is_list && take_mark(&text, '}');
}

static void *open_json(const struct tw_source *source, struct tw_error *err)
{
    return tw_document_open(source, err);
}

static void close_json(void *reader)
{
    tw_document_close(reader);
}

static enum tw_step read_json(void *reader, struct tw_chunk *chunk, struct tw_batch *batch,
                              struct tw_error *err)
{
    return tw_document_read(reader, chunk, batch, err);
}

static bool parse_json(const void *reader, const struct tw_chunk *chunk, struct tw_batch *batch,
                       struct tw_error *err)
{
    (void)reader;
    if (chunk->form == TW_FORM_FTRACE)
        tw_ftrace_text_parse(tw_buffer_str(&chunk->bytes), batch);
    else if (chunk->form != TW_FORM_NOTHING)
        tw_json_events_parse(chunk, chunk->form == TW_FORM_LAST_EVENTS, batch);
    return tw_batch_check(batch, err);
}

const struct tw_reader_class tw_trace_event_reader = {
    .id = "trace-event-json",
    .name = "Trace Event JSON",
    .calls = &tw_trace_event_calls,
    .probe = probe_json,
    .open = open_json,
    .close = close_json,
    .read = read_json,
    .parse = parse_json,
};
