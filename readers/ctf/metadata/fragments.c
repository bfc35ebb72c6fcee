/* Where two spellings of a property are read, the second is that of CTF 2's release candidates. */
#include "readers/ctf/metadata/fragments.h"

#include "readers/ctf/metadata/field_classes.h"

enum { RECORD_SEPARATOR = 0x1e };

enum kind { PREAMBLE, ALIAS, TRACE, CLOCK, STREAM, EVENT, KINDS };

static bool read_uuid(const struct tw_ctf_object *object, uint8_t uuid[TW_CTF_UUID_BYTES],
                      tw_name *text)
{
    struct tw_ctf_builder *builder = object->builder;
    struct tw_ctf_items bytes =
        tw_ctf_items_of(builder, tw_ctf_object_get(object, "uuid"), '[', "uuid");
    size_t count = 0;

    for (struct tw_member item; tw_ctf_items_next(&bytes, &item); count++) {
        tw_ctf_number byte;

        if (!tw_ctf_token_number(builder, item.value, "uuid", &byte))
            return false;
        uuid[count % TW_CTF_UUID_BYTES] = (uint8_t)byte;
    }
    if (count == TW_CTF_UUID_BYTES)
        *text = tw_ctf_intern_uuid(builder, uuid);
    return !bytes.failed;
}

/* An extension changes how streams are decoded, so CTF forbids reading on without knowing it. */
static bool refuse_extensions(const struct tw_ctf_object *object)
{
    struct tw_ctf_builder *builder = object->builder;
    struct tw_ctf_items spaces =
        tw_ctf_items_of(builder, tw_ctf_object_get(object, "extensions"), '{', "extensions");

    for (struct tw_member space, extension; tw_ctf_items_next(&spaces, &space);) {
        struct tw_ctf_items extensions = tw_ctf_items_of(builder, space.value, '{', "extensions");

        if (tw_ctf_items_next(&extensions, &extension))
            return tw_ctf_invalid(builder, "it needs the extension '%.*s' of '%.*s'",
                                  TW_STR_ARG(extension.key.text), TW_STR_ARG(space.key.text));
        if (extensions.failed)
            return false;
    }
    return !spaces.failed;
}

static bool read_preamble(const struct tw_ctf_object *object)
{
    struct tw_ctf_metadata *metadata = object->builder->metadata;
    uint64_t version = 0;

    if (!tw_ctf_object_unsigned(object, "version", &version) ||
        !read_uuid(object, metadata->uuid, &metadata->identity))
        return false;
    metadata->has_uuid = metadata->identity;
    return (version == 2 || tw_ctf_invalid(object->builder, "its version is not 2")) &&
           refuse_extensions(object);
}

static bool read_alias(const struct tw_ctf_object *object, struct tw_ctf_aliases *aliases)
{
    const struct tw_ctf_type *type = tw_ctf_field_class(object, "field-class", aliases);
    tw_name name = TW_NO_NAME;

    return type && tw_ctf_object_require(object, "name") &&
           tw_ctf_object_text(object, "name", &name) &&
           ((tw_array_push(&aliases->types, type) &&
             tw_map_put(&aliases->by_name, name, 0, (uint32_t)aliases->types.count)) ||
            tw_fail_memory(object->builder->err));
}

static bool read_scope(const struct tw_ctf_object *object, const char *key,
                       const struct tw_ctf_aliases *aliases, const struct tw_ctf_type **type)
{
    if (!tw_ctf_object_get(object, key).type)
        return true;
    *type = tw_ctf_field_class(object, key, aliases);
    return *type && ((*type)->kind == TW_CTF_STRUCTURE ||
                     tw_ctf_invalid(object->builder, "'%s' must be a structure", key));
}

/* Without a UUID, a trace is known by its namespace, name and uid together. */
static void read_identity(const struct tw_ctf_object *object)
{
    struct tw_ctf_metadata *metadata = object->builder->metadata;
    struct tw_str space = tw_ctf_object_get(object, "namespace").text;
    struct tw_str name = tw_ctf_object_get(object, "name").text;
    struct tw_str uid = tw_ctf_object_get(object, "uid").text;

    if (!metadata->identity && uid.size)
        metadata->identity = tw_names_printf(&metadata->names, "%.*s\"%.*s\"%.*s",
                                             TW_STR_ARG(space), TW_STR_ARG(name), TW_STR_ARG(uid));
}

static bool read_trace(const struct tw_ctf_object *object, const struct tw_ctf_aliases *aliases)
{
    struct tw_ctf_builder *builder = object->builder;
    struct tw_ctf_items settings =
        tw_ctf_items_of(builder, tw_ctf_object_get(object, "environment"), '{', "environment");

    for (struct tw_member item; tw_ctf_items_next(&settings, &item);) {
        struct tw_ctf_setting setting = { tw_ctf_token_intern(builder, item.key) };

        setting.value = tw_ctf_token_intern(builder, item.value);
        if (!tw_ctf_declare(builder, environment, setting))
            return false;
    }
    read_identity(object);
    return !settings.failed && read_scope(object, "packet-header-field-class", aliases,
                                          &builder->metadata->packet_header);
}

static bool read_clock(const struct tw_ctf_object *object)
{
    const char *offset_key =
        tw_ctf_object_get(object, "offset").type ? "offset" : "offset-from-origin";
    struct tw_ctf_clock_declaration clock = { 0 };
    struct tw_ctf_object offset;
    uint8_t uuid[TW_CTF_UUID_BYTES];

    return tw_ctf_object_text(object, "name", &clock.name) &&
           tw_ctf_object_text(object, "id", &clock.name) && read_uuid(object, uuid, &clock.uuid) &&
           tw_ctf_object_text(object, "uid", &clock.uuid) &&
           tw_ctf_object_number(object, "frequency", &clock.frequency) &&
           tw_ctf_object_open(&offset, object->builder, tw_ctf_object_get(object, offset_key),
                              offset_key) &&
           tw_ctf_object_number(&offset, "seconds", &clock.offset_s) &&
           tw_ctf_object_number(&offset, "cycles", &clock.offset_cycles) &&
           tw_ctf_add_clock(object->builder, &clock);
}

static bool read_stream(const struct tw_ctf_object *object, const struct tw_ctf_aliases *aliases)
{
    struct tw_ctf_stream_class stream = { 0 };

    return tw_ctf_object_unsigned(object, "id", &stream.id) &&
           tw_ctf_object_text(object, "default-clock-class-id", &stream.clock) &&
           tw_ctf_object_text(object, "default-clock-class-name", &stream.clock) &&
           read_scope(object, "packet-context-field-class", aliases, &stream.packet_context) &&
           read_scope(object, "event-record-header-field-class", aliases, &stream.event_header) &&
           read_scope(object, "event-record-common-context-field-class", aliases,
                      &stream.common_context) &&
           tw_ctf_declare(object->builder, streams, stream);
}

static bool read_event(const struct tw_ctf_object *object, const struct tw_ctf_aliases *aliases)
{
    struct tw_ctf_event_class event = { .has_stream_id = true };

    return tw_ctf_object_unsigned(object, "id", &event.id) &&
           tw_ctf_object_unsigned(object, "data-stream-class-id", &event.stream_id) &&
           tw_ctf_object_text(object, "name", &event.name) &&
           read_scope(object, "specific-context-field-class", aliases, &event.specific_context) &&
           read_scope(object, "payload-field-class", aliases, &event.payload) &&
           tw_ctf_declare(object->builder, events, event);
}

/* Sets `*kind` once that is known. */
static bool read_fragment(struct tw_ctf_builder *builder, struct tw_token token, bool is_first,
                          struct tw_ctf_aliases *aliases, size_t *kind)
{
    static const char *const names[KINDS] = { "preamble",          "field-class-alias",
                                              "trace-class",       "clock-class",
                                              "data-stream-class", "event-record-class" };
    struct tw_ctf_object object;

    if (!tw_ctf_object_open(&object, builder, token, "fragment") ||
        !tw_ctf_object_require(&object, "type") ||
        !tw_ctf_object_choice(&object, "type", names, KINDS, kind))
        return false;
    if (is_first != (*kind == PREAMBLE))
        return tw_ctf_invalid(builder, "the first fragment, and no other, must be the preamble");
    switch (*kind) {
    case PREAMBLE:
        return read_preamble(&object);
    case ALIAS:
        return read_alias(&object, aliases);
    case TRACE:
        return read_trace(&object, aliases);
    case CLOCK:
        return read_clock(&object);
    case STREAM:
        return read_stream(&object, aliases);
    default:
        return read_event(&object, aliases);
    }
}

/* Passes separators and space, and NULs with which a writer has padded its text. */
static bool find_fragment(struct tw_scanner *scanner)
{
    while (scanner->at < scanner->end &&
           (*scanner->at == RECORD_SEPARATOR || !*scanner->at || tw_is_json_space(*scanner->at)))
        scanner->at++;
    return scanner->at < scanner->end;
}

static bool read_all(struct tw_ctf_builder *builder, struct tw_str text,
                     struct tw_ctf_aliases *aliases)
{
    struct tw_ctf_metadata *metadata = builder->metadata;
    struct tw_scanner scanner = tw_scanner_of(text);
    struct tw_error *err = builder->err;

    for (size_t number = 1; find_fragment(&scanner); number++) {
        struct tw_token token;
        size_t kind = KINDS;

        if (tw_scan_value(&scanner, &token)) {
            if (read_fragment(builder, token, number == 1, aliases, &kind))
                continue;
        } else if (scanner.at >= scanner.end && metadata->events.count) {
            metadata->is_cut = true;
            break;
        } else {
            tw_error_set(err, TW_ERR_UNREADABLE, "it is cut, or not valid JSON");
        }
        if (err->code == TW_ERR_UNREADABLE)
            tw_error_set(err, err->code, "In fragment %zu: %s", number, err->message);
        if (!tw_ctf_tolerate(metadata, err))
            return false;
        if (kind != EVENT || number == 1)
            break;
        builder->lists.size = 0;
    }
    return true;
}

bool tw_ctf_parse_fragments(struct tw_ctf_builder *builder, struct tw_str text)
{
    struct tw_ctf_aliases aliases = { 0 };
    bool ok = read_all(builder, text, &aliases);

    tw_map_free(&aliases.by_name);
    free(aliases.types.items);
    return ok;
}
