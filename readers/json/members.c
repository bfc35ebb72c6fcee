#include "readers/json/members.h"

#include "base/fields.h"
#include "readers/json/numbers.h"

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

/* The phase, the category and the duration take no room beyond the event's slots. */
static void set_layout(struct tw_json_parser *parser, struct tw_event *event)
{
    const struct tw_record *record = &parser->record;
    uint8_t phase = (uint8_t)record->ph.text.data[0];
    bool is_letter = record->ph.text.size == 1 && phase > ' ' && phase < TW_PHASE_LETTERS;
    bool slot_is_free = event->kind != TW_EVENT_ASYNC_BEGIN && event->kind != TW_EVENT_ASYNC_END &&
                        event->kind != TW_EVENT_FLOW;
    bool has_category = is_letter && slot_is_free && parser->category.name;
    bool has_duration = event->kind == TW_EVENT_CALL_COMPLETE;

    if (is_letter) {
        tw_name *layout = &parser->layouts[phase][has_category][has_duration];

        if (TW_UNLIKELY(!*layout))
            *layout =
                tw_names_printf(&parser->batch->names, "ph='%c%s%s", phase,
                                has_category ? " cat=s1" : "", has_duration ? " dur_ns=n1" : "");
        event->layout = *layout;
    } else {
        add_field(parser, TW_STR("ph"), &record->ph);
    }
    if (has_category)
        event->slot.name[1] = parser->category.name;
    else if (parser->category.name)
        add_field(parser, TW_STR("cat"), &record->cat);
    if (!has_duration && record->dur.type)
        add_field(parser, TW_STR("dur"), &record->dur);
}

void tw_json_add_fields(struct tw_json_parser *parser, struct tw_event *event)
{
    const struct tw_record *record = &parser->record;

    set_layout(parser, event);
    for (size_t i = 0; i < record->args.count; i++) {
        const struct tw_member *arg = &record->args.items[i];

        add_field(parser, arg_name(parser, &arg->key), &arg->value);
    }
    for (size_t i = 0; i < record->others.count; i++) {
        const struct tw_member *other = &record->others.items[i];

        add_field(parser, tw_token_text(&other->key, &parser->key), &other->value);
    }
    if (record->too_many_members)
        tw_json_warn(parser, "too_many_fields",
                     "events with more than 65,536 arguments; the rest were left out");
}
