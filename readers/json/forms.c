#include "readers/json/forms.h"

#include "readers/json/labels.h"
#include "readers/json/links.h"
#include "readers/json/members.h"
#include "readers/json/phases.h"

enum { MOST_CHOICES = 96, MOST_RECIPES_OF_FORM = 16 };

/* The tokens that vary, in the order in which they stand. */
struct values {
    const struct tw_token *tokens[TW_FORM_VALUES];
    uint8_t types[TW_FORM_VALUES];
    size_t count;
};

bool tw_form_category_matters(struct tw_str category)
{
    return tw_json_is_gpu_category(category) || tw_json_is_label_category(category) ||
           tw_json_is_profiler_category(category) || tw_json_is_timer_category(category);
}

static enum tw_form_value type_of(const struct tw_token *token)
{
    int64_t number;

    if (token->type == TW_TOKEN_WORD && tw_plain_integer(token->text, &number))
        return TW_FORM_INTEGER;
    return token->type == TW_TOKEN_STRING ? TW_FORM_STRING : TW_FORM_OTHER;
}

static void add_value(struct values *values, const struct tw_token *token, enum tw_form_value type)
{
    size_t at = values->count++;

    for (; at && values->tokens[at - 1]->text.data > token->text.data; at--) {
        values->tokens[at] = values->tokens[at - 1];
        values->types[at] = values->types[at - 1];
    }
    values->tokens[at] = token;
    values->types[at] = type;
}

/* A token of another type stays in the text. */
static void add_if(struct values *values, const struct tw_token *token, enum tw_form_value type)
{
    if (token->type && token->text.size && type_of(token) == type)
        add_value(values, token, type);
}

static bool is_fixed(const struct tw_json_field *field)
{
    return tw_json_is_qualifier(field) ||
           (field->is_arg && tw_token_is(field->key, TW_STR("device")));
}

static void list_values(struct values *values, const struct tw_json_parser *parser,
                        const struct tw_event *event)
{
    const struct tw_record *record = &parser->record;

    values->count = 0;
    add_value(values, &record->ts, TW_FORM_MICROS);
    if (event->kind == TW_EVENT_CALL_COMPLETE)
        add_value(values, &record->dur, TW_FORM_MICROS);
    add_if(values, &record->name, TW_FORM_STRING);
    add_if(values, &record->cat, TW_FORM_STRING);
    add_if(values, &record->pid, TW_FORM_INTEGER);
    add_if(values, &record->tid, TW_FORM_INTEGER);
    for (size_t i = 0; i < parser->field_count; i++) {
        if (!is_fixed(&parser->fields[i]))
            add_value(values, parser->fields[i].value, type_of(parser->fields[i].value));
    }
}

/* 0 if the token is part of the text. */
static uint8_t number_of(const struct values *values, const struct tw_token *token)
{
    for (size_t i = 0; i < values->count; i++) {
        if (values->tokens[i] == token)
            return (uint8_t)(i + 1);
    }
    return 0;
}

static bool has_id(const struct tw_event *event)
{
    return event->kind == TW_EVENT_FLOW || event->kind == TW_EVENT_ASYNC_BEGIN ||
           event->kind == TW_EVENT_ASYNC_END;
}

/* Whether the event's meaning follows from its form and a recipe's conditions, with no warning. */
static bool can_learn(const struct tw_json_parser *parser, const struct tw_event *event)
{
    const struct tw_record *record = &parser->record;

    if (event->flags & TW_EVENT_DERIVED || record->ts.type != TW_TOKEN_WORD ||
        parser->field_count > TW_LOGGED_FIELDS || parser->adds_category ||
        tw_json_other(parser, "bind_id")->type ||
        tw_json_other(parser, "args")->type /* It is a field only while it is no object. */)
        return false;
    for (size_t i = 0; i < parser->field_count; i++) {
        if (parser->fields[i].slot && parser->fields[i].value->type == TW_TOKEN_ESCAPED)
            return false;
    }
    if (event->kind == TW_EVENT_CALL_COMPLETE)
        return record->dur.type == TW_TOKEN_WORD && !tw_json_has_totals(parser);
    if (!has_id(event))
        return tw_event_is(event, TW_CALL_KINDS) ||
               (event->kind == TW_EVENT_INSTANT && record->ph.text.data[0] != 'X');
    /* Its scope must be its category alone. */
    return type_of(tw_json_other(parser, "id")) != TW_FORM_OTHER &&
           !tw_json_other(parser, "scope")->type &&
           (event->kind == TW_EVENT_FLOW ||
            (event->variant & TW_ASYNC_NESTS &&
             !tw_json_is_timer_category(parser->category.spelling)));
}

static void place_field(struct tw_recipe *recipe, unsigned slot, uint8_t from)
{
    if (slot == TW_NAME_SLOT(2)) {
        recipe->from.last_name = from;
    } else {
        size_t which = slot == TW_NUMBER_SLOT(3);

        recipe->from.last_numbers[which] = from;
        recipe->event.slot.number[2 + which] = 0;
    }
}

static void list_fields(struct tw_forms *forms, struct tw_recipe *recipe,
                        struct tw_json_parser *parser, const struct values *values)
{
    recipe->fields = &forms->fields[forms->field_count];
    for (size_t i = 0; i < parser->field_count; i++) {
        const struct tw_json_field *field = &parser->fields[i];
        uint8_t from = number_of(values, field->value);

        if (field->is_added)
            forms->fields[forms->field_count++] = (struct tw_form_field){
                *field->value, tw_batch_intern(parser->batch, tw_json_field_name(parser, field)),
                from, from ? values->types[from - 1] : TW_FORM_OTHER
            };
        else if (from)
            place_field(recipe, field->slot, from);
    }
    recipe->fields_end = &forms->fields[forms->field_count];
}

static void list_sources(struct tw_recipe *recipe, const struct tw_json_parser *parser,
                         const struct values *values)
{
    const struct tw_record *record = &parser->record;
    const struct tw_token *id = tw_json_other(parser, "id");
    struct tw_event *event = &recipe->event;

    recipe->from.ts = number_of(values, &record->ts);
    if (event->kind == TW_EVENT_CALL_COMPLETE)
        recipe->from.duration = number_of(values, &record->dur);
    recipe->from.name = number_of(values, &record->name);
    recipe->from.category = number_of(values, &record->cat);
    recipe->from.pid = number_of(values, &record->pid);
    recipe->from.tid =
        number_of(values, tw_token_is_set(&record->tid) ? &record->tid : &record->pid);
    recipe->from.id = has_id(event) ? number_of(values, id) : 0;
    recipe->id_is_text = id->type == TW_TOKEN_STRING;
    event->pid = recipe->from.pid ? 0 : event->pid;
    event->tid = recipe->from.tid ? 0 : event->tid;
    event->fields_size = 0;
}

/* A recipe with only its conditions. */
static struct tw_recipe conditions_of(const struct tw_json_parser *parser,
                                      const struct tw_event *event)
{
    bool names_gpu = event->kind == TW_EVENT_CALL_COMPLETE && event->variant & TW_CALL_ON_GPU &&
                     !(event->flags & TW_EVENT_TEXT_PID) && event->pid == event->call.gpu;

    return (struct tw_recipe){
        .event = *event,
        .category = tw_form_category_matters(parser->category.spelling) ? parser->category.name
                                                                        : TW_NO_NAME,
        .fixes_pid = parser->category.may_be_gpu,
        .pid = parser->category.may_be_gpu ? event->pid : 0,
        .named_gpu = names_gpu ? parser->named_gpu : 0,
    };
}

static void add_recipe(struct tw_forms *forms, struct tw_recipe **link,
                       struct tw_json_parser *parser, const struct values *values)
{
    const struct tw_recipe wanted = conditions_of(parser, tw_array_last(&parser->batch->events));

    for (size_t count = 1; *link; link = &(*link)->other, count++) {
        if (count == MOST_RECIPES_OF_FORM ||
            ((*link)->category == wanted.category && (*link)->pid == wanted.pid))
            return;
    }
    *link = &forms->recipes[forms->recipe_count++];
    **link = wanted;
    list_sources(*link, parser, values);
    list_fields(forms, *link, parser, values);
}

/* Finds or adds a step among those from `*choices` on. NULL if there is no room. */
static struct tw_form_step *take_step(struct tw_forms *forms, struct tw_form_step **choices,
                                      struct tw_str text, enum tw_form_value value)
{
    for (size_t count = 1; *choices; choices = &(*choices)->other, count++) {
        if ((*choices)->value == value &&
            tw_str_equal((struct tw_str){ (*choices)->text, (*choices)->size }, text))
            return *choices;
        if (count == MOST_CHOICES)
            return NULL;
    }
    if (forms->step_count == TW_FORM_STEPS)
        return NULL;
    struct tw_form_step *step = *choices = &forms->steps[forms->step_count++];

    *step = (struct tw_form_step){ .size = (uint32_t)text.size,
                                   .text_bits = (uint32_t)((UINT64_C(1) << text.size) - 1),
                                   .value = value };
    memcpy(step->text, text.data, text.size);
    return step;
}

/* The text may need more steps than one. Returns the last, or NULL. */
static struct tw_form_step *take_steps(struct tw_forms *forms, struct tw_form_step **choices,
                                       struct tw_str text, enum tw_form_value value)
{
    if (memchr(text.data, '\0', text.size))
        return NULL;
    for (; text.size > TW_STEP_TEXT_BYTES; text = tw_str_skip(text, TW_STEP_TEXT_BYTES)) {
        struct tw_form_step *step = take_step(
            forms, choices, (struct tw_str){ text.data, TW_STEP_TEXT_BYTES }, TW_FORM_MORE);

        if (!step)
            return NULL;
        choices = &step->next;
    }
    return take_step(forms, choices, text, value);
}

void tw_forms_learn(struct tw_forms *forms, struct tw_json_parser *parser, struct tw_str element)
{
    const struct tw_event *event = tw_array_last(&parser->batch->events);
    struct tw_form_step **choices = &forms->first;
    const char *at = element.data;
    struct values values;

    if (forms->step_count == TW_FORM_STEPS || forms->recipe_count == TW_FORM_RECIPES ||
        forms->field_count + TW_LOGGED_FIELDS > TW_FORM_FIELDS || !can_learn(parser, event))
        return;
    list_values(&values, parser, event);
    for (size_t i = 0; i < values.count; i++) {
        const struct tw_token *token = values.tokens[i];
        const size_t quote = token->type == TW_TOKEN_ESCAPED;
        struct tw_form_step *step = take_steps(
            forms, choices, tw_str_between(at, token->text.data - quote), values.types[i]);

        if (!step)
            return;
        choices = &step->next;
        at = tw_str_end(token->text) + quote;
    }
    struct tw_form_step *end =
        take_steps(forms, choices, tw_str_between(at, tw_str_end(element)), TW_FORM_END);

    if (end)
        add_recipe(forms, &end->recipe, parser, &values);
}
