#include "readers/json/forms.h"

#include "readers/json/members.h"

enum { MOST_CHOICES = 16, MOST_VALUES = 6 + TW_SLOT_ARGS };

struct value {
    struct tw_str text;
    enum tw_form_value type;
    size_t place;
};

/* In the order in which they stand. */
struct values {
    struct value items[MOST_VALUES];
    size_t count;
};

static bool has_type(const struct tw_token *token, enum tw_form_value type)
{
    if (type == TW_FORM_NAME || type == TW_FORM_CATEGORY)
        return token->type == TW_TOKEN_STRING && token->text.size;
    for (size_t i = 0; i < token->text.size; i++) {
        if (!tw_is_digit(token->text.data[i]) &&
            (type != TW_FORM_MICROS || token->text.data[i] != '.'))
            return false;
    }
    return token->type == TW_TOKEN_WORD;
}

/* False if the token is there, but is not of that type. */
static bool add_value(struct values *values, const struct tw_token *token, enum tw_form_value type,
                      size_t place)
{
    if (!token->type)
        return true;
    size_t at = values->count++;

    for (; at && values->items[at - 1].text.data > token->text.data; at--)
        values->items[at] = values->items[at - 1];
    values->items[at] = (struct value){ token->text, type, place };
    return has_type(token, type);
}

static bool list_values(struct values *values, const struct tw_record *record, bool with_category)
{
#define ADD(token, type, member)                                                                   \
    add_value(values, &(token), type, offsetof(struct tw_event, member))
    bool ok = ADD(record->name, TW_FORM_NAME, call.name) &&
              (!with_category || ADD(record->cat, TW_FORM_CATEGORY, slot.name[TW_CATEGORY_SLOT])) &&
              ADD(record->pid, TW_FORM_INTEGER, pid) && ADD(record->tid, TW_FORM_INTEGER, tid) &&
              ADD(record->ts, TW_FORM_MICROS, ts_ns) &&
              ADD(record->dur, TW_FORM_MICROS, call.duration_ns);
#undef ADD

    for (size_t i = 0; ok && i < record->args.count; i++)
        ok = add_value(values, &record->args.items[i].value, TW_FORM_INTEGER,
                       offsetof(struct tw_event, slot.number[TW_FIRST_ARG_SLOT]) +
                           i * sizeof(int64_t));
    return ok;
}

static bool is_same_step(const struct tw_form_step *a, const struct tw_form_step *b)
{
    return a->value == b->value && a->place == b->place &&
           !memcmp(a->text, b->text, sizeof a->text);
}

/* Finds or adds a step among those from `*choices` on, and moves there to those that follow it.
 * The longer of two goes first, since its text may begin with the other's. */
static bool take_step(struct tw_forms *forms, struct tw_form_step ***choices,
                      const struct tw_form_step *wanted)
{
    struct tw_form_step **link = *choices;
    size_t count = 0;

    for (const struct tw_form_step *each = *link; each; each = each->other)
        count++;
    while (*link && (*link)->size >= wanted->size && !is_same_step(*link, wanted))
        link = &(*link)->other;
    if (!*link || !is_same_step(*link, wanted)) {
        if (count == MOST_CHOICES || forms->count == TW_FORM_STEPS)
            return false;
        struct tw_form_step *added = &forms->steps[forms->count++];

        *added = *wanted;
        added->other = *link;
        *link = added;
    }
    *choices = &(*link)->next;
    return true;
}

/* `last` lacks only its text, which may need more steps than one. */
static bool take_steps(struct tw_forms *forms, struct tw_form_step ***choices, struct tw_str text,
                       struct tw_form_step last)
{
    for (bool ok = !memchr(text.data, '\0', text.size); ok;) {
        bool is_last = text.size <= TW_STEP_TEXT_BYTES;
        struct tw_form_step step = is_last ? last : (struct tw_form_step){ .value = TW_FORM_MORE };

        step.size = (uint32_t)TW_MIN(text.size, TW_STEP_TEXT_BYTES);
        step.text_bits = (uint32_t)((UINT64_C(1) << step.size) - 1);
        memcpy(step.text, text.data, step.size);
        ok = take_step(forms, choices, &step);
        if (is_last)
            return ok;
        text = tw_str_skip(text, step.size);
    }
    return false;
}

/* The event of the parser's record, if that is a call with nothing outside its slots. */
static const struct tw_event *plain_call(const struct tw_json_parser *parser)
{
    const struct tw_record *record = &parser->record;
    const char *phase = record->ph.type && record->ph.text.size == 1 ? record->ph.text.data : "";

    if ((*phase != 'B' && *phase != 'E' && *phase != 'X') || record->others.count ||
        record->args.count > TW_SLOT_ARGS || parser->category.may_be_gpu ||
        parser->category.is_label || !parser->batch->events.count || parser->batch->fields.failed)
        return NULL;
    const struct tw_event *event = tw_array_last(&parser->batch->events);

    return event->kind != TW_EVENT_OTHER && event->kind != TW_EVENT_INSTANT &&
                   !event->fields_size && (record->name.type || *phase == 'E')
               ? event
               : NULL;
}

void tw_forms_learn(struct tw_forms *forms, const struct tw_json_parser *parser,
                    struct tw_str element)
{
    const struct tw_record *record = &parser->record;
    const struct tw_event *event = plain_call(parser);
    struct tw_form_step **choices = &forms->first;
    const char *at = element.data;
    struct values values;

    if (!event || forms->count == TW_FORM_STEPS)
        return;
    tw_name category = event->slot.name[TW_CATEGORY_SLOT];

    forms->first_category = forms->first ? forms->first_category : category;
    values.count = 0;
    if (!list_values(&values, record, category != forms->first_category))
        return;
    for (const struct value *value = values.items; value < values.items + values.count; value++) {
        if (!take_steps(
                forms, &choices, tw_str_between(at, value->text.data),
                (struct tw_form_step){ .value = value->type, .place = (uint8_t)value->place }))
            return;
        at = tw_str_end(value->text);
    }
    take_steps(forms, &choices, tw_str_between(at, tw_str_end(element)),
               (struct tw_form_step){ .value = TW_FORM_END,
                                      .kind = event->kind,
                                      .has_tid = record->tid.type,
                                      .layout = event->layout,
                                      .name = record->name.type ? TW_NO_NAME : event->name,
                                      .category = category == forms->first_category ? category
                                                                                    : TW_NO_NAME });
}
