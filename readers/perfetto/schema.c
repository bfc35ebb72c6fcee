#include "readers/perfetto/decoder.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/event/fields.h"

enum { MAX_FIELD_NUMBER = 255, MAX_SCHEMAS = 8192, MAX_SCHEMA_BYTES = 8192, MAX_GUESSED_DEPTH = 8 };

struct tw_schema_field {
    struct tw_str name;
    char type;
};

static const char *const tracepoints[] = {
#include "readers/perfetto/tracepoints.inc"
};

static const char *const typed_arguments[] = {
    [5] = "task task.posted_from:l",
    [21] = "log log.location:l log.message:b log.priority",
    [25] = "user_event user_event.action user_event.action_hash:x",
    [26] = "keyed_service keyed_service.name",
    [27] = "legacy_ipc legacy_ipc.message_class legacy_ipc.message_line",
    [28] = "histogram histogram.name_hash:x histogram.name histogram.sample:i histogram.name:h",
    [33] = "source 2=source.file_name source.function_name source.line_number",
    [35] = "message_pump message_pump.sent_messages_in_queue message_pump.io_handler_location:l",
    [38] = ("mojo mojo.watcher_notify_interface_tag mojo.ipc_hash mojo.interface_tag "
            "mojo.interface_method_iid mojo.is_reply mojo.payload_size mojo.data_num_bytes"),
};

void tw_schemas_free(struct tw_schemas *schemas)
{
    for (size_t i = 0; i < schemas->all.count; i++) {
        free(schemas->all.items[i].text);
        free(schemas->all.items[i].fields.items);
    }
    free(schemas->all.items);
    tw_map_free(&schemas->numbers);
}

static bool compile(struct tw_schema *schema)
{
    struct tw_str text = tw_str_of(schema->text);

    schema->name = tw_str_take_until(&text, ' ');
    schema->tracepoint = tw_tracepoint_find(schema->name);
    schema->is_marker = tw_is_typed_marker(schema->name);
    for (int64_t number = 1; text.size; number++) {
        struct tw_str word = tw_str_take_until(&text, ' ');

        if (tw_str_take_digits(&word, &number))
            tw_str_take_char(&word, '=');
        if (number > MAX_FIELD_NUMBER)
            break;
        if (!tw_array_extend(&schema->fields, (size_t)number + 1))
            return false;
        schema->fields.items[number].name = tw_str_take_until(&word, ':');
        schema->fields.items[number].type = word.size ? word.data[0] : '\0';
    }
    return true;
}

static struct tw_schema *add_schema(struct tw_perfetto *in, enum tw_schema_family family,
                                    uint32_t number, struct tw_str text)
{
    struct tw_schemas *schemas = &in->schemas;

    if (tw_array_extend(&schemas->all, schemas->all.count + 1)) {
        struct tw_schema *schema = tw_array_last(&schemas->all);

        schema->text = strndup(text.data, text.size);
        if (schema->text && compile(schema) &&
            tw_map_put(&schemas->numbers, number, family, (uint32_t)schemas->all.count)) {
            if (family == TW_IN_FTRACE_EVENT && number < TW_ARRAY_LEN(schemas->tracepoints))
                schemas->tracepoints[number] = (uint16_t)schemas->all.count;
            return schema;
        }
    }
    tw_fail_memory(&in->err);
    return NULL;
}

static bool uses_interned_data(const struct tw_schema *schema)
{
    for (size_t i = 0; i < schema->fields.count; i++) {
        if (schema->fields.items[i].type && strchr("klbh", schema->fields.items[i].type))
            return true;
    }
    return false;
}

struct tw_schema *tw_schema_for(struct tw_perfetto *in, enum tw_schema_family family,
                                uint32_t number)
{
    uint32_t known = family == TW_IN_FTRACE_EVENT && number < TW_ARRAY_LEN(in->schemas.tracepoints)
                         ? in->schemas.tracepoints[number]
                         : tw_map_get(&in->schemas.numbers, number, family);
    const char *text = NULL;

    if (known)
        return &in->schemas.all.items[known - 1];
    if (family == TW_IN_FTRACE_EVENT && number < TW_ARRAY_LEN(tracepoints))
        text = tracepoints[number];
    if (family == TW_IN_TRACK_EVENT && number < TW_ARRAY_LEN(typed_arguments))
        text = typed_arguments[number];
    struct tw_schema *schema = text ? add_schema(in, family, number, tw_str_of(text)) : NULL;

    if (schema)
        schema->stands_alone = !uses_interned_data(schema);
    return schema;
}

void tw_schema_learn(struct tw_perfetto *in, uint32_t number, struct tw_str descriptor)
{
    enum { NAME = 1, FIELD = 2, FIELD_NUMBER = 3, FIELD_TYPE = 5, INT64 = 3, INT32 = 5 };
    struct tw_message message;
    struct tw_message field;

    if (tw_schema_for(in, TW_IN_FTRACE_EVENT, number) || in->schemas.all.count >= MAX_SCHEMAS ||
        descriptor.size > MAX_SCHEMA_BYTES)
        return;
    tw_message_read(&message, descriptor, &in->malformed);
    in->text.size = 0;
    tw_buffer_add_str(&in->text, tw_bytes(&message, NAME));
    for (struct tw_wire walk = tw_message_walk(&message, FIELD); tw_wire_find(&walk, FIELD);) {
        tw_message_read(&field, walk.bytes, &in->malformed);
        uint64_t type = tw_uint(&field, FIELD_TYPE);

        tw_buffer_printf(&in->text, " %" PRIu64 "=%.*s%s", tw_uint(&field, FIELD_NUMBER),
                         TW_STR_ARG(tw_bytes(&field, NAME)),
                         type == INT64 || type == INT32 ? ":i" : "");
    }
    add_schema(in, TW_IN_FTRACE_EVENT, number, tw_buffer_str(&in->text));
}

/* A message begins with a tag, and most tags are control characters. */
static bool is_text(struct tw_str bytes)
{
    for (size_t length; bytes.size; bytes = tw_str_skip(bytes, length)) {
        length = tw_str_utf8_length(bytes);
        if (!length || ((uint8_t)bytes.data[0] < ' ' && bytes.data[0] != '\n'))
            return false;
    }
    return true;
}

static void write_guessed(struct tw_json *json, const char *key, const struct tw_wire *field,
                          unsigned depth);

/* A run of fields with one number becomes a list. */
static void write_guessed_message(struct tw_json *json, const char *key, struct tw_str message,
                                  unsigned depth)
{
    bool malformed = false;
    struct tw_wire next = tw_wire_of(message, &malformed);
    bool in_list = false;

    tw_json_begin_object(json, key);
    for (bool has_next = tw_wire_next(&next); has_next;) {
        struct tw_wire field = next;
        char number[16];

        has_next = tw_wire_next(&next);
        bool repeats = has_next && next.number == field.number;

        snprintf(number, sizeof number, "%" PRIu32, field.number);
        if (repeats && !in_list)
            tw_json_begin_array(json, number);
        write_guessed(json, repeats || in_list ? NULL : number, &field, depth);
        if (in_list && !repeats)
            tw_json_end_array(json);
        in_list = repeats;
    }
    tw_json_end_object(json);
}

static void write_guessed(struct tw_json *json, const char *key, const struct tw_wire *field,
                          unsigned depth)
{
    if (field->type != TW_WIRE_BYTES) {
        tw_json_int(json, key, (int64_t)field->value);
    } else if (is_text(field->bytes)) {
        tw_json_str(json, key, field->bytes);
    } else if (depth < MAX_GUESSED_DEPTH && tw_wire_is_message(field->bytes)) {
        write_guessed_message(json, key, field->bytes, depth + 1);
    } else {
        tw_json_raw(json, key, TW_STR("\"0x"));
        for (size_t i = 0; i < field->bytes.size; i++) {
            tw_buffer_add_byte(&json->out, "0123456789abcdef"[(uint8_t)field->bytes.data[i] >> 4]);
            tw_buffer_add_byte(&json->out, "0123456789abcdef"[field->bytes.data[i] & 15]);
        }
        tw_buffer_add_byte(&json->out, '"');
    }
}

void tw_write_unknown_bytes(struct tw_json *json, struct tw_str bytes)
{
    write_guessed(json, NULL, &(struct tw_wire){ .type = TW_WIRE_BYTES, .bytes = bytes }, 0);
}

void tw_add_unknown_field(struct tw_perfetto *in, const struct tw_wire *field)
{
    char name[24];

    snprintf(name, sizeof name, "field_%" PRIu32, field->number);
    if (field->type != TW_WIRE_BYTES) {
        tw_fields_add_integer(in->batch, tw_str_of(name), (int64_t)field->value);
    } else if (is_text(field->bytes)) {
        tw_fields_add_text(in->batch, tw_str_of(name), field->bytes);
    } else {
        tw_write_unknown_bytes(&in->json, field->bytes);
        tw_fields_add(in->batch, &(struct tw_field){ tw_str_of(name), TW_FIELD_JSON,
                                                     .text = tw_take_json(&in->json) });
    }
}

struct tw_str tw_describe_location(struct tw_perfetto *in, uint64_t id)
{
    enum { FILE_NAME = 2, FUNCTION = 3, LINE = 4 };
    struct tw_message location;

    tw_message_read(&location, tw_perfetto_interned(in, TW_INTERNED_LOCATION, id), &in->malformed);
    in->text.size = 0;
    tw_buffer_add_str(&in->text, tw_bytes(&location, FUNCTION));
    tw_buffer_add_byte(&in->text, ' ');
    tw_buffer_add_str(&in->text, tw_bytes(&location, FILE_NAME));
    if (tw_has(&location, LINE))
        tw_buffer_printf(&in->text, ":%" PRIu64, tw_uint(&location, LINE));
    return tw_str_trim(tw_buffer_str(&in->text));
}

static inline bool is_plain_integer(char type, uint64_t value)
{
    return type == 'i' || (!type && value <= INT64_MAX);
}

static struct tw_field number_field(struct tw_perfetto *in, struct tw_schema_field known,
                                    uint64_t value)
{
    const struct tw_interned *symbol =
        known.type == 'k' ? tw_sequence_find(in->sequence, TW_INTERNED_KERNEL_SYMBOL, value) : NULL;
    struct tw_field field = { known.name, TW_FIELD_TEXT, .bits = value };

    if (symbol)
        field.text = tw_perfetto_recall(in, tw_interned_bytes(in->sequence, symbol));
    else if (known.type == 'b' || known.type == 'h')
        field.text = tw_perfetto_interned(
            in, known.type == 'b' ? TW_INTERNED_LOG_BODY : TW_INTERNED_HISTOGRAM, value);
    else if (known.type == 'k' || known.type == 'x')
        field.type = TW_FIELD_HEX;
    else
        field.type = known.type == 'i' || value <= INT64_MAX ? TW_FIELD_INTEGER : TW_FIELD_UNSIGNED;
    return field;
}

/* Adds all of a repeated field as one list. */
static void add_list(struct tw_perfetto *in, struct tw_str name, struct tw_str message,
                     uint32_t number)
{
    struct tw_numbers numbers = { tw_wire_of(message, &in->malformed), .number = number };

    tw_json_begin_array(&in->json, NULL);
    for (uint64_t value; tw_numbers_next(&numbers, &value);)
        tw_json_int(&in->json, NULL, (int64_t)value);
    tw_json_end_array(&in->json);
    tw_fields_add(in->batch,
                  &(struct tw_field){ name, TW_FIELD_JSON, .text = tw_take_json(&in->json) });
}

/* Binder's events are matched by these fields, so those of a further machine move with its ids. */
static bool is_binder_id(const struct tw_schema *schema, struct tw_str field)
{
    return tw_str_starts(schema->name, TW_STR("binder_")) &&
           (tw_str_equal(field, TW_STR("debug_id")) || tw_str_equal(field, TW_STR("to_proc")) ||
            tw_str_equal(field, TW_STR("to_thread")));
}

static void add_location(struct tw_perfetto *in, struct tw_event *event, struct tw_str key,
                         uint64_t id, unsigned *free)
{
    tw_name location = tw_perfetto_location(in, id);
    tw_name *slot = tw_layout_put_name(in->layouts, in->batch, event, free, key);

    if (slot)
        *slot = location;
    else
        tw_fields_add_text(in->batch, key,
                           tw_perfetto_recall(in, tw_batch_text(in->batch, location)));
}

void tw_add_message_fields(struct tw_perfetto *in, const struct tw_schema *schema,
                           struct tw_str message, unsigned *free)
{
    struct tw_event *event =
        in->batch->events.count ? tw_array_last(&in->batch->events) : &in->batch->spare;
    uint64_t listed = 0;

    for (struct tw_wire wire = tw_wire_of(message, &in->malformed); tw_wire_next(&wire);) {
        struct tw_schema_field known = schema && wire.number < schema->fields.count
                                           ? schema->fields.items[wire.number]
                                           : (struct tw_schema_field){ 0 };

        if (!known.name.size) {
            tw_add_unknown_field(in, &wire);
        } else if (known.type == 'r') {
            if (!(listed >> wire.number % 64 & 1))
                add_list(in, known.name, message, wire.number);
            listed |= UINT64_C(1) << wire.number % 64;
        } else if (wire.type == TW_WIRE_BYTES) {
            tw_layout_put(in->layouts, in->batch, event, free,
                          &(struct tw_field){ known.name, TW_FIELD_TEXT, .text = wire.bytes });
        } else if (is_plain_integer(known.type, wire.value) && !in->first_id) {
            if (!tw_layout_put_integer(in->layouts, in->batch, event, free, known.name,
                                       (int64_t)wire.value))
                tw_fields_add_integer(in->batch, known.name, (int64_t)wire.value);
        } else if (known.type == 'l') {
            add_location(in, event, known.name, wire.value, free);
        } else {
            struct tw_field field = number_field(in, known, wire.value);

            if (in->first_id && wire.value && is_binder_id(schema, known.name))
                field.bits += (uint64_t)in->first_id;
            tw_layout_put(in->layouts, in->batch, event, free, &field);
        }
    }
}
