#include "readers/perfetto/annotations.h"

#include <math.h>

#include "base/event/fields.h"

enum {
    NAME_ID = 1,
    BOOLEAN = 2,
    UNSIGNED = 3,
    SIGNED = 4,
    REAL = 5,
    TEXT = 6,
    POINTER = 7,
    NESTED = 8,
    JSON = 9,
    NAME = 10,
    MEMBER = 11,
    ELEMENT = 12,
    MESSAGE = 14,
    TEXT_ID = 17,
};
enum { MAX_DEPTH = 32, MAX_JSON_BYTES = 1 << 23 };

static struct tw_str name_of(struct tw_perfetto *in, const struct tw_message *annotation)
{
    return tw_has(annotation, NAME_ID)
               ? tw_perfetto_interned(in, TW_INTERNED_ANNOTATION_NAME, tw_uint(annotation, NAME_ID))
               : tw_bytes(annotation, NAME);
}

static struct tw_field text_field(enum tw_field_type type, struct tw_str text)
{
    return (struct tw_field){ .type = type, .text = text };
}

static struct tw_field boolean_field(bool value)
{
    return text_field(TW_FIELD_JSON, value ? TW_STR("true") : TW_STR("false"));
}

static struct tw_field real_field(uint64_t bits)
{
    double value = tw_wire_real(bits);

    if (isfinite(value))
        return (struct tw_field){ .type = TW_FIELD_REAL, .real = value };
    return text_field(TW_FIELD_TEXT, tw_str_of(isnan(value) ? "NaN"
                                               : value > 0  ? "Infinity"
                                                            : "-Infinity"));
}

static struct tw_field scalar_of(struct tw_perfetto *in, const struct tw_message *value)
{
    if (tw_has(value, SIGNED))
        return (struct tw_field){ .type = TW_FIELD_INTEGER, .integer = tw_int(value, SIGNED) };
    if (tw_has(value, UNSIGNED))
        return (struct tw_field){ .type = TW_FIELD_UNSIGNED, .bits = tw_uint(value, UNSIGNED) };
    if (tw_has(value, POINTER))
        return (struct tw_field){ .type = TW_FIELD_HEX, .bits = tw_uint(value, POINTER) };
    if (tw_has(value, TEXT))
        return text_field(TW_FIELD_TEXT, tw_bytes(value, TEXT));
    if (tw_has(value, TEXT_ID))
        return text_field(TW_FIELD_TEXT, tw_perfetto_interned(in, TW_INTERNED_ANNOTATION_TEXT,
                                                              tw_uint(value, TEXT_ID)));
    if (tw_has(value, BOOLEAN))
        return boolean_field(tw_uint(value, BOOLEAN));
    if (tw_has(value, REAL))
        return real_field(tw_uint(value, REAL));
    return text_field(TW_FIELD_JSON, tw_has(value, JSON) ? tw_bytes(value, JSON) : TW_STR("null"));
}

static void write_scalar(struct tw_json *json, struct tw_field field)
{
    if (field.type == TW_FIELD_TEXT) {
        tw_json_str(json, NULL, field.text);
        return;
    }
    tw_json_raw(json, NULL, field.type == TW_FIELD_HEX ? TW_STR("\"") : TW_STR(""));
    tw_field_format(&field, &json->out);
    if (field.type == TW_FIELD_HEX)
        tw_buffer_add_byte(&json->out, '"');
}

static bool has_room(struct tw_perfetto *in, unsigned depth)
{
    if (depth < MAX_DEPTH && in->json.out.size < MAX_JSON_BYTES)
        return true;
    tw_perfetto_warn(in, TW_WARN_OVERSIZED_ANNOTATION);
    return false;
}

/* The older form of nesting, in which a dictionary's keys and values are in lists of their own. */
static void write_nested(struct tw_perfetto *in, struct tw_str bytes, unsigned depth)
{
    enum { TYPE = 1, KEY = 2, VALUE = 3, ITEM = 4, INTEGER = 5, DOUBLE = 6, BOOL = 7, STRING = 8 };
    enum { DICTIONARY = 1, LIST = 2 };
    struct tw_json *json = &in->json;
    struct tw_message value;

    tw_message_read(&value, bytes, &in->malformed);
    if (tw_uint(&value, TYPE) == DICTIONARY) {
        struct tw_wire keys = tw_message_walk(&value, KEY);
        struct tw_wire values = tw_message_walk(&value, VALUE);

        tw_json_begin_object(json, NULL);
        while (tw_wire_find(&keys, KEY) && tw_wire_find(&values, VALUE) && has_room(in, depth)) {
            tw_json_foreign_key(json, keys.bytes);
            write_nested(in, values.bytes, depth + 1);
        }
        tw_json_end_object(json);
    } else if (tw_uint(&value, TYPE) == LIST) {
        tw_json_begin_array(json, NULL);
        for (struct tw_wire items = tw_message_walk(&value, ITEM);
             tw_wire_find(&items, ITEM) && has_room(in, depth);)
            write_nested(in, items.bytes, depth + 1);
        tw_json_end_array(json);
    } else if (tw_has(&value, INTEGER)) {
        tw_json_int(json, NULL, tw_int(&value, INTEGER));
    } else {
        write_scalar(json, tw_has(&value, DOUBLE) ? real_field(tw_uint(&value, DOUBLE))
                           : tw_has(&value, BOOL)
                               ? boolean_field(tw_uint(&value, BOOL))
                               : text_field(TW_FIELD_TEXT, tw_bytes(&value, STRING)));
    }
}

static bool is_compound(const struct tw_message *value)
{
    return tw_has(value, NESTED) || tw_has(value, MEMBER) || tw_has(value, ELEMENT) ||
           tw_has(value, MESSAGE);
}

static void write_value(struct tw_perfetto *in, const struct tw_message *value, unsigned depth)
{
    unsigned part = tw_has(value, MEMBER) ? MEMBER : ELEMENT;
    struct tw_message inner;

    if (!is_compound(value)) {
        write_scalar(&in->json, scalar_of(in, value));
    } else if (tw_has(value, NESTED)) {
        write_nested(in, tw_bytes(value, NESTED), depth);
    } else if (tw_has(value, MESSAGE)) {
        tw_write_unknown_bytes(&in->json, tw_bytes(value, MESSAGE));
    } else {
        (part == MEMBER ? tw_json_begin_object : tw_json_begin_array)(&in->json, NULL);
        for (struct tw_wire walk = tw_message_walk(value, part);
             tw_wire_find(&walk, part) && has_room(in, depth);) {
            tw_message_read(&inner, walk.bytes, &in->malformed);
            if (part == MEMBER)
                tw_json_foreign_key(&in->json, name_of(in, &inner));
            write_value(in, &inner, depth + 1);
        }
        (part == MEMBER ? tw_json_end_object : tw_json_end_array)(&in->json);
    }
}

void tw_add_annotation(struct tw_perfetto *in, struct tw_str bytes, struct tw_event *event,
                       unsigned *free)
{
    struct tw_message annotation;
    struct tw_field field;

    tw_message_read(&annotation, bytes, &in->malformed);
    if (is_compound(&annotation)) {
        write_value(in, &annotation, 0);
        field = text_field(TW_FIELD_JSON, tw_take_json(&in->json));
    } else {
        field = scalar_of(in, &annotation);
    }
    in->key.size = 0;
    tw_buffer_add_str(&in->key, TW_STR(TW_ANNOTATION_PREFIX));
    tw_buffer_add_str(&in->key, name_of(in, &annotation));
    field.name = tw_buffer_str(&in->key);
    tw_layout_put(in->layouts, in->batch, event, free, &field);
}
