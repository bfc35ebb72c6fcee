#include "readers/json/document.h"

#include "base/assert.h"
#include "base/text/units.h"
#include "readers/common/input/lines.h"
#include "readers/common/profile/profile.h"
#include "readers/ftrace/text.h"
#include "readers/json/events.h"
#include "readers/json/list.h"
#include "readers/json/properties.h"
#include "readers/json/record.h"
#include "readers/json/stream.h"

#define FIRST_EVENT_BYTES TW_KIB(64)
#define KEPT_BYTES TW_KIB(64) /* Of a member that only describes the trace. */

enum stage { OUTSIDE, AMONG_MEMBERS, IN_LIST, IN_TEXT, LOST, ENDED };

struct tw_document {
    const struct tw_source *source;
    struct tw_input *input;
    struct tw_lines *lines; /* While IN_TEXT. */
    struct tw_buffer key, value;
    enum stage stage;
    unsigned parts;
    bool is_object; /* The list is a member of an object, not the document itself. */
    bool is_in_job; /* The members are those of "distributedInfo", which can be of any size. */
    bool has_trace;
    bool has_events; /* In the present document. One without them lends its base to the next. */

    /* The engine adds the first document's time base to all times, so those of later documents
     * are shifted by the difference. A base may follow its events, and is then found by a survey.
     */
    struct tw_time_base base;    /* Of the present document. */
    TW_ARRAY(int64_t) bases_ns;  /* Of those that have ended. */
    struct tw_document *survey;  /* A second walk through the file, which runs ahead. Or NULL. */
    struct tw_source unreported; /* The survey's source. */
};

struct tw_document *tw_document_open(const struct tw_source *source, struct tw_error *err)
{
    struct tw_document *document = tw_alloc(1, sizeof *document, err);

    if (!document)
        return NULL;
    document->source = source;
    document->input = tw_input_open(source, err);
    if (document->input)
        return document;
    free(document);
    return NULL;
}

void tw_document_close(struct tw_document *document)
{
    if (!document)
        return;
    tw_document_close(document->survey);
    free(document->bases_ns.items);
    tw_lines_close(document->lines);
    tw_input_close(document->input);
    tw_buffer_free(&document->key);
    tw_buffer_free(&document->value);
    free(document);
}

static struct tw_place here(const struct tw_document *document)
{
    return TW_BYTE(tw_input_offset(document->input));
}

static bool begin_part(struct tw_document *document, enum stage stage, struct tw_error *err)
{
    document->stage = stage;
    document->is_in_job = false;
    document->has_trace |= stage != AMONG_MEMBERS;
    document->has_events |= stage != AMONG_MEMBERS;
    return ++document->parts <= TW_MAX_DOCUMENT_PARTS ||
           tw_fail(err, TW_ERR_LIMIT, "cannot read '%s': its JSON falls into more than %d pieces",
                   document->source->path, TW_MAX_DOCUMENT_PARTS);
}

static void end_document(struct tw_document *document, struct tw_notes *notes)
{
    if (!document->has_events)
        return;
    notes->failed |= !tw_array_push(&document->bases_ns, document->base.ns);
    document->base = (struct tw_time_base){ 0 };
    document->has_events = false;
}

static bool end(struct tw_document *document, bool is_whole, struct tw_notes *notes,
                struct tw_error *err)
{
    const char *damage = tw_input_damage(document->input);

    document->stage = ENDED;
    if (!document->has_trace)
        return tw_fail(err, TW_ERR_UNREADABLE, "cannot read '%s': %s", document->source->path,
                       damage     ? damage
                       : is_whole ? "it is JSON, but has no \"traceEvents\" list"
                                  : "its JSON is cut short before any \"traceEvents\" list");
    end_document(document, notes);
    tw_input_warn(document->input, notes);
    if (!is_whole && !damage)
        tw_notes_warn_with(notes, TW_WARN_CUT_SHORT, 1, here(document),
                           "its JSON object is not closed");
    return true;
}

/* `next` is not what the syntax calls for. */
static bool note_syntax_error(struct tw_document *document, int next, struct tw_notes *notes,
                              struct tw_error *err)
{
    if (next == TW_STREAM_END)
        return end(document, false, notes, err);
    tw_notes_warn(notes, TW_WARN_DAMAGED_JSON, 1, here(document));
    document->stage = LOST;
    return true;
}

static bool recover(struct tw_document *document, struct tw_notes *notes, struct tw_error *err)
{
    int next;

    if (!tw_stream_find_event(document->input, err) || !tw_stream_next(document->input, &next, err))
        return false;
    return next == TW_STREAM_END ? end(document, true, notes, err)
                                 : begin_part(document, IN_LIST, err);
}

/* Loggers write one event after another, with no list around them. */
static bool stands_at_event(struct tw_document *document, bool *is_event, struct tw_error *err)
{
    struct tw_record record = { 0 };
    struct tw_str ahead;

    if (!tw_input_peek(document->input, FIRST_EVENT_BYTES, &ahead, err))
        return false;
    tw_buffer_clear(&document->value);
    tw_buffer_add_str(&document->value, ahead);
    if (!tw_scanner_pad(&document->value, err))
        return false;
    struct tw_scanner scanner = tw_scanner_of(tw_buffer_str(&document->value));

    tw_record_scan(&record, &scanner);
    *is_event = record.ph.type != TW_TOKEN_ABSENT;
    tw_record_free(&record);
    return true;
}

static bool begin_document(struct tw_document *document, struct tw_notes *notes,
                           struct tw_error *err)
{
    bool is_event = false;
    int next;

    if (!tw_stream_next(document->input, &next, err))
        return false;
    if (next == TW_STREAM_END)
        return end(document, true, notes, err);
    if (next != '[' && next != '{')
        return note_syntax_error(document, next, notes, err);
    end_document(document, notes);
    if (next == '{' && !stands_at_event(document, &is_event, err))
        return false;
    tw_input_skip(document->input, !is_event);
    document->is_object = next == '{' && !is_event;
    return begin_part(document, document->is_object ? AMONG_MEMBERS : IN_LIST, err);
}

static bool read_value(struct tw_document *document, struct tw_str key, struct tw_chunk *chunk,
                       struct tw_notes *notes, struct tw_error *err)
{
    bool is_list = tw_str_equal(key, TW_STR("traceEvents"));
    bool is_text = tw_str_equal(key, TW_STR("systemTraceEvents"));
    int next;

    if (!tw_stream_next(document->input, &next, err))
        return false;
    struct tw_place place = here(document);

    if (is_list && next == '[') {
        tw_input_skip(document->input, 1);
        return begin_part(document, IN_LIST, err);
    }
    if (is_text && next == '"') {
        tw_input_skip(document->input, 1);
        document->lines =
            tw_lines_within(document->input, tw_stream_take_string, tw_ftrace_is_event_line, err);
        return document->lines && begin_part(document, IN_TEXT, err);
    }
    if (next == '{' && !document->is_in_job && tw_str_equal(key, TW_STR("distributedInfo"))) {
        tw_input_skip(document->input, 1);
        document->is_in_job = true;
        return true;
    }
    if (next == '{' && tw_str_equal(key, TW_STR("stackFrames")))
        chunk->form = TW_FORM_STACK_FRAMES;
    if (next == '[' && tw_str_equal(key, TW_STR("samples")))
        chunk->form = TW_FORM_SAMPLES;
    if (chunk->form != TW_FORM_NOTHING)
        return begin_part(document, AMONG_MEMBERS, err) &&
               tw_stream_pass_value(document->input, TW_MAX_PROFILE_BYTES, &chunk->bytes, err);
    if (!tw_stream_pass_value(document->input, KEPT_BYTES, &document->value, err))
        return false;
    if (document->is_in_job) {
        tw_note_job_member(notes, key, tw_buffer_str(&document->value));
        return true;
    }
    tw_note_document_member(notes, &document->base, key, tw_buffer_str(&document->value), place);
    if (document->base.is_given && !document->bases_ns.count)
        tw_notes_set(notes, TW_STR(TW_PROPERTY_TIME_BASE),
                     tw_str_of(tw_label_integer(document->base.ns).text));
    return true;
}

static bool read_member(struct tw_document *document, struct tw_chunk *chunk,
                        struct tw_notes *notes, struct tw_error *err)
{
    struct tw_input *input = document->input;
    int next;

    if (!tw_stream_next(input, &next, err))
        return false;
    if (next == ',' || next == '}') {
        tw_input_skip(input, 1);
        document->stage = next == '}' && !document->is_in_job ? OUTSIDE : AMONG_MEMBERS;
        document->is_in_job &= next == ',';
        return true;
    }
    if (next != '"')
        return note_syntax_error(document, next, notes, err);
    if (!tw_stream_pass_value(input, KEPT_BYTES, &document->key, err) ||
        !tw_stream_next(input, &next, err))
        return false;
    if (next != ':')
        return note_syntax_error(document, next, notes, err);
    tw_input_skip(input, 1);
    struct tw_str quoted = tw_buffer_str(&document->key);

    return read_value(document, (struct tw_str){ quoted.data + 1, quoted.size - 2 }, chunk, notes,
                      err);
}

static bool read_list(struct tw_document *document, struct tw_chunk *chunk, struct tw_notes *notes,
                      struct tw_error *err)
{
    enum tw_list_end how;

    chunk->offset = tw_input_offset(document->input);
    if (!tw_list_read(document->input, &chunk->bytes, &how, err) ||
        !tw_scanner_pad(&chunk->bytes, err))
        return false;
    chunk->form = how == TW_LIST_INPUT_ENDED ? TW_FORM_LAST_EVENTS : TW_FORM_EVENTS;
    if (how == TW_LIST_INPUT_ENDED) /* The format lets a bare list stay open. */
        return end(document, !document->is_object, notes, err);
    if (how == TW_LIST_CLOSED)
        document->stage = document->is_object ? AMONG_MEMBERS : OUTSIDE;
    if (how == TW_LIST_HOLE) /* The parser warns, since it meets the zeros. */
        document->stage = LOST;
    if (how == TW_LIST_OVERSIZED) {
        tw_notes_warn(notes, TW_WARN_OVERSIZED_EVENT, 1, here(document));
        document->stage = LOST;
    }
    return true;
}

static bool read_text(struct tw_document *document, struct tw_chunk *chunk, struct tw_batch *batch,
                      struct tw_error *err)
{
    int next;

    chunk->form = TW_FORM_FTRACE;
    if (tw_lines_read(document->lines, chunk, batch, err) == TW_STEP_FAILED)
        return false;
    if (!tw_lines_ended(document->lines))
        return true;
    tw_lines_close(document->lines);
    document->lines = NULL;
    document->stage = AMONG_MEMBERS;
    if (!tw_stream_next(document->input, &next, err))
        return false;
    if (next == '"') {
        tw_input_skip(document->input, 1);
        tw_buffer_add_byte(&chunk->bytes, '\n'); /* The last line is whole. */
    }
    return tw_buffer_check(&chunk->bytes, err);
}

static bool advance(struct tw_document *document, struct tw_chunk *chunk, struct tw_batch *batch,
                    struct tw_error *err)
{
    switch (document->stage) {
    case OUTSIDE:
        return begin_document(document, &batch->notes, err);
    case AMONG_MEMBERS:
        return read_member(document, chunk, &batch->notes, err);
    case IN_LIST:
        return read_list(document, chunk, &batch->notes, err);
    case IN_TEXT:
        return read_text(document, chunk, batch, err);
    default:
        TW_ASSERT(document->stage == LOST);
        return recover(document, &batch->notes, err);
    }
}

/* Runs the survey until the document of this number has ended. */
static bool survey_through(struct tw_document *document, size_t number, struct tw_error *err)
{
    struct tw_chunk chunk = { 0 };
    struct tw_batch batch = { 0 };

    if (!document->survey) {
        document->unreported = *document->source;
        document->unreported.read_permille = NULL;
        document->survey = tw_document_open(&document->unreported, err);
    }
    struct tw_document *survey = document->survey;
    bool ok = survey;

    while (ok && survey->bases_ns.count <= number && survey->stage != ENDED) {
        tw_buffer_clear(&chunk.bytes);
        tw_batch_clear(&batch);
        chunk.form = TW_FORM_NOTHING;
        ok = tw_go_on(document->source->cancel, err) && advance(survey, &chunk, &batch, err) &&
             tw_notes_check(&batch.notes, err);
    }
    tw_buffer_free(&chunk.bytes);
    tw_batch_free(&batch);
    return ok;
}

/* For a chunk that was just read from the document of this number. */
static bool find_shift(struct tw_document *document, size_t number, int64_t *shift_ns,
                       struct tw_error *err)
{
    TW_ASSERT(number > 0 && number <= document->bases_ns.count);
    int64_t base_ns = document->base.ns;

    if (number < document->bases_ns.count) {
        base_ns = document->bases_ns.items[number];
    } else if (document->is_object && !document->base.is_given) {
        if (!survey_through(document, number, err))
            return false;
        if (number < document->survey->bases_ns.count) /* Unless the file has changed. */
            base_ns = document->survey->bases_ns.items[number];
    }
    *shift_ns = base_ns - document->bases_ns.items[0];
    return true;
}

enum tw_step tw_document_read(struct tw_document *document, struct tw_chunk *chunk,
                              struct tw_batch *batch, struct tw_error *err)
{
    if (document->stage == ENDED)
        return TW_STEP_END;
    size_t number = 0;

    chunk->form = TW_FORM_NOTHING;
    chunk->shift_ns = 0;
    while (chunk->form == TW_FORM_NOTHING && document->stage != ENDED) {
        number = document->bases_ns.count;
        if (!advance(document, chunk, batch, err))
            return TW_STEP_FAILED;
    }
    if (number && chunk->form != TW_FORM_NOTHING &&
        !find_shift(document, number, &chunk->shift_ns, err))
        return TW_STEP_FAILED;
    return TW_STEP_ITEM;
}
