#include "readers/json/members.h"

#include "base/event/fields.h"
#include "readers/json/numbers.h"

static inline struct tw_field field_of(struct tw_json_parser *parser, struct tw_str name,
                                       const struct tw_token *value)
{
    struct tw_field field = { .name = name };

    if (value->type == TW_TOKEN_WORD && tw_plain_integer(value->text, &field.integer)) {
        field.type = TW_FIELD_INTEGER;
    } else if (value->type == TW_TOKEN_WORD && tw_short_real(value->text, &field.real)) {
        field.type = TW_FIELD_REAL;
    } else {
        bool is_string = value->type == TW_TOKEN_STRING || value->type == TW_TOKEN_ESCAPED;

        field.type = is_string ? TW_FIELD_TEXT : TW_FIELD_JSON;
        field.text = tw_token_text(value, &parser->text);
    }
    return field;
}

void tw_json_add_field(struct tw_json_parser *parser, struct tw_str name,
                       const struct tw_token *value)
{
    const struct tw_field field = field_of(parser, name, value);

    tw_fields_add(parser->batch, &field);
}

static inline bool names_a_member(struct tw_str key)
{
#define IS(name) tw_str_equal(key, TW_STR(name))
    return IS("ph") || IS("ts") || IS("id") || IS("cat") || IS("pid") || IS("tid") || IS("dur") ||
           IS("tts") || IS("name") || IS("tdur") || IS("dur_ns");
#undef IS
}

struct tw_str tw_json_field_name(struct tw_json_parser *parser, const struct tw_json_field *field)
{
    if (!field->key)
        return TW_STR("dur");
    if (!field->is_arg || !names_a_member(field->key->text))
        return tw_token_text(field->key, &parser->key);
    parser->key.size = 0;
    tw_buffer_add_str(&parser->key, TW_STR("args."));
    tw_buffer_add_str(&parser->key, field->key->text);
    return tw_buffer_str(&parser->key);
}

/* A call's `address` is always free, and its `gpu` unless its variant says so. An async begin keeps
 * its last number for the duration of a pair. The last name is a track's or a unit's. */
static unsigned free_slots(const struct tw_event *event)
{
    bool is_call = tw_event_is(event, TW_CALL_KINDS);
    bool uses_last_number =
        event->kind == TW_EVENT_ASYNC_BEGIN || (is_call && event->variant & TW_CALL_ON_GPU);

    return TW_NUMBER_SLOT(2) | (uses_last_number ? 0 : TW_NUMBER_SLOT(3)) |
           (is_call || event->kind == TW_EVENT_FLOW ? TW_NAME_SLOT(2) : 0);
}

static inline bool spell(struct tw_json_parser *parser, struct tw_event *event, struct tw_str name,
                         char first, char second)
{
    return !event->fields_size &&
           tw_layout_extend(&parser->layouts, parser->batch, event, name, first, second);
}

static inline bool spell_letter(struct tw_json_parser *parser, struct tw_event *event,
                                struct tw_str name, struct tw_str text)
{
    return text.size == 1 && text.data[0] > ' ' && spell(parser, event, name, '\'', text.data[0]);
}

static void keep_member(struct tw_json_parser *parser, struct tw_event *event, unsigned *free,
                        struct tw_json_field kept)
{
    const struct tw_field field = field_of(parser, tw_json_field_name(parser, &kept), kept.value);
    const unsigned was_free = *free;

    if (field.type != TW_FIELD_TEXT || !tw_json_is_qualifier(&kept) ||
        !spell_letter(parser, event, field.name, field.text)) {
        tw_layout_put(&parser->layouts, parser->batch, event, free, &field);
        kept.slot = was_free ^ *free;
        kept.is_added = !kept.slot;
    }
    if (parser->field_count < TW_LOGGED_FIELDS)
        parser->fields[parser->field_count] = kept;
    parser->field_count++;
}

static void keep_args(struct tw_json_parser *parser, struct tw_event *event, unsigned *free,
                      size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        const struct tw_member *arg = &parser->record.args.items[i];

        keep_member(parser, event, free, (struct tw_json_field){ &arg->key, &arg->value, true });
    }
}

static void keep_category(struct tw_json_parser *parser, struct tw_event *event, bool has_slot)
{
    if (has_slot && spell(parser, event, TW_STR("cat"), 's', '0' + TW_CATEGORY_SLOT)) {
        event->slot.name[TW_CATEGORY_SLOT] = parser->category.name;
    } else {
        tw_json_add_field(parser, TW_STR("cat"), &parser->record.cat);
        parser->adds_category = true;
    }
}

/* How many plain integers the arguments begin with, up to the event's number slots. They are listed
 * before all fields that may have no slot. */
static size_t count_leading_args(const struct tw_json_parser *parser, unsigned free)
{
    enum { LONGEST_KEY = 64 };
    const tw_members *args = &parser->record.args;
    size_t most =
        parser->category.may_be_gpu ? 0 : (size_t)__builtin_popcount(free & TW_NUMBER_SLOTS);
    size_t count = 0;

    for (int64_t number; count < TW_MIN(most, args->count); count++) {
        const struct tw_member *arg = &args->items[count];
        const struct tw_str key = arg->key.text;

        if (arg->value.type != TW_TOKEN_WORD || !tw_plain_integer(arg->value.text, &number) ||
            arg->key.type != TW_TOKEN_STRING || key.size - 1 >= LONGEST_KEY ||
            names_a_member(key) || memchr(key.data, ' ', key.size) ||
            memchr(key.data, '=', key.size))
            break;
    }
    return count;
}

void tw_json_add_fields(struct tw_json_parser *parser, struct tw_event *event)
{
    const struct tw_record *record = &parser->record;
    const tw_name category = parser->category.name;
    /* The category's slot then holds the scope, which is often the category itself. */
    const bool has_scope = event->kind == TW_EVENT_ASYNC_BEGIN ||
                           event->kind == TW_EVENT_ASYNC_END || event->kind == TW_EVENT_FLOW;
    unsigned free = free_slots(event);
    size_t leading = 0;

    parser->field_count = 0;
    parser->adds_category = false;
    if (spell_letter(parser, event, TW_STR("ph"), record->ph.text))
        leading = count_leading_args(parser, free);
    else
        tw_json_add_field(parser, TW_STR("ph"), &record->ph);
    if (category && !has_scope)
        keep_category(parser, event, true);
    if (event->kind == TW_EVENT_CALL_COMPLETE)
        spell(parser, event, TW_STR("dur_ns"), 'n', '1');
    keep_args(parser, event, &free, 0, leading);
    if (category && has_scope)
        keep_category(parser, event,
                      event->slot.name[TW_CATEGORY_SLOT] == category &&
                          record->cat.type == TW_TOKEN_STRING);
    if (event->kind != TW_EVENT_CALL_COMPLETE && record->dur.type)
        keep_member(parser, event, &free, (struct tw_json_field){ NULL, &record->dur });
    keep_args(parser, event, &free, leading, record->args.count);
    for (size_t i = 0; i < record->others.count; i++) {
        const struct tw_member *other = &record->others.items[i];

        keep_member(parser, event, &free, (struct tw_json_field){ &other->key, &other->value });
    }
    if (record->too_many_members)
        tw_json_warn(parser, TW_WARN_TOO_MANY_FIELDS);
}
