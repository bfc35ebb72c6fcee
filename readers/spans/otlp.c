/* OpenTelemetry's spans, in protobuf or JSON. Attributes become fields. Nested values, events and
 * links become plain JSON, without the schema's wrappers. */
#include "base/text/cell.h"
#include "readers/spans/message.h"
#include "readers/spans/span.h"

#define NAME(text) TW_STR_INIT(text)

enum { TRACE_ID_BYTES = 16, SPAN_ID_BYTES = 8, STATUS_ERROR = 2, MAX_VALUE_DEPTH = 32 };

/* The fields of each message. A link begins as a span does. */
enum {
    TRACE_ID = 1,
    SPAN_ID,
    TRACE_STATE,
    PARENT_ID,
    SPAN_NAME,
    KIND,
    START,
    END,
    ATTRIBUTES,
    DROPPED_ATTRIBUTES,
    EVENTS,
    DROPPED_EVENTS,
    LINKS,
    DROPPED_LINKS,
    STATUS
};
enum { LINK_ATTRIBUTES = 4 };
enum { EVENT_TIME = 1, EVENT_NAME, EVENT_ATTRIBUTES };
enum { STATUS_MESSAGE = 2, STATUS_CODE };
enum { KEY = 1, VALUE };
enum { STRING = 1, BOOLEAN, INTEGER, DOUBLE, ARRAY, PAIRS, BYTES };
enum { FIRST = 1 }; /* A resource's attributes, a list's values, and a scope's name. */

static const struct tw_field_names span_names = { { [TRACE_ID] = NAME("traceId"),
                                                    NAME("spanId"),
                                                    NAME("traceState"),
                                                    NAME("parentSpanId"),
                                                    NAME("name"),
                                                    NAME("kind"),
                                                    NAME("startTimeUnixNano"),
                                                    NAME("endTimeUnixNano"),
                                                    NAME("attributes"),
                                                    NAME("droppedAttributesCount"),
                                                    NAME("events"),
                                                    NAME("droppedEventsCount"),
                                                    NAME("links"),
                                                    NAME("droppedLinksCount"),
                                                    NAME("status") } };
static const struct tw_field_names link_names = {
    { [TRACE_ID] = NAME("traceId"), NAME("spanId"), [LINK_ATTRIBUTES] = NAME("attributes") }
};
static const struct tw_field_names event_names = {
    { [EVENT_TIME] = NAME("timeUnixNano"), NAME("name"), NAME("attributes") }
};
static const struct tw_field_names status_names = { { [STATUS_MESSAGE] = NAME("message"),
                                                      NAME("code") } };
static const struct tw_field_names pair_names = { { [KEY] = NAME("key"), NAME("value") } };
static const struct tw_field_names value_names = { { [STRING] = NAME("stringValue"),
                                                     NAME("boolValue"),
                                                     NAME("intValue"),
                                                     NAME("doubleValue"),
                                                     NAME("arrayValue"),
                                                     NAME("kvlistValue"),
                                                     NAME("bytesValue") } };
static const struct tw_field_names list_names = { { [FIRST] = NAME("values") } };
static const struct tw_field_names resource_names = { { [FIRST] = NAME("attributes") } };
static const struct tw_field_names scope_names = { { [FIRST] = NAME("name") } };

static struct tw_message_cursor begin(struct tw_span_decoder *decoder, struct tw_str bytes,
                                      const struct tw_field_names *names)
{
    return tw_message_cursor_of(bytes, decoder->is_protobuf, names, &decoder->is_malformed);
}

static void add_hex_byte(struct tw_buffer *out, uint8_t byte)
{
    static const char digits[] = "0123456789abcdef";

    tw_buffer_add(out, (char[]){ digits[byte >> 4], digits[byte & 15] }, 2);
}

/* Rewrites base64 as hexadecimal. False, with `text` as it was, unless it holds `size` bytes. */
static bool convert_base64(struct tw_buffer *text, size_t size)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint8_t bytes[TRACE_ID_BYTES];
    uint32_t bits = 0;

    if (text->size != (size + 2) / 3 * 4 || text->data[text->size - 1] != '=')
        return false;
    for (size_t at = 0, count = 0, held = 0; count < size; at++) {
        int c = text->data[at] == '-' ? '+' : text->data[at] == '_' ? '/' : text->data[at];
        const char *digit = memchr(alphabet, c, sizeof alphabet - 1);

        if (!digit)
            return false;
        bits = bits << 6 | (uint32_t)(digit - alphabet);
        held += 6;
        if (held >= 8) {
            held -= 8;
            bytes[count++] = (uint8_t)(bits >> held);
        }
    }
    text->size = 0;
    for (size_t i = 0; i < size; i++)
        add_hex_byte(text, bytes[i]);
    return true;
}

/* Replaces `out` with bytes as text: in hexadecimal, or as JSON has them. */
static void copy_bytes(const struct tw_message_cursor *field, struct tw_buffer *out)
{
    out->size = 0;
    if (field->names)
        tw_token_copy(&field->token, out);
    for (size_t i = 0; !field->names && i < field->token.text.size; i++)
        add_hex_byte(out, (uint8_t)field->token.text.data[i]);
}

/* The standard has hexadecimal ids in JSON, but generic protobuf writers give base64. */
static void decode_id(const struct tw_message_cursor *field, size_t size, struct tw_buffer *out)
{
    copy_bytes(field, out);
    if (field->names && !convert_base64(out, size))
        tw_lower_case(out);
}

/* Gives a KeyValue's key, and a cursor on the one field of its value, whose number may be 0. */
static struct tw_token split_pair(const struct tw_message_cursor *field,
                                  struct tw_message_cursor *value)
{
    struct tw_message_cursor pair = tw_message_cursor_enter(field, &pair_names);
    struct tw_token key = TW_NO_TOKEN;

    *value = (struct tw_message_cursor){ .token = TW_NO_TOKEN };
    while (tw_message_cursor_next(&pair)) {
        if (pair.number == KEY) {
            key = pair.token;
        } else if (pair.number == VALUE) {
            *value = tw_message_cursor_enter(&pair, &value_names);
            if (!tw_message_cursor_next(value))
                value->number = 0;
        }
    }
    return key;
}

static void write_pair(struct tw_span_decoder *decoder, const struct tw_message_cursor *field,
                       unsigned depth, struct tw_json *json);
static void write_value(struct tw_span_decoder *decoder, const struct tw_message_cursor *value,
                        unsigned depth, struct tw_json *json);

static void write_list(struct tw_span_decoder *decoder, const struct tw_message_cursor *value,
                       unsigned depth, struct tw_json *json)
{
    struct tw_message_cursor list = tw_message_cursor_enter(value, &list_names);

    (value->number == ARRAY ? tw_json_begin_array : tw_json_begin_object)(json, NULL);
    decoder->is_malformed |= depth == MAX_VALUE_DEPTH;
    while (depth < MAX_VALUE_DEPTH && tw_message_cursor_next(&list)) {
        if (list.number == FIRST && value->number == PAIRS) {
            write_pair(decoder, &list, depth + 1, json);
        } else if (list.number == FIRST) {
            struct tw_message_cursor element = tw_message_cursor_enter(&list, &value_names);

            if (!tw_message_cursor_next(&element))
                element.number = 0;
            write_value(decoder, &element, depth + 1, json);
        }
    }
    (value->number == ARRAY ? tw_json_end_array : tw_json_end_object)(json);
}

static void write_value(struct tw_span_decoder *decoder, const struct tw_message_cursor *value,
                        unsigned depth, struct tw_json *json)
{
    double real = tw_wire_real(value->wire.value);
    int64_t integer;

    if (value->number == ARRAY || value->number == PAIRS) {
        write_list(decoder, value, depth, json);
    } else if (value->number == BOOLEAN) {
        tw_json_bool(json, NULL, value->wire.value || TW_TOKEN_IS(value->token, "true"));
    } else if (value->number == INTEGER && tw_message_cursor_integer(value, &integer)) {
        tw_cell_write(tw_cell_integer(integer), json);
    } else if (value->number == DOUBLE &&
               (!value->names || tw_str_to_real(value->token.text, &real))) {
        tw_cell_write(tw_cell_real(real), json);
    } else if (value->number == BYTES) {
        copy_bytes(value, &decoder->text);
        tw_json_str(json, NULL, tw_buffer_str(&decoder->text));
    } else if (value->number) {
        tw_json_str(json, NULL, tw_token_text(&value->token, &decoder->text));
    } else {
        tw_json_raw(json, NULL, TW_STR("null"));
    }
}

static void write_pair(struct tw_span_decoder *decoder, const struct tw_message_cursor *field,
                       unsigned depth, struct tw_json *json)
{
    struct tw_message_cursor value;
    struct tw_token key = split_pair(field, &value);

    tw_cell_write_key(tw_token_text(&key, &decoder->text), json);
    write_value(decoder, &value, depth, json);
}

void tw_otlp_decode_resource(struct tw_span_decoder *decoder, struct tw_str bytes)
{
    struct tw_message_cursor resource = begin(decoder, bytes, &resource_names);

    decoder->service.size = 0;
    tw_json_begin_object(tw_json_restart(&decoder->resource), NULL);
    while (tw_message_cursor_next(&resource)) {
        struct tw_message_cursor value;

        if (resource.number != FIRST)
            continue;
        struct tw_token key = split_pair(&resource, &value);

        if (TW_TOKEN_IS(key, "service.name") && value.number == STRING)
            tw_token_copy(&value.token, &decoder->service);
        else
            write_pair(decoder, &resource, 0, &decoder->resource);
    }
    tw_json_end_object(&decoder->resource);
    decoder->origin = tw_span_keep_origin(decoder);
}

void tw_otlp_decode_scope(struct tw_span_decoder *decoder, struct tw_str bytes)
{
    struct tw_message_cursor scope = begin(decoder, bytes, &scope_names);

    decoder->scope.size = 0;
    while (tw_message_cursor_next(&scope)) {
        if (scope.number == FIRST)
            tw_token_copy(&scope.token, &decoder->scope);
    }
}

static void add_written(struct tw_span_decoder *decoder, struct tw_str name)
{
    tw_fields_add(
        &decoder->fields,
        &(struct tw_field){ name, TW_FIELD_JSON, .text = tw_buffer_str(&decoder->json.out) });
}

static void decode_attribute(struct tw_span_decoder *decoder, const struct tw_message_cursor *field)
{
    struct tw_message_cursor value;
    struct tw_token key = split_pair(field, &value);
    struct tw_str name = tw_token_text(&key, &decoder->key);
    int64_t integer;

    if (value.number == STRING) {
        tw_fields_add_text(&decoder->fields, name, tw_token_text(&value.token, &decoder->text));
    } else if (value.number == INTEGER && tw_message_cursor_integer(&value, &integer)) {
        tw_fields_add_integer(&decoder->fields, name, integer);
    } else {
        write_value(decoder, &value, 0, tw_json_restart(&decoder->json));
        add_written(decoder, name);
    }
}

static void write_event(struct tw_span_decoder *decoder, const struct tw_message_cursor *field)
{
    struct tw_message_cursor event = tw_message_cursor_enter(field, &event_names);
    int64_t ts_ns;

    while (tw_message_cursor_next(&event)) {
        if (event.number == EVENT_TIME && tw_message_cursor_integer(&event, &ts_ns))
            tw_json_int(&decoder->json, "time", ts_ns);
        else if (event.number == EVENT_NAME)
            tw_json_str(&decoder->json, "name", tw_token_text(&event.token, &decoder->text));
        else if (event.number == EVENT_ATTRIBUTES)
            write_pair(decoder, &event, 0, &decoder->json);
    }
}

static void write_link(struct tw_span_decoder *decoder, const struct tw_message_cursor *field)
{
    struct tw_message_cursor link = tw_message_cursor_enter(field, &link_names);

    while (tw_message_cursor_next(&link)) {
        if (link.number == TRACE_ID || link.number == SPAN_ID) {
            decode_id(&link, link.number == TRACE_ID ? TRACE_ID_BYTES : SPAN_ID_BYTES,
                      &decoder->text);
            tw_json_str(&decoder->json, link.number == TRACE_ID ? "trace_id" : "span_id",
                        tw_buffer_str(&decoder->text));
        } else if (link.number == LINK_ATTRIBUTES) {
            write_pair(decoder, &link, 0, &decoder->json);
        }
    }
}

/* Makes one field of all the span's events, or of all its links. */
static void decode_list(struct tw_span_decoder *decoder, struct tw_str bytes, uint32_t number)
{
    struct tw_message_cursor span = begin(decoder, bytes, &span_names);

    tw_json_begin_array(tw_json_restart(&decoder->json), NULL);
    while (tw_message_cursor_next(&span)) {
        if (span.number != number)
            continue;
        tw_json_begin_object(&decoder->json, NULL);
        (number == EVENTS ? write_event : write_link)(decoder, &span);
        tw_json_end_object(&decoder->json);
    }
    tw_json_end_array(&decoder->json);
    add_written(decoder, span_names.of[number]);
}

static void decode_status(struct tw_span_decoder *decoder, const struct tw_message_cursor *field)
{
    struct tw_message_cursor status = tw_message_cursor_enter(field, &status_names);

    while (tw_message_cursor_next(&status)) {
        int64_t code = 0;

        if (status.number == STATUS_MESSAGE && status.token.text.size) {
            tw_span_add_token(decoder, TW_STR("otel.status_description"), &status.token);
        } else if (status.number == STATUS_CODE &&
                   (TW_TOKEN_IS(status.token, "STATUS_CODE_ERROR") ||
                    (tw_message_cursor_integer(&status, &code) && code == STATUS_ERROR))) {
            decoder->variant |= TW_SPAN_FAILED;
            tw_fields_add_text(&decoder->fields, TW_STR("otel.status_code"), TW_STR("ERROR"));
        }
    }
}

static void decode_field(struct tw_span_decoder *decoder, const struct tw_message_cursor *field)
{
    int64_t number = 0;

    switch (field->number) {
    case TRACE_ID:
        decode_id(field, TRACE_ID_BYTES, &decoder->trace_id);
        break;
    case SPAN_ID:
    case PARENT_ID:
        decode_id(field, SPAN_ID_BYTES,
                  field->number == SPAN_ID ? &decoder->span_id : &decoder->parent_id);
        break;
    case SPAN_NAME:
        tw_token_copy(&field->token, &decoder->name);
        break;
    case KIND:
        if (tw_message_cursor_integer(field, &number) && number >= 0 && number <= TW_SPAN_CONSUMER)
            decoder->variant = (decoder->variant & ~(unsigned)TW_SPAN_ROLE_MASK) | (unsigned)number;
        else
            tw_span_set_role(decoder, field->token.text);
        break;
    case START:
    case END:
        if (tw_message_cursor_integer(field, &number) && number)
            *(field->number == START ? &decoder->start_ns : &decoder->end_ns) = number;
        break;
    case ATTRIBUTES:
        decode_attribute(decoder, field);
        break;
    case STATUS:
        decode_status(decoder, field);
        break;
    case TRACE_STATE:
        if (field->token.text.size)
            tw_span_add_token(decoder, span_names.of[TRACE_STATE], &field->token);
        break;
    case DROPPED_ATTRIBUTES:
    case DROPPED_EVENTS:
    case DROPPED_LINKS:
        if (tw_message_cursor_integer(field, &number) && number)
            tw_fields_add_integer(&decoder->fields, span_names.of[field->number], number);
        break;
    default:
        break;
    }
}

void tw_otlp_decode_span(struct tw_span_decoder *decoder, struct tw_str bytes)
{
    struct tw_message_cursor span = begin(decoder, bytes, &span_names);
    bool has_events = false;
    bool has_links = false;

    tw_span_use_origin(decoder, decoder->origin);
    while (tw_message_cursor_next(&span)) {
        decode_field(decoder, &span);
        has_events |= span.number == EVENTS;
        has_links |= span.number == LINKS;
    }
    if (has_events)
        decode_list(decoder, bytes, EVENTS);
    if (has_links)
        decode_list(decoder, bytes, LINKS);
    if (decoder->scope.size)
        tw_fields_add_text(&decoder->fields, TW_STR("otel.scope.name"),
                           tw_buffer_str(&decoder->scope));
}

/* A metric may have a name and a description of the same sizes, but has no number in START. */
bool tw_otlp_is_span(struct tw_str bytes)
{
    struct tw_message span;
    bool malformed = false;

    tw_message_read(&span, bytes, &malformed);
    return tw_bytes(&span, TRACE_ID).size == TRACE_ID_BYTES &&
           tw_bytes(&span, SPAN_ID).size == SPAN_ID_BYTES && tw_uint(&span, START);
}

bool tw_otlp_is_other_signal(struct tw_str bytes)
{
    struct tw_message message;
    bool malformed = false;

    tw_message_read(&message, bytes, &malformed);
    return !malformed && !tw_uint(&message, START) &&
           (tw_bytes(&message, TRACE_ID).size != TRACE_ID_BYTES ||
            tw_bytes(&message, SPAN_ID).size != SPAN_ID_BYTES);
}
