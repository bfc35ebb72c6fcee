/* The typed arguments of track events, named by the protobuf descriptors that the trace holds. */
#include <stdio.h>

#include "base/event/fields.h"
#include "readers/perfetto/decoder.h"

enum { NAME = 1, EXTENDEE = 2, NUMBER = 3, LABEL = 4, TYPE = 5, TYPE_NAME = 6, REPEATED = 3 };
enum { MAX_DEPTH = 16, MAX_NAME_BYTES = 1024, MAX_JSON_BYTES = 1 << 23 };
enum type {
    DOUBLE = 1,
    FLOAT = 2,
    UINT64 = 4,
    FIXED64 = 6,
    FIXED32 = 7,
    BOOL = 8,
    STRING = 9,
    MESSAGE = 11,
    BYTES = 12,
    ENUM = 14,
    SFIXED32 = 15,
    SFIXED64 = 16,
    SINT32 = 17,
    SINT64 = 18,
};

/* The fields in which a file, or a message, declares things. A file has no fields of its own. */
struct scope_fields {
    unsigned field, message, enumeration, extension;
};

static const struct scope_fields of_file = { 0, 4, 5, 7 };
static const struct scope_fields of_message = { 2, 3, 4, 6 };

/* A type is known by its full name, such as ".perfetto.protos.TrackEvent". */
static uint64_t key_of(struct tw_str type_name)
{
    return tw_hash(type_name, TW_HASH_STABLE);
}

static void learn_constants(struct tw_perfetto *in, uint64_t key, const struct tw_message *type)
{
    enum { CONSTANT = 2, CONSTANT_NUMBER = 2 };
    struct tw_message constant;

    for (struct tw_wire walk = tw_message_walk(type, CONSTANT); tw_wire_find(&walk, CONSTANT);) {
        tw_message_read(&constant, walk.bytes, type->malformed);
        tw_perfetto_remember_text(in, TW_KNOWN_PROTO_CONSTANT, key,
                                  tw_uint(&constant, CONSTANT_NUMBER), tw_bytes(&constant, NAME));
    }
}

static void learn_scope(struct tw_perfetto *in, const char *scope, struct tw_wire walk,
                        const struct scope_fields *fields, unsigned depth)
{
    struct tw_message declared;
    char name[MAX_NAME_BYTES];

    while (depth < MAX_DEPTH && tw_wire_next(&walk)) {
        bool is_type = walk.number == fields->message || walk.number == fields->enumeration;

        if (!is_type && walk.number != fields->field && walk.number != fields->extension)
            continue;
        tw_message_read(&declared, walk.bytes, walk.malformed);
        if (!is_type) {
            struct tw_str owner =
                walk.number == fields->field ? tw_str_of(scope) : tw_bytes(&declared, EXTENDEE);

            tw_perfetto_remember_text(in, TW_KNOWN_PROTO_FIELD, key_of(owner),
                                      tw_uint(&declared, NUMBER), walk.bytes);
            continue;
        }
        /* A cut name could be taken for another type's. */
        if (snprintf(name, sizeof name, "%s.%.*s", scope, TW_STR_ARG(tw_bytes(&declared, NAME))) >=
            (int)sizeof name)
            continue;
        if (walk.number == fields->message)
            learn_scope(in, name, tw_wire_of(walk.bytes, walk.malformed), &of_message, depth + 1);
        else
            learn_constants(in, key_of(tw_str_of(name)), &declared);
    }
}

void tw_learn_extensions(struct tw_perfetto *in, const struct tw_message *descriptor)
{
    enum { FILE_SET = 1, SET_FILE = 1, PACKAGE = 2 };
    struct tw_wire files = tw_wire_of(tw_bytes(descriptor, FILE_SET), descriptor->malformed);
    struct tw_message file;
    char scope[MAX_NAME_BYTES];

    while (tw_wire_find(&files, SET_FILE)) {
        tw_message_read(&file, files.bytes, files.malformed);
        struct tw_str package = tw_bytes(&file, PACKAGE);

        snprintf(scope, sizeof scope, "%s%.*s", package.size ? "." : "", TW_STR_ARG(package));
        learn_scope(in, scope, tw_wire_of(files.bytes, files.malformed), &of_file, 0);
    }
}

void tw_read_extensions(struct tw_perfetto *in, struct tw_str bytes)
{
    struct tw_message descriptor;

    tw_message_read(&descriptor, bytes, &in->malformed);
    if (!in->survey.is_done)
        tw_learn_extensions(in, &descriptor);
}

/* What a descriptor says of a field. One that it lacks has no name, and type 0. */
struct described {
    struct tw_str name;
    uint64_t type, type_key;
    bool is_repeated;
};

static struct described describe(struct tw_perfetto *in, uint64_t owner, uint32_t number)
{
    struct tw_message field;

    tw_message_read(&field, tw_perfetto_known_text(in, TW_KNOWN_PROTO_FIELD, owner, number),
                    &in->malformed);
    return (struct described){ tw_bytes(&field, NAME), tw_uint(&field, TYPE),
                               key_of(tw_bytes(&field, TYPE_NAME)),
                               tw_uint(&field, LABEL) == REPEATED };
}

static struct tw_field number_as(struct tw_perfetto *in, const struct described *as, uint64_t bits)
{
    struct tw_field field = { as->name, TW_FIELD_INTEGER, .bits = bits };
    struct tw_str text = TW_STR("");

    if (as->type == DOUBLE || as->type == FLOAT) {
        field.type = TW_FIELD_REAL;
        field.real = as->type == DOUBLE ? tw_wire_real(bits) : tw_wire_float(bits);
    } else if (as->type == SINT32 || as->type == SINT64) {
        field.bits = bits >> 1 ^ (0 - (bits & 1));
    } else if (as->type == SFIXED32) {
        field.integer = (int32_t)bits;
    } else if ((as->type == UINT64 || as->type == FIXED64) && bits > INT64_MAX) {
        field.type = TW_FIELD_UNSIGNED;
    } else if (as->type == BOOL) {
        text = bits ? TW_STR("true") : TW_STR("false");
    } else if (as->type == ENUM) {
        text = tw_perfetto_known_text(in, TW_KNOWN_PROTO_CONSTANT, as->type_key, bits);
    }
    if (text.size)
        field = (struct tw_field){ as->name, as->type == BOOL ? TW_FIELD_JSON : TW_FIELD_TEXT,
                                   .text = text };
    return field;
}

static void write_number(struct tw_perfetto *in, const struct described *as, uint64_t bits)
{
    struct tw_field field = number_as(in, as, bits);

    if (field.type == TW_FIELD_REAL)
        tw_json_real(&in->json, NULL, field.real);
    else if (field.type == TW_FIELD_UNSIGNED)
        tw_json_real(&in->json, NULL, (double)field.bits);
    else if (field.type == TW_FIELD_TEXT)
        tw_json_str(&in->json, NULL, field.text);
    else if (field.type == TW_FIELD_JSON)
        tw_json_raw(&in->json, NULL, field.text);
    else
        tw_json_int(&in->json, NULL, field.integer);
}

static bool has_json_room(struct tw_perfetto *in)
{
    if (in->json.out.size < MAX_JSON_BYTES)
        return true;
    tw_perfetto_warn(in, TW_WARN_OVERSIZED_ANNOTATION);
    return false;
}

static void write_packed(struct tw_perfetto *in, const struct described *as, struct tw_str bytes)
{
    size_t size = as->type == DOUBLE || as->type == FIXED64 || as->type == SFIXED64  ? 8
                  : as->type == FLOAT || as->type == FIXED32 || as->type == SFIXED32 ? 4
                                                                                     : 0;
    struct tw_decoder packed = tw_decoder_of(bytes);

    while (tw_decoder_left(&packed) && has_json_room(in))
        write_number(in, as, size ? tw_wire_fixed(&packed, size) : tw_decode_varint(&packed));
    in->malformed |= packed.failed;
}

static void write_message(struct tw_perfetto *in, uint64_t type, struct tw_str bytes,
                          unsigned depth);

static void write_value(struct tw_perfetto *in, const struct described *as,
                        const struct tw_wire *field, unsigned depth)
{
    if (field->type != TW_WIRE_BYTES)
        write_number(in, as, field->value);
    else if (as->type == STRING)
        tw_json_str(&in->json, NULL, field->bytes);
    else if (as->type == MESSAGE && depth < MAX_DEPTH)
        write_message(in, as->type_key, field->bytes, depth + 1);
    else if (as->is_repeated && as->type != MESSAGE && as->type != BYTES)
        write_packed(in, as, field->bytes);
    else
        tw_write_unknown_bytes(&in->json, field->bytes);
}

/* A run of fields with one number becomes a list. */
static void write_message(struct tw_perfetto *in, uint64_t type, struct tw_str bytes,
                          unsigned depth)
{
    struct tw_wire next = tw_wire_of(bytes, &in->malformed);

    tw_json_begin_object(&in->json, NULL);
    for (bool has_next = tw_wire_next(&next); has_next && has_json_room(in);) {
        const struct described as = describe(in, type, next.number);
        const struct tw_wire first = next;

        has_next = tw_wire_next(&next);
        bool is_list = as.is_repeated || (has_next && next.number == first.number);

        tw_json_foreign_key(
            &in->json, as.name.size ? as.name : tw_str_of(tw_label_integer(first.number).text));
        if (is_list)
            tw_json_begin_array(&in->json, NULL);
        write_value(in, &as, &first, depth);
        for (; has_next && next.number == first.number && has_json_room(in);
             has_next = tw_wire_next(&next))
            write_value(in, &as, &next, depth);
        if (is_list)
            tw_json_end_array(&in->json);
    }
    tw_json_end_object(&in->json);
}

void tw_add_extension(struct tw_perfetto *in, const struct tw_wire *field)
{
    const uint64_t track_event = key_of(TW_STR(".perfetto.protos.TrackEvent"));

    if (!tw_perfetto_known(in, TW_KNOWN_PROTO_FIELD, track_event, field->number))
        tw_survey(in);
    const struct described as = describe(in, track_event, field->number);
    struct tw_field value = { as.name, TW_FIELD_TEXT, .text = field->bytes };

    if (!as.name.size) {
        tw_add_unknown_field(in, field);
        return;
    }
    if (field->type != TW_WIRE_BYTES) {
        value = number_as(in, &as, field->value);
    } else if (as.type != STRING) {
        if (as.is_repeated)
            tw_json_begin_array(&in->json, NULL);
        write_value(in, &as, field, 0);
        if (as.is_repeated)
            tw_json_end_array(&in->json);
        value.type = TW_FIELD_JSON;
        value.text = tw_take_json(&in->json);
    }
    tw_fields_add(in->batch, &value);
}
