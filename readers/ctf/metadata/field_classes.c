/* The release candidates of CTF 2 had enumerations as classes of their own, and locations as plain
 * arrays. Traces were written so, and are read too. */
#include "readers/ctf/metadata/field_classes.h"

#include <math.h>

/* The field class that is being read. */
struct class
{
    struct tw_ctf_object object;
    const struct tw_ctf_aliases *aliases;
    struct tw_ctf_type type;
};

static struct tw_ctf_items items_of(const struct tw_ctf_object *object, const char *key,
                                    char opener)
{
    return tw_ctf_items_of(object->builder, tw_ctf_object_get(object, key), opener, key);
}

/* Pushes each of "[[1, 3], [7, 7]]". */
static bool push_ranges(struct tw_ctf_builder *builder, struct tw_token token, const char *what,
                        uint32_t meaning)
{
    struct tw_ctf_items ranges = tw_ctf_items_of(builder, token, '[', what);

    for (struct tw_member range, end; tw_ctf_items_next(&ranges, &range);) {
        struct tw_ctf_items ends = tw_ctf_items_of(builder, range.value, '[', what);
        tw_ctf_number values[2] = { 0 };
        size_t count = 0;

        for (; tw_ctf_items_next(&ends, &end); count++) {
            if (!tw_ctf_token_number(builder, end.value, what, &values[count > 0]))
                return false;
        }
        if (ends.failed)
            return false;
        if (count != 2 || values[0] > values[1])
            return tw_ctf_invalid(builder, "a range in '%s' is not a lower and an upper bound",
                                  what);
        const struct tw_ctf_range item = { (uint64_t)values[0], (uint64_t)values[1], meaning };

        if (!tw_ctf_list_push(builder, &item, sizeof item))
            return false;
    }
    return !ranges.failed;
}

static bool read_selector_ranges(const struct tw_ctf_object *object, struct tw_ctf_ranges *ranges)
{
    static const char key[] = "selector-field-ranges";
    struct tw_ctf_builder *builder = object->builder;
    size_t start = builder->lists.size;

    return push_ranges(builder, tw_ctf_object_get(object, key), key, 0) &&
           (ranges->items = tw_ctf_list_end(builder, start, sizeof *ranges->items, &ranges->count));
}

static bool read_origin(struct tw_ctf_builder *builder, struct tw_token token,
                        struct tw_ctf_location *location)
{
    static const char *const origins[TW_CTF_SCOPES] = {
        "packet-header",
        "packet-context",
        "event-record-header",
        "event-record-common-context",
        "event-record-specific-context",
        "event-record-payload",
    };
    size_t origin;

    if (!tw_ctf_token_choice(builder, token, "origin", origins, TW_CTF_SCOPES, &origin))
        return false;
    *location = (struct tw_ctf_location){ TW_CTF_ABSOLUTE, (enum tw_ctf_scope)origin };
    return true;
}

/* A null leads to the structure above, and so undoes the name before it. */
static bool read_path(struct tw_ctf_items *path, struct tw_ctf_location *location)
{
    struct tw_ctf_builder *builder = path->builder;
    size_t start = builder->lists.size;

    for (struct tw_member item; tw_ctf_items_next(path, &item);) {
        if (tw_ctf_token_is_string(item.value)) {
            tw_name name = tw_ctf_token_intern(builder, item.value);

            if (!tw_ctf_list_push(builder, &name, sizeof name))
                return false;
        } else if (!tw_token_is(&item.value, TW_STR("null"))) {
            return tw_ctf_invalid(builder, "a path takes only names and null");
        } else if (builder->lists.size > start) {
            builder->lists.size -= sizeof(tw_name);
        } else {
            location->levels_up++;
        }
    }
    return !path->failed &&
           (location->path = tw_ctf_list_end(builder, start, sizeof(tw_name), &location->count));
}

static bool read_location(struct class *class, const char *key)
{
    struct tw_ctf_builder *builder = class->object.builder;
    struct tw_ctf_location *location = tw_ctf_alloc(builder, sizeof *location);
    struct tw_token token = tw_ctf_object_get(&class->object, key);
    struct tw_member origin = { TW_NO_TOKEN, TW_NO_TOKEN };
    struct tw_ctf_object object;
    struct tw_ctf_items path;

    class->type.location = location;
    if (!location || !tw_ctf_object_require(&class->object, key))
        return false;
    if (tw_str_starts(token.text, TW_STR("["))) {
        path = tw_ctf_items_of(builder, token, '[', key);
        if (!tw_ctf_items_next(&path, &origin) && path.failed)
            return false;
    } else if (tw_ctf_object_open(&object, builder, token, key) &&
               tw_ctf_object_require(&object, "path")) {
        path = items_of(&object, "path", '[');
        origin.value = tw_ctf_object_get(&object, "origin");
    } else {
        return false;
    }
    return !path.failed && (!origin.value.type || read_origin(builder, origin.value, location)) &&
           read_path(&path, location);
}

static bool read_alignment(struct class *class, const char *key)
{
    tw_ctf_number bits = 1;

    return tw_ctf_object_number(&class->object, key, &bits) &&
           tw_ctf_type_align(class->object.builder, &class->type, bits);
}

static bool read_roles(struct class *class)
{
    static const char *const names[TW_CTF_ROLES] = {
        [TW_CTF_ROLE_CLOCK] = "default-clock-timestamp",
        [TW_CTF_ROLE_EVENT_CLASS] = "event-record-class-id",
        [TW_CTF_ROLE_MAGIC] = "packet-magic-number",
        [TW_CTF_ROLE_UUID] = "metadata-stream-uuid",
        [TW_CTF_ROLE_STREAM_CLASS] = "data-stream-class-id",
        [TW_CTF_ROLE_STREAM] = "data-stream-id",
        [TW_CTF_ROLE_TOTAL_BITS] = "packet-total-length",
        [TW_CTF_ROLE_CONTENT_BITS] = "packet-content-length",
        [TW_CTF_ROLE_END_CLOCK] = "packet-end-default-clock-timestamp",
        [TW_CTF_ROLE_DISCARDED] = "discarded-event-record-counter-snapshot",
        [TW_CTF_ROLE_SEQUENCE] = "packet-sequence-number",
    };
    struct tw_ctf_items roles = items_of(&class->object, "roles", '[');
    size_t role;

    for (struct tw_member item; tw_ctf_items_next(&roles, &item);) {
        if (!tw_ctf_token_choice(roles.builder, item.value, "roles", names, TW_CTF_ROLES, &role))
            return false;
        class->type.roles |= 1U << role;
    }
    return !roles.failed;
}

/* Numbers. */

static bool read_bits(struct class *class)
{
    static const char *const byte_orders[] = { "little-endian", "big-endian" };
    static const char *const bit_orders[] = { "first-to-last", "last-to-first" };
    const struct tw_ctf_object *object = &class->object;
    tw_ctf_number bits = 0;
    size_t is_big = 0;

    if (!tw_ctf_object_require(object, "byte-order") ||
        !tw_ctf_object_choice(object, "byte-order", byte_orders, 2, &is_big))
        return false;
    size_t bit_order = is_big;

    if (!tw_ctf_object_choice(object, "bit-order", bit_orders, 2, &bit_order))
        return false;
    class->type.order = is_big ? TW_CTF_BIG_ENDIAN : TW_CTF_LITTLE_ENDIAN;
    class->type.is_reversed = bit_order != is_big;
    return tw_ctf_object_number(object, "length", &bits) &&
           tw_ctf_type_set_bits(object->builder, &class->type, bits) &&
           read_alignment(class, "alignment");
}

static bool read_integer(struct class *class)
{
    struct tw_ctf_builder *builder = class->object.builder;
    size_t start = builder->lists.size;
    uint64_t base = 10;

    if ((class->type.kind == TW_CTF_INTEGER && !read_bits(class)) || !read_roles(class) ||
        !tw_ctf_object_unsigned(&class->object, "preferred-display-base", &base))
        return false;
    struct tw_ctf_items mappings = items_of(&class->object, "mappings", '{');

    class->type.is_hex = base == 16;
    for (struct tw_member item; tw_ctf_items_next(&mappings, &item);) {
        if (!push_ranges(builder, item.value, "mappings", tw_ctf_token_intern(builder, item.key)))
            return false;
    }
    return !mappings.failed && tw_ctf_type_set_mappings(builder, &class->type, start);
}

/* The widths of exponents are those of IEEE 754's binary interchange formats. */
static bool read_real(struct class *class)
{
    if (!read_bits(class))
        return false;
    uint64_t bits = class->type.length;

    class->type.exponent_bits = bits == 16   ? 5
                                : bits == 32 ? 8
                                             : (unsigned)lround(4 * log2((double)bits)) - 13;
    return bits == 16 || bits == 32 || bits == 64 || (bits >= 128 && bits % 32 == 0) ||
           tw_ctf_invalid(class->object.builder, "no floating point number has %u bits",
                          (unsigned)bits);
}

/* Strings, BLOBs and arrays. */

static bool read_length(struct class *class)
{
    if (tw_ctf_object_get(&class->object, "length-field-location").type)
        return read_location(class, "length-field-location");
    return tw_ctf_object_require(&class->object, "length") &&
           tw_ctf_object_unsigned(&class->object, "length", &class->type.length);
}

static bool read_string(struct class *class)
{
    static const char *const encodings[TW_CTF_ENCODINGS] = { "utf-8", "utf-16be", "utf-16le",
                                                             "utf-32be", "utf-32le" };
    size_t encoding = TW_CTF_UTF8;

    if (!tw_ctf_object_choice(&class->object, "encoding", encodings, TW_CTF_ENCODINGS, &encoding))
        return false;
    class->type.encoding = (enum tw_ctf_encoding)encoding;
    return class->type.kind == TW_CTF_STRING || read_length(class);
}

static bool read_blob(struct class *class)
{
    static const struct tw_ctf_type byte = { TW_CTF_INTEGER, .alignment = 8, .length = 8 };

    return read_length(class) && read_roles(class) &&
           tw_ctf_type_set_element(class->object.builder, &class->type,
                                   (struct tw_ctf_member){ .type = &byte });
}

static bool read_array(struct class *class)
{
    struct tw_ctf_member element = { .type = tw_ctf_field_class(
                                         &class->object, "element-field-class", class->aliases) };

    return element.type && read_length(class) && read_alignment(class, "minimum-alignment") &&
           tw_ctf_type_set_element(class->object.builder, &class->type, element);
}

/* Structures, optional fields and variants. */

static bool read_members(struct class *class, const char *key)
{
    struct tw_ctf_builder *builder = class->object.builder;
    struct tw_ctf_items items = items_of(&class->object, key, '[');
    size_t start = builder->lists.size;

    for (struct tw_member item; tw_ctf_items_next(&items, &item);) {
        struct tw_ctf_member member = { 0 };
        struct tw_ctf_object object;

        if (!tw_ctf_object_open(&object, builder, item.value, key) ||
            !tw_ctf_object_require(
                &object, class->type.kind == TW_CTF_VARIANT ? "selector-field-ranges" : "name") ||
            !tw_ctf_object_text(&object, "name", &member.name) ||
            !read_selector_ranges(&object, &member.selected_by) ||
            !(member.type = tw_ctf_field_class(&object, "field-class", class->aliases)))
            return false;
        member.shown = member.name;
        if (!tw_ctf_list_push(builder, &member, sizeof member))
            return false;
    }
    return !items.failed && tw_ctf_type_set_members(builder, &class->type, start);
}

static bool read_structure(struct class *class)
{
    return read_alignment(class, "minimum-alignment") && read_members(class, "member-classes");
}

static bool read_optional(struct class *class)
{
    struct tw_ctf_member content = { .type = tw_ctf_field_class(&class->object, "field-class",
                                                                class->aliases) };

    return content.type && read_location(class, "selector-field-location") &&
           read_selector_ranges(&class->object, &content.selected_by) &&
           tw_ctf_type_set_element(class->object.builder, &class->type, content);
}

static bool read_variant(struct class *class)
{
    return read_location(class, "selector-field-location") && read_members(class, "options");
}

static const struct {
    const char *name;
    bool (*read)(struct class *class);
    struct tw_ctf_type type;
} kinds[] = {
    { "fixed-length-unsigned-integer", read_integer, { TW_CTF_INTEGER } },
    { "fixed-length-signed-integer", read_integer, { TW_CTF_INTEGER, .is_signed = true } },
    { "fixed-length-unsigned-enumeration", read_integer, { TW_CTF_INTEGER } },
    { "fixed-length-signed-enumeration", read_integer, { TW_CTF_INTEGER, .is_signed = true } },
    { "fixed-length-bit-array", read_bits, { TW_CTF_INTEGER, .is_hex = true } },
    { "fixed-length-bit-map", read_bits, { TW_CTF_INTEGER, .is_hex = true } },
    { "fixed-length-boolean", read_bits, { TW_CTF_INTEGER, .is_boolean = true } },
    { "fixed-length-floating-point-number", read_real, { TW_CTF_REAL } },
    { "variable-length-unsigned-integer", read_integer, { TW_CTF_VARINT, 8 } },
    { "variable-length-signed-integer", read_integer, { TW_CTF_VARINT, 8, .is_signed = true } },
    { "variable-length-unsigned-enumeration", read_integer, { TW_CTF_VARINT, 8 } },
    { "variable-length-signed-enumeration", read_integer, { TW_CTF_VARINT, 8, .is_signed = true } },
    { "null-terminated-string", read_string, { TW_CTF_STRING, 8 } },
    { "static-length-string", read_string, { TW_CTF_TEXT, 8 } },
    { "dynamic-length-string", read_string, { TW_CTF_TEXT, 8 } },
    { "static-length-blob", read_blob, { TW_CTF_ARRAY } },
    { "dynamic-length-blob", read_blob, { TW_CTF_ARRAY } },
    { "static-length-array", read_array, { TW_CTF_ARRAY } },
    { "dynamic-length-array", read_array, { TW_CTF_ARRAY } },
    { "structure", read_structure, { TW_CTF_STRUCTURE } },
    { "optional", read_optional, { TW_CTF_OPTIONAL } },
    { "variant", read_variant, { TW_CTF_VARIANT } },
};

static bool read_class(struct class *class)
{
    struct tw_ctf_builder *builder = class->object.builder;
    tw_name name = TW_NO_NAME;

    if (!tw_ctf_object_require(&class->object, "type") ||
        !tw_ctf_object_text(&class->object, "type", &name))
        return false;
    for (size_t i = 0; i < TW_ARRAY_LEN(kinds); i++) {
        if (tw_ctf_name_is(builder->metadata, name, kinds[i].name)) {
            class->type = kinds[i].type;
            return kinds[i].read(class);
        }
    }
    return tw_ctf_invalid(builder, "no field class has the type '%.60s'",
                          tw_ctf_text(builder->metadata, name).data);
}

const struct tw_ctf_type *tw_ctf_field_class(const struct tw_ctf_object *owner, const char *key,
                                             const struct tw_ctf_aliases *aliases)
{
    struct tw_ctf_builder *builder = owner->builder;
    struct tw_token token = tw_ctf_object_get(owner, key);
    struct class class;

    if (tw_ctf_token_is_string(token)) {
        tw_name name = tw_ctf_token_intern(builder, token);
        uint32_t number = tw_map_get(&aliases->by_name, name, 0);

        if (number)
            return aliases->types.items[number - 1];
        tw_error_set(builder->err, TW_ERR_UNREADABLE, "the alias '%.60s' is not declared",
                     tw_ctf_text(builder->metadata, name).data);
        return NULL;
    }
    class.aliases = aliases;
    bool ok = tw_ctf_descend(builder) && tw_ctf_object_require(owner, key) &&
              tw_ctf_object_open(&class.object, builder, token, key) && read_class(&class);

    builder->nesting--;
    return ok ? tw_ctf_type_new(builder, class.type) : NULL;
}
