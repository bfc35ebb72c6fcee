#include "readers/ctf/metadata/json_object.h"

enum { LONGEST_QUOTE = 60 };

struct tw_ctf_items tw_ctf_items_of(struct tw_ctf_builder *builder, struct tw_token token,
                                    char opener, const char *what)
{
    struct tw_ctf_items items = { builder, tw_scanner_of(token.text), opener == '[' ? ']' : '}' };

    if (!token.type)
        items.closer = '\0';
    else if (token.type != TW_TOKEN_NESTED || !tw_scan_char(&items.scanner, opener))
        items.failed = !tw_ctf_invalid(builder, "'%s' must be an %s", what,
                                       opener == '[' ? "array" : "object");
    else /* What lies deep is scanned once for each level above it. */
        items.failed =
            !tw_ctf_arena_spend(&builder->metadata->arena, token.text.size, builder->err);
    return items;
}

bool tw_ctf_items_next(struct tw_ctf_items *items, struct tw_member *item)
{
    struct tw_scanner *scanner = &items->scanner;

    if (items->failed || !items->closer || tw_scan_next(scanner) == items->closer)
        return false;
    item->key = TW_NO_TOKEN;
    if ((items->closer == ']' || tw_scan_key(scanner, &item->key)) &&
        tw_scan_value(scanner, &item->value) &&
        (tw_scan_char(scanner, ',') || *scanner->at == items->closer) && scanner->at < scanner->end)
        return true;
    items->failed = true;
    return tw_ctf_invalid(items->builder, "it is not valid JSON");
}

bool tw_ctf_object_open(struct tw_ctf_object *object, struct tw_ctf_builder *builder,
                        struct tw_token token, const char *what)
{
    struct tw_ctf_items items = tw_ctf_items_of(builder, token, '{', what);

    object->builder = builder;
    object->count = 0;
    for (struct tw_member item; tw_ctf_items_next(&items, &item);) {
        if (object->count == TW_CTF_MAX_PROPERTIES)
            return tw_ctf_invalid(builder, "'%s' has more properties than CTF defines", what);
        if (item.value.type != TW_TOKEN_WORD || !tw_token_is(&item.value, TW_STR("null")))
            object->properties[object->count++] = item;
    }
    return !items.failed;
}

struct tw_token tw_ctf_object_get(const struct tw_ctf_object *object, const char *key)
{
    struct tw_str wanted = tw_str_of(key);

    for (size_t i = 0; i < object->count; i++) {
        const struct tw_member *property = &object->properties[i];

        if (tw_str_equal(tw_token_text(&property->key, &object->builder->scratch), wanted))
            return property->value;
    }
    return TW_NO_TOKEN;
}

bool tw_ctf_object_require(const struct tw_ctf_object *object, const char *key)
{
    return tw_ctf_object_get(object, key).type ||
           tw_ctf_invalid(object->builder, "'%s' is missing", key);
}

tw_name tw_ctf_token_intern(struct tw_ctf_builder *builder, struct tw_token token)
{
    return tw_ctf_intern(builder, tw_token_text(&token, &builder->scratch));
}

bool tw_ctf_object_text(const struct tw_ctf_object *object, const char *key, tw_name *text)
{
    struct tw_token token = tw_ctf_object_get(object, key);

    if (!tw_ctf_token_is_string(token))
        return !token.type || tw_ctf_invalid(object->builder, "'%s' must be a string", key);
    *text = tw_ctf_token_intern(object->builder, token);
    return true;
}

bool tw_ctf_token_number(struct tw_ctf_builder *builder, struct tw_token token, const char *what,
                         tw_ctf_number *number)
{
    bool is_negative = tw_str_take_char(&token.text, '-');
    bool ok = token.type == TW_TOKEN_WORD && token.text.size;
    uint64_t value = 0;

    for (size_t i = 0; ok && i < token.text.size; i++)
        ok = tw_is_digit(token.text.data[i]) && !__builtin_mul_overflow(value, 10, &value) &&
             !__builtin_add_overflow(value, token.text.data[i] - '0', &value);
    *number = is_negative ? -(tw_ctf_number)value : value;
    return ok || tw_ctf_invalid(builder, "'%s' takes integers of up to 64 bits", what);
}

bool tw_ctf_object_number(const struct tw_ctf_object *object, const char *key,
                          tw_ctf_number *number)
{
    struct tw_token token = tw_ctf_object_get(object, key);

    return !token.type || tw_ctf_token_number(object->builder, token, key, number);
}

bool tw_ctf_object_unsigned(const struct tw_ctf_object *object, const char *key, uint64_t *number)
{
    tw_ctf_number value = *number;

    if (!tw_ctf_object_number(object, key, &value))
        return false;
    *number = (uint64_t)value;
    return value >= 0 || tw_ctf_invalid(object->builder, "'%s' is negative", key);
}

bool tw_ctf_token_choice(struct tw_ctf_builder *builder, struct tw_token token, const char *what,
                         const char *const *words, size_t count, size_t *choice)
{
    struct tw_str text = tw_token_text(&token, &builder->scratch);

    for (size_t i = 0; i < count; i++) {
        if (words[i] && tw_str_equal(text, tw_str_of(words[i]))) {
            *choice = i;
            return true;
        }
    }
    text.size = TW_MIN(text.size, LONGEST_QUOTE);
    return tw_ctf_invalid(builder, "'%s' cannot be '%.*s'", what, TW_STR_ARG(text));
}

bool tw_ctf_object_choice(const struct tw_ctf_object *object, const char *key,
                          const char *const *words, size_t count, size_t *choice)
{
    struct tw_token token = tw_ctf_object_get(object, key);

    return !token.type || tw_ctf_token_choice(object->builder, token, key, words, count, choice);
}
