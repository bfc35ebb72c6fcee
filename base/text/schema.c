#include "base/text/schema.h"

#include <stdio.h>

#include "base/text/regex.h"

enum { PLACE_BYTES = 200 };

static bool has_type(const json_t *value, const char *type)
{
    static const char *const names[] = {
        [JSON_OBJECT] = "object",   [JSON_ARRAY] = "array", [JSON_STRING] = "string",
        [JSON_INTEGER] = "integer", [JSON_REAL] = "number", [JSON_TRUE] = "boolean",
        [JSON_FALSE] = "boolean",   [JSON_NULL] = "null",
    };

    return strcmp(type, names[json_typeof(value)]) == 0 ||
           (json_is_integer(value) && strcmp(type, "number") == 0);
}

static bool check_type(const json_t *schema, const json_t *value, const char *name,
                       struct tw_error *err)
{
    const char *type = json_string_value(json_object_get(schema, "type"));

    return !type || has_type(value, type) ||
           tw_fail(err, TW_ERR_INVALID, "%s must be of type %s", name, type);
}

static bool check_choices(const json_t *schema, const json_t *value, const char *name,
                          struct tw_error *err)
{
    const json_t *values = json_object_get(schema, "enum");
    const json_t *forms = json_object_get(schema, "anyOf");
    bool is_listed = !values;
    bool fits = !forms;

    for (size_t i = 0; !is_listed && i < json_array_size(values); i++)
        is_listed = json_equal(json_array_get(values, i), value);
    for (size_t i = 0; !fits && i < json_array_size(forms); i++)
        fits = tw_schema_check(json_array_get(forms, i), value, name, err);
    return (is_listed && fits) ||
           tw_fail(err, TW_ERR_INVALID, "%s has none of the values that its schema allows", name);
}

static bool check_bounds(const json_t *schema, const char *lowest, const char *highest,
                         double amount, const char *unit, const char *name, struct tw_error *err)
{
    const json_t *low = json_object_get(schema, lowest);
    const json_t *high = json_object_get(schema, highest);

    if (low && amount < json_number_value(low))
        return tw_fail(err, TW_ERR_INVALID, "%s must be at least %.15g%s", name,
                       json_number_value(low), unit);
    if (high && amount > json_number_value(high))
        return tw_fail(err, TW_ERR_INVALID, "%s must be at most %.15g%s", name,
                       json_number_value(high), unit);
    return true;
}

static bool check_string(const json_t *schema, const json_t *value, const char *name,
                         struct tw_error *err)
{
    const char *pattern = json_string_value(json_object_get(schema, "pattern"));
    struct tw_str text = tw_str_of(json_string_value(value));
    size_t characters = 0;

    for (size_t i = 0; i < text.size; i++)
        characters += (text.data[i] & 0xc0) != 0x80;
    if (!check_bounds(schema, "minLength", "maxLength", (double)characters, " characters long",
                      name, err))
        return false;
    if (!pattern)
        return true;
    struct tw_regex *regex = tw_regex_create(tw_str_of(pattern), err);
    bool ok = regex && (tw_regex_finds(regex, text) ||
                        tw_fail(err, TW_ERR_INVALID, "%s must match %s", name, pattern));

    tw_regex_destroy(regex);
    return ok;
}

static bool check_array(const json_t *schema, const json_t *value, const char *name,
                        struct tw_error *err)
{
    const json_t *items = json_object_get(schema, "items");
    bool ok = check_bounds(schema, "minItems", "maxItems", (double)json_array_size(value),
                           " items long", name, err);

    for (size_t i = 0; ok && items && i < json_array_size(value); i++) {
        char place[PLACE_BYTES];

        snprintf(place, sizeof place, "%.160s[%zu]", name, i);
        ok = tw_schema_check(items, json_array_get(value, i), place, err);
    }
    return ok;
}

static bool check_object(const json_t *schema, const json_t *value, const char *name,
                         struct tw_error *err)
{
    const json_t *required = json_object_get(schema, "required");
    const char *key;
    json_t *member;

    for (size_t i = 0; i < json_array_size(required); i++) {
        key = json_string_value(json_array_get(required, i));
        if (!json_object_get(value, key))
            return tw_fail(err, TW_ERR_INVALID, "%s.%s is missing", name, key);
    }
    json_object_foreach((json_t *)value, key, member)
    {
        const json_t *property = json_object_get(json_object_get(schema, "properties"), key);
        char place[PLACE_BYTES];

        snprintf(place, sizeof place, "%.120s.%.60s", name, key);
        if (!property && json_is_false(json_object_get(schema, "additionalProperties")))
            return tw_fail(err, TW_ERR_INVALID, "%s is not known", place);
        if (property && !tw_schema_check(property, member, place, err))
            return false;
    }
    return true;
}

bool tw_schema_check(const json_t *schema, const json_t *value, const char *name,
                     struct tw_error *err)
{
    if (!check_type(schema, value, name, err) || !check_choices(schema, value, name, err))
        return false;
    if (json_is_number(value))
        return check_bounds(schema, "minimum", "maximum", json_number_value(value), "", name, err);
    if (json_is_string(value))
        return check_string(schema, value, name, err);
    if (json_is_array(value))
        return check_array(schema, value, name, err);
    return !json_is_object(value) || check_object(schema, value, name, err);
}

static bool is_required(const json_t *schema, const char *key)
{
    const json_t *required = json_object_get(schema, "required");

    for (size_t i = 0; i < json_array_size(required); i++) {
        if (strcmp(json_string_value(json_array_get(required, i)), key) == 0)
            return true;
    }
    return false;
}

static bool allow_null(json_t *schema)
{
    json_t *type = json_object_get(schema, "type");
    json_t *values = json_object_get(schema, "enum");
    json_t *forms = json_object_get(schema, "anyOf");

    return (!type || !json_object_set_new(schema, "type", json_pack("[Os]", type, "null"))) &&
           (!values || !json_array_append_new(values, json_null())) &&
           (!forms || !json_array_append_new(forms, json_pack("{ss}", "type", "null")));
}

bool tw_schema_allow_nulls(json_t *schema)
{
    json_t *items = json_object_get(schema, "items");
    const char *key;
    json_t *property;

    json_object_foreach(json_object_get(schema, "properties"), key, property)
    {
        if (!tw_schema_allow_nulls(property) ||
            (!is_required(schema, key) && !allow_null(property)))
            return false;
    }
    return !items || tw_schema_allow_nulls(items);
}

void tw_schema_drop_nulls(const json_t *schema, json_t *value)
{
    const json_t *items = json_object_get(schema, "items");
    const char *key;
    json_t *property;

    for (size_t i = 0; items && i < json_array_size(value); i++)
        tw_schema_drop_nulls(items, json_array_get(value, i));
    json_object_foreach(json_object_get(schema, "properties"), key, property)
    {
        json_t *member = json_object_get(value, key);

        if (json_is_null(member))
            json_object_del(value, key);
        else if (member)
            tw_schema_drop_nulls(property, member);
    }
}
