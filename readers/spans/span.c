#include "readers/spans/span.h"

#include <strings.h>

#include "readers/json/numbers.h"

enum { BUFFER_COUNT = 11 };

#define BUFFERS_OF(decoder)                                                                        \
    {                                                                                              \
        &(decoder)->group_trace_id, &(decoder)->scope, &(decoder)->trace_id, &(decoder)->span_id,  \
            &(decoder)->parent_id, &(decoder)->name, &(decoder)->service,                          \
            &(decoder)->resource.out, &(decoder)->json.out, &(decoder)->key, &(decoder)->text      \
    }

void tw_span_decoder_free(struct tw_span_decoder *decoder)
{
    struct tw_buffer *buffers[BUFFER_COUNT] = BUFFERS_OF(decoder);

    for (size_t i = 0; i < BUFFER_COUNT; i++)
        tw_buffer_free(buffers[i]);
    tw_names_free(&decoder->context_names);
    tw_map_free(&decoder->origins);
    tw_batch_free(&decoder->fields);
}

bool tw_span_decoder_check(const struct tw_span_decoder *decoder, struct tw_error *err)
{
    const struct tw_buffer *buffers[BUFFER_COUNT] = BUFFERS_OF(decoder);

    for (size_t i = 0; i < BUFFER_COUNT; i++) {
        if (!tw_buffer_check(buffers[i], err))
            return false;
    }
    return tw_names_check(&decoder->context_names, err) && tw_batch_check(&decoder->fields, err);
}

void tw_span_decoder_forget_context(struct tw_span_decoder *decoder)
{
    tw_names_clear(&decoder->context_names);
    tw_map_clear(&decoder->origins);
    decoder->origin = (struct tw_span_origin){ 0 };
    decoder->group_trace_id.size = decoder->scope.size = 0;
}

void tw_span_begin(struct tw_span_decoder *decoder)
{
    decoder->trace_id.size = decoder->span_id.size = decoder->parent_id.size = 0;
    decoder->name.size = decoder->service.size = 0;
    tw_json_restart(&decoder->resource);
    decoder->start_ns = decoder->end_ns = TW_NO_SPAN_TIME;
    decoder->variant = 0;
    tw_batch_clear(&decoder->fields);
    tw_batch_add(&decoder->fields, 0, TW_NO_NAME);
}

static bool is_id(const struct tw_buffer *id)
{
    return id->size && id->size <= TW_MAX_SPAN_ID_BYTES;
}

/* Writers spell "no parent" as an id of zeros too. But a lone "0" may be a made-up span's id. */
static struct tw_str parent_of(const struct tw_span_decoder *decoder)
{
    struct tw_str parent = tw_buffer_str(&decoder->parent_id);

    return tw_str_equal(parent, TW_STR("0000000000000000")) ? TW_STR("") : parent;
}

static void add_fields(struct tw_span_decoder *decoder, uint64_t offset, struct tw_batch *batch)
{
    struct tw_fields fields = tw_fields_of(&decoder->fields, decoder->fields.events.items);
    unsigned role = decoder->variant & TW_SPAN_ROLE_MASK;

    tw_fields_add_text(batch, TW_STR("span_id"), tw_buffer_str(&decoder->span_id));
    tw_fields_add_text(batch, TW_STR("parent_id"), parent_of(decoder));
    if (role)
        tw_fields_add_text(batch, TW_STR("span.kind"), tw_span_role_name(role));
    for (struct tw_field field; tw_fields_next(&fields, &field);)
        tw_fields_add(batch, &field);
    if (decoder->fields.notes.warnings.count)
        tw_notes_warn(&batch->notes, TW_WARN_OVERSIZED_FIELDS, 1, TW_BYTE(offset));
}

void tw_span_end(struct tw_span_decoder *decoder, uint64_t offset, struct tw_batch *batch)
{
    bool has_ids = is_id(&decoder->trace_id) && is_id(&decoder->span_id) &&
                   decoder->parent_id.size <= TW_MAX_SPAN_ID_BYTES;
    bool has_start = decoder->start_ns >= 0 && decoder->start_ns <= TW_TIME_MAX;
    bool has_end =
        has_start && decoder->end_ns >= decoder->start_ns && decoder->end_ns <= TW_TIME_MAX;

    if (!has_ids || decoder->is_malformed)
        tw_notes_warn(&batch->notes, TW_WARN_MALFORMED_SPAN, 1, TW_BYTE(offset));
    if (!has_ids || !decoder->fields.events.count)
        return;
    struct tw_event *event = has_start ? tw_batch_add(batch, decoder->start_ns, TW_NO_NAME)
                                       : tw_batch_add_untimed(batch, TW_EVENT_SPAN);

    event->kind = TW_EVENT_SPAN;
    event->variant = (uint8_t)(decoder->variant | (has_end ? 0 : TW_SPAN_NO_END));
    event->name = tw_batch_intern(batch, tw_buffer_str(&decoder->name));
    event->span.trace_id = tw_batch_intern(batch, tw_buffer_str(&decoder->trace_id));
    event->span.service = tw_batch_intern(batch, tw_buffer_str(&decoder->service));
    event->span.resource = tw_batch_intern(batch, tw_buffer_str(&decoder->resource.out));
    event->span.duration_ns = has_end ? decoder->end_ns - decoder->start_ns : 0;
    event->layout =
        tw_batch_constant(batch, has_end ? "service=s1 duration_ns=n1 trace_id=s0 resource=s2"
                                         : "service=s1 trace_id=s0 resource=s2");
    add_fields(decoder, offset, batch);
}

struct tw_span_origin tw_span_keep_origin(struct tw_span_decoder *decoder)
{
    struct tw_span_origin origin;

    origin.service = tw_names_intern(&decoder->context_names, tw_buffer_str(&decoder->service));
    origin.resource =
        tw_names_intern(&decoder->context_names, tw_buffer_str(&decoder->resource.out));
    decoder->service.size = 0;
    tw_json_restart(&decoder->resource);
    return origin;
}

void tw_span_use_origin(struct tw_span_decoder *decoder, struct tw_span_origin origin)
{
    decoder->service.size = decoder->resource.out.size = 0;
    tw_buffer_add_str(&decoder->service, tw_names_text(&decoder->context_names, origin.service));
    tw_buffer_add_str(&decoder->resource.out,
                      tw_names_text(&decoder->context_names, origin.resource));
}

void tw_span_set_role(struct tw_span_decoder *decoder, struct tw_str word)
{
    tw_str_take(&word, TW_STR("SPAN_KIND_"));
    for (unsigned role = TW_SPAN_INTERNAL; role <= TW_SPAN_CONSUMER; role++) {
        struct tw_str name = tw_span_role_name(role);

        if (word.size == name.size && strncasecmp(word.data, name.data, word.size) == 0)
            decoder->variant = (decoder->variant & ~(unsigned)TW_SPAN_ROLE_MASK) | role;
    }
}

void tw_span_set_micros(struct tw_span_decoder *decoder, const struct tw_token *start,
                        const struct tw_token *duration)
{
    struct tw_fine_time time;

    if (!tw_read_micros(start->text, &time))
        return;
    decoder->start_ns = tw_whole_ns(time);
    if (tw_read_micros(duration->text, &time))
        decoder->end_ns = tw_add_saturating(decoder->start_ns, tw_whole_ns(time));
}

void tw_span_add_token(struct tw_span_decoder *decoder, struct tw_str name,
                       const struct tw_token *value)
{
    struct tw_field field = { name, TW_FIELD_JSON, .text = value->text };
    int64_t integer;

    if (value->type == TW_TOKEN_STRING || value->type == TW_TOKEN_ESCAPED)
        field =
            (struct tw_field){ name, TW_FIELD_TEXT, .text = tw_token_text(value, &decoder->text) };
    else if (value->type == TW_TOKEN_WORD && tw_str_to_int(value->text, &integer))
        field = (struct tw_field){ name, TW_FIELD_INTEGER, .integer = integer };
    else if (!tw_token_is_set(value) || tw_token_is(value, TW_STR("[]")))
        return;
    tw_fields_add(&decoder->fields, &field);
}

void tw_lower_case(struct tw_buffer *text)
{
    for (size_t i = 0; i < text->size; i++)
        text->data[i] |= text->data[i] >= 'A' && text->data[i] <= 'Z' ? 'a' - 'A' : 0;
}

void tw_token_copy(const struct tw_token *token, struct tw_buffer *out)
{
    out->size = 0;
    if (tw_token_is_set(token))
        tw_token_append(token, out);
}

struct tw_scanner tw_scanner_inside(struct tw_str value, char bracket)
{
    static const char nothing[TW_SCANNER_PADDING_BYTES];
    struct tw_scanner scanner = tw_scanner_of(value);

    if (!value.size || value.data[0] != bracket)
        return (struct tw_scanner){ nothing, nothing };
    scanner.at++;
    return scanner;
}

bool tw_scan_element(struct tw_scanner *scanner, struct tw_token *element)
{
    return scanner->at < scanner->end && tw_scan_value(scanner, element) &&
           (tw_scan_char(scanner, ',') || *scanner->at == ']');
}

struct tw_token tw_member_named(struct tw_str object, struct tw_str name)
{
    struct tw_scanner scanner = tw_scanner_inside(object, '{');

    for (struct tw_member member; tw_scan_member(&scanner, &member);) {
        if (tw_token_is(&member.key, name))
            return member.value;
    }
    return TW_NO_TOKEN;
}
