#include "readers/json/members.h"

#include "base/event/fields.h"
#include "readers/json/numbers.h"

enum { LONGEST_LAYOUT_KEY = 64 };

static inline void add_field(struct tw_json_parser *parser, struct tw_str name,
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
    tw_fields_add(parser->batch, &field);
}

static inline bool names_a_member(struct tw_str key)
{
#define IS(name) tw_str_equal(key, TW_STR(name))
    return IS("ph") || IS("ts") || IS("id") || IS("cat") || IS("pid") || IS("tid") || IS("dur") ||
           IS("tts") || IS("name") || IS("tdur") || IS("dur_ns");
#undef IS
}

static inline struct tw_str arg_name(struct tw_json_parser *parser, const struct tw_token *key)
{
    if (!names_a_member(key->text))
        return tw_token_text(key, &parser->key);
    parser->key.size = 0;
    tw_buffer_add_str(&parser->key, TW_STR("args."));
    tw_buffer_add_str(&parser->key, key->text);
    return tw_buffer_str(&parser->key);
}

/* Whether a layout can name an argument by this key. */
static bool suits_layout(struct tw_str key)
{
    for (size_t i = 0; i < key.size; i++) {
        if (key.data[i] == ' ' || key.data[i] == '=' || key.data[i] == '\\')
            return false;
    }
    return key.size && key.size <= LONGEST_LAYOUT_KEY && !names_a_member(key);
}

/* Names a layout, and keeps only the arguments that suit one. */
static void spell_layout(struct tw_json_parser *parser, struct tw_json_layout *layout)
{
    struct tw_buffer *text = &parser->key;
    size_t count = 0;

    text->size = 0;
    tw_buffer_add_str(text, TW_STR("ph='"));
    tw_buffer_add_byte(text, (uint8_t)layout->phase);
    if (layout->has_category)
        tw_buffer_add_str(text, TW_STR(" cat=s1"));
    if (layout->has_duration)
        tw_buffer_add_str(text, TW_STR(" dur_ns=n1"));
    for (; count < layout->arg_count && suits_layout(layout->arg_keys[count]); count++) {
        tw_buffer_add_byte(text, ' ');
        tw_buffer_add_str(text, layout->arg_keys[count]);
        tw_buffer_add_str(text, TW_STR("=n"));
        tw_buffer_add_byte(text, (uint8_t)('0' + TW_FIRST_ARG_SLOT + count));
    }
    layout->arg_count = count;
    layout->name = tw_batch_intern(parser->batch, tw_buffer_str(text));
}

/* Finds or makes the layout for `wanted`. It may lack the last arguments, if their keys cannot be
 * spelled in one. */
static inline const struct tw_json_layout *find_layout(struct tw_json_parser *parser,
                                                       const struct tw_json_layout *wanted)
{
    size_t place = (uint8_t)wanted->phase;

    for (size_t i = 0; i < wanted->arg_count; i++)
        place += wanted->arg_keys[i].size * 5;
    struct tw_json_layout *known = &parser->layouts[place % TW_KNOWN_LAYOUTS];
    bool same = known->phase == wanted->phase && known->has_category == wanted->has_category &&
                known->has_duration == wanted->has_duration &&
                known->arg_count == wanted->arg_count;

    for (size_t i = 0; same && i < wanted->arg_count; i++)
        same = tw_same_short_text(known->arg_keys[i], wanted->arg_keys[i]);
    if (TW_UNLIKELY(!same)) {
        *known = *wanted;
        spell_layout(parser, known);
    }
    return known;
}

/* The phase, the category, the duration and the first integer arguments take no room beyond the
 * event's slots. */
static inline const struct tw_json_layout *fill_slots(struct tw_json_parser *parser,
                                                      struct tw_event *event, char phase)
{
    const tw_members *args = &parser->record.args;
    bool has_scope = event->kind == TW_EVENT_ASYNC_BEGIN || event->kind == TW_EVENT_ASYNC_END ||
                     event->kind == TW_EVENT_FLOW;
    /* An async begin keeps its last slot for the duration of a pair. */
    size_t room = TW_SLOT_ARGS - (event->kind == TW_EVENT_ASYNC_BEGIN);
    size_t most = parser->category.may_be_gpu ? 0 : TW_MIN(args->count, room);
    struct tw_json_layout wanted = { .phase = phase,
                                     .has_category = !has_scope && parser->category.name,
                                     .has_duration = event->kind == TW_EVENT_CALL_COMPLETE };

    for (size_t i = 0;
         i < most && args->items[i].value.type == TW_TOKEN_WORD &&
         tw_plain_integer(args->items[i].value.text, &event->slot.number[TW_FIRST_ARG_SLOT + i]);
         i++)
        wanted.arg_keys[wanted.arg_count++] = args->items[i].key.text;
    const struct tw_json_layout *known = find_layout(parser, &wanted);

    if (known->has_category)
        event->slot.name[TW_CATEGORY_SLOT] = parser->category.name;
    event->layout = known->name;
    return known;
}

void tw_json_add_fields(struct tw_json_parser *parser, struct tw_event *event)
{
    static const struct tw_json_layout no_layout;
    const struct tw_record *record = &parser->record;
    const struct tw_json_layout *layout = &no_layout;

    if (record->ph.text.size == 1 && record->ph.text.data[0] > ' ')
        layout = fill_slots(parser, event, record->ph.text.data[0]);
    else
        add_field(parser, TW_STR("ph"), &record->ph);
    if (!layout->has_category && parser->category.name)
        add_field(parser, TW_STR("cat"), &record->cat);
    if (!layout->has_duration && record->dur.type)
        add_field(parser, TW_STR("dur"), &record->dur);
    for (size_t i = layout->arg_count; i < record->args.count; i++) {
        const struct tw_member *arg = &record->args.items[i];

        add_field(parser, arg_name(parser, &arg->key), &arg->value);
    }
    for (size_t i = 0; i < record->others.count; i++) {
        const struct tw_member *other = &record->others.items[i];

        add_field(parser, tw_token_text(&other->key, &parser->key), &other->value);
    }
    if (record->too_many_members)
        tw_json_warn(parser, TW_WARN_TOO_MANY_FIELDS);
}
