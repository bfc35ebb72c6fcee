/* A splitter takes the file apart, and a decoder makes an event of each span. Spans that come
 * before their group's context wait in a spool until the group ends. */
#include "readers/spans/reader.h"

#include "readers/spans/span.h"
#include "readers/spans/spool.h"

struct reader {
    struct tw_splitter splitter;
    struct tw_spool spool;
    struct tw_span_decoder decoder;
    bool has_context, is_spooling, is_unspooling;
    bool has_ended; /* The input has; spans may still be in the spool. */
};

static enum tw_step split(struct tw_splitter *splitter, struct tw_part *part, struct tw_error *err)
{
    return splitter->syntax == TW_SYNTAX_PROTOBUF ? tw_split_protobuf(splitter, part, err)
                                                  : tw_split_json(splitter, part, err);
}

/* Recognising. */

static bool has_member(struct tw_str object, const char *name)
{
    return tw_member_named(object, tw_str_of(name)).type;
}

static bool is_telling(enum tw_span_syntax syntax, const struct tw_part *part)
{
    if (syntax == TW_SYNTAX_JAEGER && part->kind == TW_PART_CONTEXT)
        return tw_str_find(part->bytes, TW_STR("\"serviceName\""));
    if (part->kind != TW_PART_SPAN)
        return false;
    if (syntax == TW_SYNTAX_PROTOBUF)
        return tw_otlp_is_span(part->bytes);
    if (syntax == TW_SYNTAX_ZIPKIN)
        return has_member(part->bytes, "traceId") && has_member(part->bytes, "id") &&
               !has_member(part->bytes, "ph");
    return syntax == TW_SYNTAX_OTLP || has_member(part->bytes, "spanID");
}

/* Whether splitting the file's head in this way gives a span. In a long OTLP file the first may
 * come later, after logs and metrics. */
static bool splits(struct tw_str head, enum tw_span_syntax syntax, enum tw_framing framing)
{
    struct tw_notes notes = { 0 };
    struct tw_splitter splitter = { NULL, syntax, framing, &notes };
    struct tw_part part;
    struct tw_error err;
    bool is_found = false;

    tw_buffer_add_str(&splitter.window, head);
    bool may_be = tw_scanner_pad(&splitter.window, &err);

    while (may_be && !is_found && split(&splitter, &part, &err) == TW_STEP_ITEM) {
        is_found = is_telling(syntax, &part);
        may_be = syntax != TW_SYNTAX_ZIPKIN;
    }
    is_found |=
        syntax == TW_SYNTAX_OTLP && head.size >= TW_PROBE_BYTES && splitter.has_other_signals;
    tw_buffer_free(&splitter.window);
    tw_notes_free(&notes);
    return is_found;
}

static bool splits_as_json(const struct tw_probe *probe, enum tw_span_syntax syntax)
{
    struct tw_str text = tw_str_trim(probe->head);

    return text.size && (text.data[0] == '{' || text.data[0] == '[') &&
           splits(probe->head, syntax, TW_FRAMING_NONE);
}

/* Or TW_FRAMING_COUNT, if it is no OTLP protobuf. */
static enum tw_framing framing_of(struct tw_str head)
{
    enum tw_framing framing = TW_FRAMING_NONE;

    while (framing < TW_FRAMING_COUNT && !splits(head, TW_SYNTAX_PROTOBUF, framing))
        framing++;
    return framing;
}

static bool probe_protobuf(const struct tw_probe *probe)
{
    return framing_of(probe->head) < TW_FRAMING_COUNT;
}

static bool probe_otlp(const struct tw_probe *probe)
{
    return splits_as_json(probe, TW_SYNTAX_OTLP);
}

static bool probe_jaeger(const struct tw_probe *probe)
{
    return splits_as_json(probe, TW_SYNTAX_JAEGER);
}

static bool probe_zipkin(const struct tw_probe *probe)
{
    return splits_as_json(probe, TW_SYNTAX_ZIPKIN);
}

static bool check_zipkin(const struct tw_probe *probe, struct tw_error *err)
{
    return !tw_str_find(probe->head, TW_STR("\"binaryAnnotations\"")) ||
           tw_fail(err, TW_ERR_UNSUPPORTED,
                   "Trace type not supported: '%s' is Zipkin's JSON of version 1; export it "
                   "through /api/v2",
                   probe->path);
}

/* Reading. */

static void close_reader(void *state)
{
    struct reader *reader = state;

    tw_input_close(reader->splitter.input);
    tw_buffer_free(&reader->splitter.window);
    tw_spool_free(&reader->spool);
    tw_span_decoder_free(&reader->decoder);
    free(reader);
}

static void *open_reader(const struct tw_source *source, enum tw_span_syntax syntax,
                         struct tw_error *err)
{
    struct reader *reader = tw_alloc(1, sizeof *reader, err);
    struct tw_str head;

    if (!reader)
        return NULL;
    reader->splitter = (struct tw_splitter){ tw_input_open(source, err), syntax };
    reader->spool.folder = source->scratch_folder;
    reader->decoder.is_protobuf = syntax == TW_SYNTAX_PROTOBUF;
    if (!reader->splitter.input ||
        !tw_input_peek(reader->splitter.input, TW_PROBE_BYTES, &head, err)) {
        close_reader(reader);
        return NULL;
    }
    if (syntax == TW_SYNTAX_PROTOBUF)
        reader->splitter.framing = framing_of(head) % TW_FRAMING_COUNT;
    return reader;
}

static void *open_protobuf(const struct tw_source *source, struct tw_error *err)
{
    return open_reader(source, TW_SYNTAX_PROTOBUF, err);
}

static void *open_otlp(const struct tw_source *source, struct tw_error *err)
{
    return open_reader(source, TW_SYNTAX_OTLP, err);
}

static void *open_jaeger(const struct tw_source *source, struct tw_error *err)
{
    return open_reader(source, TW_SYNTAX_JAEGER, err);
}

static void *open_zipkin(const struct tw_source *source, struct tw_error *err)
{
    return open_reader(source, TW_SYNTAX_ZIPKIN, err);
}

static void decode_span(struct reader *reader, const struct tw_part *part, struct tw_batch *batch)
{
    struct tw_span_decoder *decoder = &reader->decoder;
    enum tw_span_syntax syntax = reader->splitter.syntax;

    if (syntax == TW_SYNTAX_PROTOBUF && tw_otlp_is_other_signal(part->bytes)) {
        tw_notes_warn(&batch->notes, TW_WARN_UNREAD_TELEMETRY, 1, TW_BYTE(part->offset));
        return;
    }
    tw_span_begin(decoder);
    if (syntax == TW_SYNTAX_JAEGER)
        tw_jaeger_decode_span(decoder, part->bytes);
    else if (syntax == TW_SYNTAX_ZIPKIN)
        tw_zipkin_decode_span(decoder, part->bytes);
    else
        tw_otlp_decode_span(decoder, part->bytes);
    tw_span_end(decoder, part->offset, batch);
}

static void decode(struct reader *reader, const struct tw_part *part, struct tw_batch *batch)
{
    struct tw_span_decoder *decoder = &reader->decoder;

    decoder->is_malformed = false;
    if (part->kind == TW_PART_SPAN) {
        decode_span(reader, part, batch);
        return;
    }
    if (part->kind == TW_PART_SCOPE)
        tw_otlp_decode_scope(decoder, part->bytes);
    else if (part->kind == TW_PART_TRACE_ID)
        tw_token_copy(&(struct tw_token){ part->bytes, TW_TOKEN_ESCAPED },
                      &decoder->group_trace_id);
    else if (reader->splitter.syntax == TW_SYNTAX_JAEGER)
        tw_jaeger_decode_processes(decoder, part->bytes);
    else
        tw_otlp_decode_resource(decoder, part->bytes);
    if (decoder->is_malformed)
        tw_notes_warn(&batch->notes, TW_WARN_MALFORMED_SPAN, 1, TW_BYTE(part->offset));
}

static bool must_wait(const struct reader *reader, const struct tw_part *part)
{
    enum tw_span_syntax syntax = reader->splitter.syntax;

    return (part->kind == TW_PART_SPAN || part->kind == TW_PART_SCOPE) &&
           syntax != TW_SYNTAX_ZIPKIN &&
           (reader->is_spooling || !reader->has_context ||
            (syntax == TW_SYNTAX_JAEGER && !reader->decoder.group_trace_id.size));
}

static bool take_spooled(struct reader *reader, struct tw_batch *batch, struct tw_error *err)
{
    struct tw_part part;
    enum tw_step step = tw_spool_take(&reader->spool, &part, err);

    if (step == TW_STEP_ITEM) {
        decode(reader, &part, batch);
    } else {
        reader->has_context = reader->is_spooling = reader->is_unspooling = false;
        tw_span_decoder_forget_context(&reader->decoder);
    }
    return step != TW_STEP_FAILED;
}

static bool take_split(struct reader *reader, struct tw_batch *batch, struct tw_error *err)
{
    struct tw_part part;
    enum tw_step step = split(&reader->splitter, &part, err);

    if (step == TW_STEP_FAILED)
        return false;
    reader->has_ended = step == TW_STEP_END;
    if (reader->has_ended)
        tw_input_warn(reader->splitter.input, &batch->notes);
    if (reader->has_ended || part.kind == TW_PART_GROUP_END) {
        reader->is_unspooling = true;
    } else if (must_wait(reader, &part)) {
        reader->is_spooling = true;
        return tw_spool_add(&reader->spool, &part, err);
    } else {
        reader->has_context |= part.kind == TW_PART_CONTEXT;
        decode(reader, &part, batch);
    }
    return true;
}

static enum tw_step read_spans(void *state, struct tw_chunk *chunk, struct tw_batch *batch,
                               struct tw_error *err)
{
    struct reader *reader = state;
    bool ok = true;

    (void)chunk;
    if (reader->has_ended && !reader->is_unspooling)
        return TW_STEP_END;
    reader->splitter.notes = &batch->notes;
    while (ok && !tw_batch_is_full(batch) && (reader->is_unspooling || !reader->has_ended))
        ok = (reader->is_unspooling ? take_spooled : take_split)(reader, batch, err) &&
             tw_span_decoder_check(&reader->decoder, err);
    return ok && tw_batch_check(batch, err) ? TW_STEP_ITEM : TW_STEP_FAILED;
}

#define OF_SPANS .calls = &tw_trace_event_calls, .close = close_reader, .read = read_spans

const struct tw_reader_class tw_otlp_protobuf_reader = { "otlp-protobuf", "OTLP protobuf",
                                                         .probe = probe_protobuf,
                                                         .open = open_protobuf, OF_SPANS };
const struct tw_reader_class tw_otlp_json_reader = { "otlp-json", "OTLP JSON", .probe = probe_otlp,
                                                     .open = open_otlp, OF_SPANS };
const struct tw_reader_class tw_jaeger_reader = { "jaeger-json", "Jaeger JSON",
                                                  .probe = probe_jaeger, .open = open_jaeger,
                                                  OF_SPANS };
const struct tw_reader_class tw_zipkin_reader = { "zipkin-json",         "Zipkin JSON",
                                                  .probe = probe_zipkin, .check = check_zipkin,
                                                  .open = open_zipkin,   OF_SPANS };
