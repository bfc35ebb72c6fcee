#include "readers/pprof/reader.h"

#include <inttypes.h>

#include "readers/common/profile/file.h"
#include "readers/common/protobuf.h"
#include "readers/pprof/fields.h"

enum { MAX_TYPES = 32 };

struct sample_type {
    uint32_t measure;
    int64_t scale;
};

/* Its frames are `frames[first]` onwards, the innermost first. */
struct location {
    uint32_t first, count;
};

struct parser {
    struct tw_profile *profile;
    struct tw_message file;
    bool is_malformed;
    TW_ARRAY(struct tw_str) strings;
    TW_ARRAY(struct location) locations;
    TW_ARRAY(tw_name) frames, stack;
    struct tw_map functions, mappings; /* By id: a name. */
    struct tw_map location_places;     /* By id: the index in `locations`, plus one. */
    struct sample_type types[MAX_TYPES];
    size_t type_count;
    struct tw_buffer text;
};

/* Recognising. */

static bool holds_only_numbers(struct tw_str bytes, uint32_t highest_field)
{
    bool is_malformed = false;

    for (struct tw_wire field = tw_wire_of(bytes, &is_malformed); tw_wire_next(&field);)
        is_malformed |= field.type != TW_WIRE_VARINT || field.number > highest_field;
    return !is_malformed;
}

static bool fits(const struct tw_wire *field)
{
    struct tw_message sample;
    bool is_malformed = false;

    switch (field->number) {
    case TW_PPROF_SAMPLE_TYPE:
    case TW_PPROF_PERIOD_TYPE:
        return field->type == TW_WIRE_BYTES && holds_only_numbers(field->bytes, 3);
    case TW_PPROF_MAPPING:
    case TW_PPROF_FUNCTION:
        return field->bytes.size && holds_only_numbers(field->bytes, 15);
    case TW_PPROF_SAMPLE:
        tw_message_read(&sample, field->bytes, &is_malformed);
        return !is_malformed && tw_has(&sample, TW_PPROF_SAMPLE_VALUE);
    case TW_PPROF_LOCATION:
        return field->bytes.size && tw_wire_is_message(field->bytes);
    case TW_PPROF_STRING:
        return field->type == TW_WIRE_BYTES;
    default:
        return field->number > TW_PPROF_PERIOD || field->type == TW_WIRE_VARINT;
    }
}

/* There is no magic number, and the strings may lie beyond the head or a cut. So the fields must
 * have their shapes, and the first string must be empty. A fault after that is damage. */
static bool probe_pprof(const struct tw_probe *probe)
{
    enum { ENOUGH_SAMPLES = 3 };
    size_t counts[TW_PPROF_STRING + 1] = { 0 };
    bool is_malformed = false;

    for (struct tw_wire field = tw_wire_of(probe->head, &is_malformed);
         tw_wire_next(&field) && fits(&field);) {
        if (field.number == TW_PPROF_STRING && !counts[TW_PPROF_STRING] && field.bytes.size)
            return false;
        counts[field.number <= TW_PPROF_STRING ? field.number : 0]++;
    }
    if (!counts[TW_PPROF_SAMPLE_TYPE])
        return false;
    return counts[TW_PPROF_STRING] > 1 ||
           (is_malformed && counts[TW_PPROF_SAMPLE] >= ENOUGH_SAMPLES);
}

/* Reading. */

static struct tw_str string_at(const struct parser *parser, uint64_t index)
{
    return index < parser->strings.count ? parser->strings.items[index] : TW_STR("");
}

static struct tw_str string_of(const struct parser *parser, const struct tw_message *message,
                               unsigned number)
{
    return string_at(parser, tw_uint(message, number));
}

/* Calls `read` for each message in this field of the file. */
static void read_each(struct parser *parser, unsigned number,
                      void (*read)(struct parser *parser, const struct tw_message *message))
{
    struct tw_message message;

    for (struct tw_wire field = tw_message_walk(&parser->file, number);
         tw_profile_goes_on(parser->profile) && tw_wire_find(&field, number);) {
        tw_message_read(&message, field.bytes, &parser->is_malformed);
        read(parser, &message);
    }
}

static void put(struct parser *parser, struct tw_map *map, const struct tw_message *message,
                uint32_t value)
{
    if (tw_profile_check_rows(parser->profile, map->count))
        tw_profile_check_memory(parser->profile,
                                tw_map_put(map, tw_uint(message, TW_PPROF_ID), 0, value));
}

static void read_strings(struct parser *parser)
{
    for (struct tw_wire field = tw_message_walk(&parser->file, TW_PPROF_STRING);
         tw_wire_find(&field, TW_PPROF_STRING) &&
         tw_profile_check_rows(parser->profile, parser->strings.count);)
        tw_profile_check_memory(parser->profile, tw_array_push(&parser->strings, field.bytes));
}

static void read_type(struct parser *parser, const struct tw_message *type)
{
    struct tw_profile *profile = parser->profile;
    struct tw_str name = string_of(parser, type, TW_PPROF_TYPE_NAME);
    size_t place = parser->type_count;
    enum tw_unit unit;

    if (place == MAX_TYPES) {
        tw_profile_fail(profile, TW_ERR_LIMIT, "it has over %d sample types", MAX_TYPES);
        return;
    }
    tw_buffer_clear(&parser->text);
    tw_buffer_add_str(&parser->text, name.size ? name : TW_STR("samples"));
    for (size_t i = 0; i < place; i++) { /* A measure is chosen by its name. */
        if (tw_str_equal(tw_names_text(&profile->names, profile->measures.items[i].name),
                         tw_buffer_str(&parser->text)))
            tw_buffer_printf(&parser->text, " (%zu)", place + 1);
    }
    parser->types[place].scale = tw_unit_scale(string_of(parser, type, TW_PPROF_TYPE_UNIT), &unit);
    parser->types[place].measure =
        tw_profile_measure(profile, tw_buffer_str(&parser->text), unit, (int64_t)place + 1);
    parser->type_count = profile->measures.count;
}

/* The one that the file names, or else the last. */
static void choose_default(struct parser *parser)
{
    struct tw_profile *profile = parser->profile;
    struct tw_str wanted = string_of(parser, &parser->file, TW_PPROF_DEFAULT_TYPE);

    for (size_t i = 0; i < profile->measures.count; i++) {
        struct tw_profile_measure *measure = &profile->measures.items[i];

        if (i + 1 == profile->measures.count ||
            tw_str_equal(tw_names_text(&profile->names, measure->name), wanted)) {
            measure->declared = -1;
            return;
        }
    }
}

static void read_function(struct parser *parser, const struct tw_message *function)
{
    struct tw_str name = string_of(parser, function, TW_PPROF_FUNCTION_NAME);

    if (!name.size)
        name = string_of(parser, function, TW_PPROF_FUNCTION_SYSTEM_NAME);
    if (tw_uint(function, TW_PPROF_FUNCTION_NAME) >= parser->strings.count)
        tw_profile_warn(parser->profile, TW_WARN_BROKEN_STACK);
    put(parser, &parser->functions, function, tw_profile_name(parser->profile, name));
}

/* A frame with no symbol is named after its file, so that its samples add up. */
static void read_mapping(struct parser *parser, const struct tw_message *mapping)
{
    struct tw_str path = string_of(parser, mapping, TW_PPROF_MAPPING_FILE);

    if (!path.size || !tw_profile_charge(parser->profile, 0, path.size))
        return;
    const char *slash = memrchr(path.data, '/', path.size);
    struct tw_str file = slash ? tw_str_between(slash + 1, tw_str_end(path)) : path;

    tw_buffer_clear(&parser->text);
    tw_buffer_printf(&parser->text, path.data[0] == '[' ? "%.*s" : "[%.*s]", TW_STR_ARG(file));
    put(parser, &parser->mappings, mapping,
        tw_profile_name(parser->profile, tw_buffer_str(&parser->text)));
}

static void add_frame(struct parser *parser, tw_name name)
{
    tw_profile_check_memory(parser->profile, tw_array_push(&parser->frames, name));
}

static void read_location(struct parser *parser, const struct tw_message *message)
{
    struct tw_profile *profile = parser->profile;
    struct location location = { (uint32_t)parser->frames.count };
    struct tw_message line;

    for (struct tw_wire field = tw_message_walk(message, TW_PPROF_LOCATION_LINE);
         tw_wire_find(&field, TW_PPROF_LOCATION_LINE) &&
         tw_profile_check_rows(profile, parser->frames.count);) {
        tw_message_read(&line, field.bytes, &parser->is_malformed);
        uint64_t function = tw_uint(&line, TW_PPROF_LINE_FUNCTION);
        tw_name name = tw_map_get(&parser->functions, function, 0);

        if (name || function)
            add_frame(parser, name ? name : tw_profile_missing_name(profile));
    }
    if (parser->frames.count == location.first) {
        tw_name file =
            tw_map_get(&parser->mappings, tw_uint(message, TW_PPROF_LOCATION_MAPPING), 0);

        add_frame(parser, file ? file
                               : tw_names_printf(&profile->names, "0x%" PRIx64,
                                                 tw_uint(message, TW_PPROF_LOCATION_ADDRESS)));
    }
    location.count = (uint32_t)parser->frames.count - location.first;
    tw_profile_check_memory(profile, tw_array_push(&parser->locations, location));
    if (tw_profile_check_rows(profile, parser->locations.count))
        put(parser, &parser->location_places, message, (uint32_t)parser->locations.count);
}

static tw_stack_id stack_of(struct parser *parser, const struct tw_message *sample)
{
    struct tw_profile *profile = parser->profile;
    struct tw_numbers ids = tw_numbers_of(sample, TW_PPROF_SAMPLE_LOCATION, false);
    tw_stack_id stack = TW_NO_STACK;

    parser->stack.count = 0;
    for (uint64_t id;
         tw_numbers_next(&ids, &id) && tw_profile_check_rows(profile, parser->stack.count);) {
        uint32_t place = tw_map_get(&parser->location_places, id, 0);
        struct location location =
            place ? parser->locations.items[place - 1] : (struct location){ 0, 1 };

        for (uint32_t i = 0; i < location.count; i++) {
            tw_name name =
                place ? parser->frames.items[location.first + i] : tw_profile_missing_name(profile);

            tw_profile_check_memory(profile, tw_array_push(&parser->stack, name));
        }
    }
    if (!parser->stack.count)
        return tw_profile_push(profile, stack, tw_profile_name(profile, TW_UNKNOWN_FRAME));
    while (parser->stack.count)
        stack = tw_profile_push(profile, stack, parser->stack.items[--parser->stack.count]);
    return stack;
}

static tw_name labels_of(struct parser *parser, const struct tw_message *sample)
{
    struct tw_message label;

    tw_buffer_clear(&parser->text);
    for (struct tw_wire field = tw_message_walk(sample, TW_PPROF_SAMPLE_LABEL);
         tw_wire_find(&field, TW_PPROF_SAMPLE_LABEL);) {
        tw_message_read(&label, field.bytes, &parser->is_malformed);
        struct tw_label number = tw_label_integer(tw_int(&label, TW_PPROF_LABEL_NUMBER));

        tw_profile_add_label(&parser->text, string_of(parser, &label, TW_PPROF_LABEL_KEY),
                             tw_uint(&label, TW_PPROF_LABEL_TEXT)
                                 ? string_of(parser, &label, TW_PPROF_LABEL_TEXT)
                                 : tw_str_of(number.text));
        if (parser->text.size > TW_MIB(1))
            return tw_profile_fail(parser->profile, TW_ERR_LIMIT,
                                   "a sample has over 1 MiB of labels");
    }
    tw_profile_charge(parser->profile, 0, parser->text.size);
    return tw_profile_labels(parser->profile, &parser->text);
}

static void read_sample(struct parser *parser, const struct tw_message *message)
{
    struct tw_profile *profile = parser->profile;
    struct tw_numbers values = tw_numbers_of(message, TW_PPROF_SAMPLE_VALUE, false);
    int64_t start_ns = tw_int(&parser->file, TW_PPROF_TIME);
    struct tw_profile_sample sample = { .ts_ns = tw_time_is_valid(start_ns) ? start_ns : 0,
                                        .stack = stack_of(parser, message),
                                        .labels = labels_of(parser, message) };
    uint32_t thread = tw_profile_sole_thread(profile);
    size_t count = 0;

    for (uint64_t value; tw_numbers_next(&values, &value); count++) {
        if (count >= parser->type_count ||
            __builtin_mul_overflow((int64_t)value, parser->types[count].scale, &sample.weight)) {
            parser->is_malformed = true;
            continue;
        }
        sample.series =
            tw_profile_series(profile, thread, parser->types[count].measure, TW_SERIES_COUNTED);
        tw_profile_add(profile, sample);
    }
    parser->is_malformed |= count != parser->type_count;
}

static void note_number(struct parser *parser, const char *key, unsigned number)
{
    if (tw_int(&parser->file, number))
        tw_notes_set(&parser->profile->notes, tw_str_of(key),
                     tw_str_of(tw_label_integer(tw_int(&parser->file, number)).text));
}

static void note_properties(struct parser *parser)
{
    struct tw_numbers comments = tw_numbers_of(&parser->file, TW_PPROF_COMMENT, false);
    uint64_t index;

    note_number(parser, "duration_ns", TW_PPROF_DURATION);
    note_number(parser, "period", TW_PPROF_PERIOD);
    if (tw_numbers_next(&comments, &index))
        tw_notes_set(&parser->profile->notes, TW_STR("comment"), string_at(parser, index));
}

static void parse_pprof(struct tw_profile *profile, struct tw_str bytes)
{
    struct parser parser = { profile };

    tw_message_read(&parser.file, bytes, &parser.is_malformed);
    read_strings(&parser);
    if (parser.strings.count < 2)
        tw_profile_fail(profile, TW_ERR_UNREADABLE,
                        "the pprof profile is cut or damaged before its table of strings");
    read_each(&parser, TW_PPROF_SAMPLE_TYPE, read_type);
    choose_default(&parser);
    read_each(&parser, TW_PPROF_FUNCTION, read_function);
    read_each(&parser, TW_PPROF_MAPPING, read_mapping);
    read_each(&parser, TW_PPROF_LOCATION, read_location);
    read_each(&parser, TW_PPROF_SAMPLE, read_sample);
    note_properties(&parser);
    if (parser.is_malformed)
        tw_notes_warn_with(&profile->notes, TW_WARN_DAMAGED_DATA, 1, TW_BYTE(0),
                           "messages that are cut or malformed were read only in part");
    free(parser.strings.items);
    free(parser.locations.items);
    free(parser.frames.items);
    free(parser.stack.items);
    tw_map_free(&parser.functions);
    tw_map_free(&parser.mappings);
    tw_map_free(&parser.location_places);
    tw_buffer_free(&parser.text);
}

static void *open_pprof(const struct tw_source *source, struct tw_error *err)
{
    return tw_profile_file_open(source, parse_pprof, err);
}

const struct tw_reader_class tw_pprof_reader = {
    .id = "pprof",
    .name = "a pprof profile",
    .probe = probe_pprof,
    .open = open_pprof,
    TW_PROFILE_FILE_READER,
};
