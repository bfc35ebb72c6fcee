#define PCRE2_CODE_UNIT_WIDTH 8
#include "readers/uftrace/arguments.h"

#include <fnmatch.h>
#include <math.h>
#include <pcre2.h>

#include "base/event/fields.h"

enum { MAX_SPECS = 128, MAX_NAME_BYTES = 4096, MAX_MATCH_STEPS = 100000, MAX_VALUE_BYTES = 1024 };

/* A function's specs so far. A later one for the same value replaces the earlier, in its place. */
struct list {
    struct {
        struct tw_str text;
        bool is_exact;
    } specs[MAX_SPECS];
    size_t count;
    bool of_result;
};

/* Values whose rules are past the limit are still kept, as bytes. */
static struct tw_str find_rules(struct tw_str info, const char *key, size_t most_bytes)
{
    struct tw_str rules = tw_uftrace_value(info, key);

    return (struct tw_str){ rules.data, TW_MIN(rules.size, most_bytes) };
}

struct tw_uftrace_specs tw_uftrace_specs_from(struct tw_str info)
{
    return (struct tw_uftrace_specs){
        .rules = { find_rules(info, "argspec:", TW_KIB(16)),
                   find_rules(info, "retspec:", TW_KIB(16)) },
        .automatic_rules = { find_rules(info, "argauto:", TW_KIB(64)),
                             find_rules(info, "retauto:", TW_KIB(64)) },
        .is_glob = tw_str_equal(tw_uftrace_value(info, "pattern_type:"), TW_STR("glob")),
    };
}

void tw_uftrace_specs_free(struct tw_uftrace_specs *specs)
{
    tw_names_free(&specs->lists);
    tw_buffer_free(&specs->scratch);
}

static bool is_literal(struct tw_str pattern)
{
    for (size_t i = 0; i < pattern.size; i++) {
        if (strchr(".?*+-^$|()[]{}", pattern.data[i]))
            return false;
    }
    return true;
}

static bool matches_regex(struct tw_str pattern, struct tw_str name)
{
    int code;
    PCRE2_SIZE at;
    pcre2_code *regex = pcre2_compile((PCRE2_SPTR)pattern.data, pattern.size, 0, &code, &at, NULL);
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    pcre2_match_context *limits = pcre2_match_context_create(NULL);
    bool matches = regex && data && limits && !pcre2_set_match_limit(limits, MAX_MATCH_STEPS) &&
                   pcre2_match(regex, (PCRE2_SPTR)name.data, name.size, 0, 0, data, limits) >= 0;

    pcre2_match_context_free(limits);
    pcre2_match_data_free(data);
    pcre2_code_free(regex);
    return matches;
}

static bool matches_glob(struct tw_str pattern, struct tw_str name)
{
    char *glob = strndup(pattern.data, pattern.size);
    char *text = strndup(name.data, name.size);
    bool matches = glob && text && fnmatch(glob, text, 0) == 0;

    free(glob);
    free(text);
    return matches;
}

static struct tw_str name_of(struct tw_str spec)
{
    spec = tw_str_take_until(&spec, '%');
    return tw_str_take_until(&spec, '/');
}

/* Tells whether `text` had any spec, rather than only a module's name. */
static bool add_specs(struct list *list, struct tw_str text, bool is_exact)
{
    bool has_any = false;

    while (text.size) {
        struct tw_str spec = tw_str_take_until(&text, ',');
        bool is_result = tw_str_starts(spec, TW_STR("retval"));
        size_t at = 0;

        if (!is_result && !tw_str_starts(spec, TW_STR("arg")) &&
            !tw_str_starts(spec, TW_STR("fparg")))
            continue;
        has_any = true;
        while (at < list->count && !tw_str_equal(name_of(list->specs[at].text), name_of(spec)))
            at++;
        if (is_result != list->of_result || at == MAX_SPECS ||
            (at < list->count && list->specs[at].is_exact && !is_exact))
            continue;
        list->specs[at].text = spec;
        list->specs[at].is_exact = is_exact;
        list->count += at == list->count;
    }
    return has_any;
}

/* What the debug information says, or else uftrace's own list of well-known functions. */
static struct tw_str automatic_specs(struct tw_str rules,
                                     const struct tw_uftrace_function *function, bool of_result)
{
    if (function->debug_specs[of_result].size)
        return function->debug_specs[of_result];
    while (rules.size) {
        struct tw_str rule = tw_str_take_until(&rules, ';');

        if (tw_str_equal(tw_str_take_until(&rule, '@'), function->name))
            return rule;
    }
    return TW_STR("");
}

static void collect(struct list *list, const struct tw_uftrace_specs *specs,
                    const struct tw_uftrace_function *function)
{
    struct tw_str rules = specs->rules[list->of_result];
    struct tw_str automatic =
        automatic_specs(specs->automatic_rules[list->of_result], function, list->of_result);
    struct tw_str name = { function->name.data, TW_MIN(function->name.size, MAX_NAME_BYTES) };

    while (rules.size) {
        struct tw_str rule = tw_str_take_until(&rules, ';');
        struct tw_str pattern = tw_str_take_until(&rule, '@');
        bool is_exact = is_literal(pattern);
        bool matches = is_exact         ? tw_str_equal(pattern, name)
                       : specs->is_glob ? matches_glob(pattern, name)
                                        : matches_regex(pattern, name);

        if (matches && !add_specs(list, rule, is_exact))
            add_specs(list, automatic, is_exact);
    }
    if (!list->count)
        add_specs(list, automatic, false);
}

struct tw_str tw_uftrace_specs_of(struct tw_uftrace_specs *specs,
                                  struct tw_uftrace_function *function, bool of_result)
{
    for (size_t side = 0; !function->has_specs && side < 2; side++) {
        struct list list = { .of_result = side };

        collect(&list, specs, function);
        specs->scratch.size = 0;
        for (size_t i = 0; i < list.count; i++)
            tw_buffer_printf(&specs->scratch, "%.*s,", TW_STR_ARG(list.specs[i].text));
        function->specs[side] = tw_names_intern(&specs->lists, tw_buffer_str(&specs->scratch));
    }
    function->has_specs = true;
    return tw_names_text(&specs->lists, function->specs[of_result]);
}

struct value {
    struct tw_str name;
    char format;
    size_t size;
    bool is_sized;
};

/* "arg2/i32", "fparg1/64", "arg1/t24:Type%stack+1". */
static struct value parse_spec(struct tw_str spec, size_t word_bytes)
{
    struct value value = { name_of(spec), 'd', word_bytes };
    int64_t count;

    spec = tw_str_skip(spec, value.name.size);
    if (tw_str_starts(value.name, TW_STR("fp")))
        value.format = 'f';
    if (tw_str_take_char(&spec, '/') && spec.size && !tw_is_digit(spec.data[0])) {
        value.format = spec.data[0];
        spec = tw_str_skip(spec, 1);
    }
    if (value.format == 'c' || value.format == 'f')
        value.size = value.format == 'c' ? 1 : sizeof(double);
    value.is_sized = tw_str_take_digits(&spec, &count);
    if (value.is_sized)
        value.size = (size_t)TW_MIN(value.format == 't' ? count : count / 8, MAX_VALUE_BYTES);
    return value;
}

static struct tw_field real_of(uint64_t bits, size_t size)
{
    struct tw_field field = { .type = TW_FIELD_REAL, .bits = bits };
    uint32_t half = (uint32_t)bits;
    float single;

    memcpy(&single, &half, sizeof single);
    if (size == sizeof single)
        field.real = single;
    return isfinite(field.real) ? field : (struct tw_field){ .type = TW_FIELD_HEX, .bits = bits };
}

static struct tw_field number_of(struct value value, uint64_t bits)
{
    enum { LARGEST_PLAIN = 100000 };
    uint64_t sign = UINT64_C(1) << (8 * value.size - 1);
    struct tw_field field = { .type = TW_FIELD_INTEGER, .bits = (bits ^ sign) - sign };

    if (value.format == 'f')
        return real_of(bits, value.size);
    /* With no type, a whole register was saved: it may hold an int or a pointer. */
    if (value.format == 'd' && !value.is_sized) {
        if (bits <= UINT32_MAX && (int32_t)bits >= -LARGEST_PLAIN)
            field.integer = (int32_t)bits;
        else if (field.integer > LARGEST_PLAIN || field.integer < -LARGEST_PLAIN)
            field = (struct tw_field){ .type = TW_FIELD_HEX, .bits = bits };
    } else if (strchr("uxop", value.format)) {
        field = (struct tw_field){ .type = value.format == 'u' ? TW_FIELD_UNSIGNED : TW_FIELD_HEX,
                                   .bits = bits };
    }
    return field;
}

static void add_value(const struct tw_uftrace_folder *folder, struct value value,
                      struct tw_str bytes, struct tw_batch *batch)
{
    struct tw_field field = { .type = TW_FIELD_TEXT, .text = bytes };

    if (value.format == 's' || value.format == 'S' || value.format == 'c') {
        if (tw_str_equal(bytes, TW_STR("\xff\xff\xff\xff")))
            field.text = TW_STR("NULL");
    } else if (value.format == 't' || !bytes.size || bytes.size > sizeof(uint64_t)) {
        tw_uftrace_add_bytes(batch, value.name, bytes);
        return;
    } else {
        field = number_of(value, tw_uftrace_number(folder, bytes.data, bytes.size));
    }
    field.name = value.name;
    tw_fields_add(batch, &field);
}

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

size_t tw_uftrace_read_values(const struct tw_uftrace_folder *folder, struct tw_str specs,
                              struct tw_str bytes, struct tw_batch *batch)
{
    enum { LENGTH_BYTES = 2, VALUE_ALIGNMENT = 4, RECORD_ALIGNMENT = 8 };
    size_t at = 0;

    while (specs.size) {
        struct value value = parse_spec(tw_str_take_until(&specs, ','), folder->is_32_bit ? 4 : 8);

        if (value.format == 's' || value.format == 'S') {
            if (at + LENGTH_BYTES > bytes.size)
                return 0;
            value.size = (size_t)tw_uftrace_number(folder, bytes.data + at, LENGTH_BYTES);
            at += LENGTH_BYTES;
        }
        if (at + value.size > bytes.size)
            return 0;
        if (batch)
            add_value(folder, value, (struct tw_str){ bytes.data + at, value.size }, batch);
        at = round_up(at + value.size, VALUE_ALIGNMENT);
    }
    at = round_up(at, RECORD_ALIGNMENT);
    return at <= bytes.size ? at : 0;
}

void tw_uftrace_add_bytes(struct tw_batch *batch, struct tw_str name, struct tw_str bytes)
{
    struct tw_buffer digits = { 0 };

    for (size_t i = 0; i < bytes.size; i++)
        tw_buffer_printf(&digits, "%02x", (uint8_t)bytes.data[i]);
    tw_fields_add_text(batch, name, tw_buffer_str(&digits));
    batch->fields.failed |= digits.failed;
    tw_buffer_free(&digits);
}
