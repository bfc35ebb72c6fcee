/* Values are converted as they are passed. Nothing here moves past the end of the text, so
 * the scanner's padding covers every load. */
#include "readers/json/fast_path.h"

#include "readers/json/forms.h"

enum { NAME_BITS = 11 };

struct known_name {
    const char *text; /* Where it was first seen. */
    uint32_t size : 31;
    uint32_t matters : 1; /* See tw_form_category_matters(). */
    tw_name name;
};

struct tw_json_fast_path {
    struct tw_json_parser *parser;
    struct known_name names[1 << NAME_BITS];
    struct tw_forms forms;
};

void tw_json_fast_path_learn(struct tw_json_fast_path *fast, struct tw_str element)
{
    tw_forms_learn(&fast->forms, fast->parser, element);
}

#ifdef __x86_64__

#include "readers/common/input/digits.h"
#include "readers/json/links.h"
#include "readers/json/members.h"

enum { LANES = 32, MOST_DIGITS = 15 };

/* By its step's type. */
union value {
    int64_t integer;
    struct tw_str text;
    struct tw_fine_time time;
    struct tw_token token;
};

/* The functions that take a value give where it ends, or NULL if it is of another type. Those for
 * any spelling are rare ones. */

TW_RARE static const char *take_any_integer(const char *at, const char *end, int64_t *value)
{
    struct tw_scanner scanner = { at, end };
    struct tw_token word;

    return tw_scan_word(&scanner, &word) && tw_plain_integer(word.text, value) ? scanner.at : NULL;
}

TW_RARE static const char *take_any_micros(const char *at, const char *end,
                                           struct tw_fine_time *time)
{
    struct tw_scanner scanner = { at, end };
    struct tw_token word;

    return tw_scan_word(&scanner, &word) && tw_read_micros(word.text, time) ? scanner.at : NULL;
}

TW_RARE static const char *take_other(const char *at, const char *end, struct tw_token *token)
{
    struct tw_scanner scanner = { at, end };
    int64_t integer;

    return tw_scan_value(&scanner, token) && token->type != TW_TOKEN_STRING &&
                   !(token->type == TW_TOKEN_WORD && tw_plain_integer(token->text, &integer))
               ? scanner.at
               : NULL;
}

/* True for what usually follows a number. The next step checks that the word has ended. */
TW_INLINED bool ends_word(char c)
{
    return (c <= ',') | (c == '}');
}

TW_INLINED const char *take_integer(struct tw_digit_constants constants, const char *start,
                                    const char *end, int64_t *value)
{
    const char *at = start;
    size_t digits = tw_take_digits(constants, &at, MOST_DIGITS, value);

    return TW_UNLIKELY(!digits || !ends_word(*at) || ((*start == '0') & (digits > 1)))
               ? take_any_integer(start, end, value)
               : at;
}

/* Microseconds since 1970 have one digit more than a vector converts. */
TW_INLINED bool take_whole_micros(struct tw_digit_constants constants, const char **at,
                                  int64_t *micros)
{
    if (tw_take_digits(constants, at, MOST_DIGITS, micros))
        return true;
    const char first = *(*at)++;

    if (first < '0' || first > '3' || tw_take_digits(constants, at, MOST_DIGITS, micros) == 0)
        return false;
    *micros += (first - '0') * INT64_C(1000000000000000);
    return true;
}

TW_INLINED const char *take_micros(struct tw_digit_constants constants, const char *start,
                                   const char *end, struct tw_fine_time *time)
{
    const char *at = start;
    int64_t micros;

    if (TW_UNLIKELY(!take_whole_micros(constants, &at, &micros)))
        return take_any_micros(start, end, time);
    *time = (struct tw_fine_time){ micros * 1000, 0 };
    if (*at == '.') {
        uint64_t digits = tw_load32(++at) ^ 0x30303030;
        unsigned bits =
            _tzcnt_u64(~UINT64_C(0xffffff) | ((digits | (digits + 0x060606)) & 0xf0f0f0));

        digits = _bzhi_u64(digits, bits & ~7U);
        time->ns += (int64_t)((digits * (10 << 8 | 1) >> 8 & 0xff) * 10 + (digits >> 16));
        at += bits / 8;
    }
    return TW_UNLIKELY(!ends_word(*at)) ? take_any_micros(start, end, time) : at;
}

TW_INLINED const char *take_string(const char *start, struct tw_str *text)
{
    for (const char *at = start;; at += LANES) {
        __m256i bytes = tw_vector_at(at);
        unsigned stops = tw_vector_where(bytes, '"') | tw_vector_where(bytes, '\\') |
                         tw_vector_where(bytes, '\0');

        if (stops) {
            at += _tzcnt_u32(stops);
            *text = tw_str_between(start, at);
            return *at == '"' ? at : NULL;
        }
    }
}

/* Fills `values` from 1 on with those of an element, and returns its first recipe; or NULL. */
TW_INLINED const struct tw_recipe *take_values(const struct tw_forms *forms,
                                               struct tw_digit_constants constants,
                                               struct tw_scanner *scanner, union value *values)
{
    const char *at = scanner->at;

    for (const struct tw_form_step *step = forms->first; step;) {
        if (tw_vector_differences(step->text, at) & step->text_bits) {
            step = step->other;
            continue;
        }
        const char *after = at + step->size;

        if (step->value == TW_FORM_INTEGER) {
            after = take_integer(constants, after, scanner->end, &values[1].integer);
        } else if (step->value == TW_FORM_STRING) {
            after = take_string(after, &values[1].text);
        } else if (step->value == TW_FORM_MICROS) {
            after = take_micros(constants, after, scanner->end, &values[1].time);
        } else if (step->value == TW_FORM_END) {
            scanner->at = after;
            return step->recipe;
        } else if (step->value == TW_FORM_OTHER) {
            after = take_other(after, scanner->end, &values[1].token);
        }
        if (TW_UNLIKELY(!after)) {
            step = step->other;
            continue;
        }
        values += step->value != TW_FORM_MORE;
        at = after;
        step = step->next;
    }
    return NULL;
}

TW_INLINED bool is_known_as(const struct known_name *known, struct tw_str text)
{
    if (known->size != text.size || !known->text)
        return false;
    size_t at = 0;

    for (; at + LANES < text.size; at += LANES) {
        if (tw_vector_differences(known->text + at, text.data + at))
            return false;
    }
    return !_bzhi_u32(tw_vector_differences(known->text + at, text.data + at),
                      (unsigned)(text.size - at));
}

/* A name has two places, side by side. */
TW_VECTORED __attribute__((noinline)) static const struct known_name *
find_name(struct tw_json_fast_path *fast, struct tw_str text, size_t place)
{
    struct known_name *names = fast->names;

    if (is_known_as(&names[place ^ 1], text))
        return &names[place ^ 1];
    if (names[place].text)
        names[place ^ 1] = names[place];
    names[place] =
        (struct known_name){ text.data, (uint32_t)text.size, tw_form_category_matters(text),
                             tw_batch_intern(fast->parser->batch, text) };
    return &names[place];
}

/* Valid until the next call. For a short name it reads the 8 bytes before, which hold its key. */
TW_INLINED const struct known_name *name_of(struct tw_json_fast_path *fast, struct tw_str text)
{
    uint64_t first = _bzhi_u64(tw_load64(text.data), 8 * (unsigned)TW_MIN(text.size, 8));
    size_t place =
        ((first + text.size) * TW_HASH_STABLE + tw_load64(tw_str_end(text) - 8)) * TW_HASH_STABLE >>
        (64 - NAME_BITS);

    return TW_UNLIKELY(!is_known_as(&fast->names[place], text)) ? find_name(fast, text, place)
                                                                : &fast->names[place];
}

/* The first of the form's recipes whose conditions hold, or NULL. It sets `*category` if that
 * varies. */
TW_INLINED const struct tw_recipe *choose_recipe(struct tw_json_fast_path *fast,
                                                 const struct tw_recipe *recipe,
                                                 const union value *values, tw_name *category)
{
    tw_name telling = recipe->category;

    if (recipe->from.category) {
        const struct known_name *known = name_of(fast, values[recipe->from.category].text);

        if (TW_UNLIKELY(!known->name))
            return NULL;
        *category = known->name;
        telling = known->matters ? known->name : TW_NO_NAME;
    }
    while (recipe && (recipe->category != telling ||
                      (recipe->fixes_pid && recipe->from.pid &&
                       recipe->pid != values[recipe->from.pid].integer) ||
                      (recipe->named_gpu && recipe->named_gpu != fast->parser->named_gpu)))
        recipe = recipe->other;
    return recipe;
}

/* False if the values call for a warning, or for another form. */
TW_INLINED bool fill_event(struct tw_json_fast_path *fast, const struct tw_recipe *recipe,
                           const union value *values, struct tw_event *event)
{
    const struct tw_fine_time start = values[recipe->from.ts].time;

    tw_event_copy(event, &recipe->event);
    event->ts_ns = tw_whole_ns(start);
    event->pid |= values[recipe->from.pid].integer;
    event->tid |= values[recipe->from.tid].integer;
    event->slot.number[2] |= values[recipe->from.last_numbers[0]].integer;
    event->slot.number[3] |= values[recipe->from.last_numbers[1]].integer;
    if (recipe->from.last_name)
        event->slot.name[2] = name_of(fast, values[recipe->from.last_name].text)->name;
    if (recipe->from.name)
        event->name = event->slot.name[0] = name_of(fast, values[recipe->from.name].text)->name;
    if (recipe->from.id) {
        const union value *id = &values[recipe->from.id];

        *(event->kind == TW_EVENT_FLOW ? &event->flow.id : &event->async.id) =
            recipe->id_is_text ? tw_json_id_number(id->text) : id->integer;
    }
    return event->name &&
           (!recipe->from.duration ||
            tw_whole_duration(start, values[recipe->from.duration].time, &event->call.duration_ns));
}

static inline void add_fields(struct tw_json_parser *parser, const struct tw_recipe *recipe,
                              const union value *values)
{
    for (const struct tw_form_field *field = recipe->fields; field < recipe->fields_end; field++) {
        const struct tw_str name = tw_batch_text(parser->batch, field->name);
        const union value *value = &values[field->from];

        if (field->type == TW_FORM_INTEGER)
            tw_fields_add_integer(parser->batch, name, value->integer);
        else if (field->type == TW_FORM_STRING)
            tw_fields_add_text(parser->batch, name, value->text);
        else
            tw_json_add_field(parser, name, field->from ? &value->token : &field->fixed);
    }
}

TW_VECTORED void tw_json_fast_path_take(struct tw_json_fast_path *fast, struct tw_scanner *scanner)
{
    struct tw_batch *batch = fast->parser->batch;
    const struct tw_digit_constants constants = tw_digit_constants();
    struct tw_scanner rest = *scanner;
    union value values[TW_FORM_VALUES + 1];

    values[0].integer = 0;
    while (tw_array_reserve(&batch->events, batch->events.count + 1)) {
        struct tw_event *event = &batch->events.items[batch->events.count];
        const struct tw_recipe *recipe = take_values(&fast->forms, constants, &rest, values);
        tw_name category = TW_NO_NAME;

        tw_events_read_ahead(event);
        if (recipe)
            recipe = choose_recipe(fast, recipe, values, &category);
        if (!recipe || !fill_event(fast, recipe, values, event))
            break;
        if (category)
            event->slot.name[TW_CATEGORY_SLOT] = category;
        event->fields_at = (uint32_t)batch->fields.size;
        batch->events.count++;
        add_fields(fast->parser, recipe, values);
        fast->parser->ts_ns = event->ts_ns;
        scanner->at = rest.at;
    }
}

struct tw_json_fast_path *tw_json_fast_path_create(struct tw_json_parser *parser)
{
    struct tw_json_fast_path *fast = tw_can_run_vectored() ? malloc(sizeof *fast) : NULL;

    if (!fast)
        return NULL;
    memset(fast, 0, offsetof(struct tw_json_fast_path, forms.steps));
    fast->parser = parser;
    return fast;
}

#else

struct tw_json_fast_path *tw_json_fast_path_create(struct tw_json_parser *parser)
{
    (void)parser;
    return NULL;
}

void tw_json_fast_path_take(struct tw_json_fast_path *fast, struct tw_scanner *scanner)
{
    (void)fast;
    (void)scanner;
}

#endif
