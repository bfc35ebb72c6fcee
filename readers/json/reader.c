#include "readers/json/reader.h"

#include "readers/ftrace/text.h"
#include "readers/json/document.h"
#include "readers/json/events.h"
#include "readers/json/other_formats.h"
#include "readers/json/profiles.h"

static bool take_mark(struct tw_str *text, char mark)
{
    *text = tw_str_trim(*text);
    return tw_str_take_char(text, mark);
}

static bool has_events_mark(struct tw_str head)
{
    return tw_str_find(head, TW_STR("\"ph\"")) ||
           (!take_mark(&head, '[') && (tw_str_find(head, TW_STR("\"traceEvents\"")) ||
                                       tw_str_find(head, TW_STR("\"systemTraceEvents\""))));
}

/* Any object, or list of objects, so that check_json() can say why it is no trace. */
static bool probe_json(const struct tw_probe *probe)
{
    struct tw_str text = probe->head;
    bool is_list = take_mark(&text, '[');

    if (is_list && (take_mark(&text, ']') || !text.size))
        return !text.size;
    if (is_list)
        take_mark(&text, ','); /* From writers that put a comma before every event. */
    return take_mark(&text, '{') && (take_mark(&text, '"') || take_mark(&text, '}'));
}

/* Other JSON is refused, unless so much comes first that the events could still follow. */
static bool check_json(const struct tw_probe *probe, struct tw_error *err)
{
    struct tw_str text = probe->head;
    bool is_list = take_mark(&text, '[');

    if (has_events_mark(probe->head) || (is_list && (take_mark(&text, ']') || !text.size)))
        return true;
    const char *other = tw_json_other_format(probe->head);

    if (other)
        return tw_fail(err, TW_ERR_UNSUPPORTED,
                       "Trace type not supported: '%s' is %s, which is not read", probe->path,
                       other);
    return (!is_list && probe->head.size >= TW_PROBE_BYTES) ||
           tw_fail(err, TW_ERR_UNSUPPORTED,
                   "Trace type not supported: '%s' is JSON, but has no \"traceEvents\" list and no "
                   "events with a \"ph\"",
                   probe->path);
}

struct reader {
    struct tw_document *document;
    struct tw_json_profiles *profiles;
};

static void close_json(void *state)
{
    struct reader *reader = state;

    tw_document_close(reader->document);
    tw_json_profiles_destroy(reader->profiles);
    free(reader);
}

static void *open_json(const struct tw_source *source, struct tw_error *err)
{
    struct reader *reader = tw_alloc(1, sizeof *reader, err);

    if (!reader)
        return NULL;
    reader->document = tw_document_open(source, err);
    reader->profiles = reader->document ? tw_json_profiles_create(source, err) : NULL;
    if (reader->profiles)
        return reader;
    close_json(reader);
    return NULL;
}

static enum tw_step read_json(void *state, struct tw_chunk *chunk, struct tw_batch *batch,
                              struct tw_error *err)
{
    struct reader *reader = state;
    enum tw_step step = tw_document_read(reader->document, chunk, batch, err);

    if (step == TW_STEP_END) {
        chunk->form = TW_FORM_NOTHING;
        chunk->shift_ns = 0;
        return tw_json_profiles_read(reader->profiles, batch, err);
    }
    return step == TW_STEP_ITEM && tw_json_profiles_take(reader->profiles, chunk, err)
               ? TW_STEP_ITEM
               : TW_STEP_FAILED;
}

static bool shift_times(struct tw_batch *batch, int64_t shift_ns, struct tw_error *err)
{
    for (size_t i = 0; i < batch->events.count; i++) {
        struct tw_event *event = &batch->events.items[i];

        if (event->flags & TW_EVENT_UNTIMED)
            continue;
        if (__builtin_add_overflow(event->ts_ns, shift_ns, &event->ts_ns) ||
            !tw_time_is_valid(event->ts_ns) || !tw_time_is_valid(tw_event_end_ns(event)))
            return tw_fail(
                err, TW_ERR_LIMIT,
                "with their time bases, the times of the file's documents are over 2^62 ns");
    }
    return true;
}

static bool parse_json(const void *reader, const struct tw_chunk *chunk, struct tw_batch *batch,
                       struct tw_error *err)
{
    (void)reader;
    if (chunk->form == TW_FORM_FTRACE)
        tw_ftrace_text_parse(tw_buffer_str(&chunk->bytes), batch);
    else if (chunk->form == TW_FORM_EVENTS || chunk->form == TW_FORM_LAST_EVENTS)
        tw_json_events_parse(chunk, chunk->form == TW_FORM_LAST_EVENTS, batch);
    return tw_batch_check(batch, err) &&
           (!chunk->shift_ns || shift_times(batch, chunk->shift_ns, err));
}

const struct tw_reader_class tw_trace_event_reader = {
    .id = "trace-event-json",
    .name = "Trace Event JSON",
    .calls = &tw_trace_event_calls,
    .probe = probe_json,
    .check = check_json,
    .open = open_json,
    .close = close_json,
    .read = read_json,
    .parse = parse_json,
};
