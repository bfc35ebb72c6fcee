#include "readers/spans/message.h"

#include "readers/json/numbers.h"
#include "readers/spans/span.h"

struct tw_message_cursor tw_message_cursor_of(struct tw_str bytes, bool is_binary,
                                              const struct tw_field_names *names, bool *malformed)
{
    struct tw_message_cursor cursor = { .wire = tw_wire_of(bytes, malformed) };

    if (!is_binary) {
        cursor.names = names;
        cursor.members = tw_scanner_inside(bytes, '{');
    }
    return cursor;
}

struct tw_message_cursor tw_message_cursor_enter(const struct tw_message_cursor *cursor,
                                                 const struct tw_field_names *names)
{
    return tw_message_cursor_of(cursor->token.text, !cursor->names, names, cursor->wire.malformed);
}

/* Whether `key` is `name` as the schema writes it: "trace_id" for "traceId". */
static bool is_snake_case_of(struct tw_str key, struct tw_str name)
{
    for (size_t i = 0; i < name.size; i++) {
        bool is_capital = name.data[i] >= 'A' && name.data[i] <= 'Z';

        if ((is_capital && !tw_str_take_char(&key, '_')) ||
            !tw_str_take_char(&key, (char)(name.data[i] | ('a' - 'A'))))
            return false;
    }
    return !key.size;
}

/* 0 for a name that is not known. */
static uint32_t number_of(const struct tw_field_names *names, struct tw_str key)
{
    for (uint32_t number = 1; number < TW_ARRAY_LEN(names->of); number++) {
        if (tw_same_name(key, names->of[number]))
            return number;
    }
    for (uint32_t number = 1; number < TW_ARRAY_LEN(names->of); number++) {
        if (is_snake_case_of(key, names->of[number]))
            return number;
    }
    return 0;
}

static bool next_in_json(struct tw_message_cursor *cursor)
{
    struct tw_member member;

    while (!tw_scan_element(&cursor->elements, &cursor->token)) {
        cursor->elements.end = cursor->elements.at;
        if (!tw_scan_member(&cursor->members, &member)) {
            *cursor->wire.malformed |= cursor->members.end - cursor->members.at > 1;
            return false;
        }
        cursor->number = member.key.text.size ? number_of(cursor->names, member.key.text) : 0;
        cursor->token = member.value;
        if (member.value.type == TW_TOKEN_NESTED && member.value.text.data[0] == '[')
            cursor->elements = tw_scanner_inside(member.value.text, '[');
        else if (member.value.type != TW_TOKEN_WORD || tw_token_is_set(&member.value))
            break;
    }
    return true;
}

bool tw_message_cursor_next(struct tw_message_cursor *cursor)
{
    if (cursor->names)
        return next_in_json(cursor);
    if (!tw_wire_next(&cursor->wire))
        return false;
    cursor->number = cursor->wire.number;
    cursor->token = (struct tw_token){ cursor->wire.bytes, TW_TOKEN_STRING };
    return true;
}

bool tw_message_cursor_integer(const struct tw_message_cursor *cursor, int64_t *value)
{
    if (cursor->names)
        return tw_str_to_int(cursor->token.text, value) ||
               tw_whole_number(cursor->token.text, value);
    *value = (int64_t)cursor->wire.value;
    return cursor->wire.type != TW_WIRE_BYTES;
}
