/* A change is encoded as its kind and then its operands. An attribute or a colour is a varint, a
 * time is its signed distance from the time before, and a value is a tag and perhaps a signed
 * varint, the bits of a real, or sized text. Content is sized text. Journals are user data, so this
 * must never change. */
#include "analyses/query/scripts/change.h"

#include "base/range.h"

enum operand { NONE, ATTRIBUTE, TIME, VALUE, TARGET, END, COLOR, CONTENT };
enum tag { TAG_NULL, TAG_INTEGER, TAG_REAL, TAG_TEXT, TAG_COUNT };
enum { MAX_OPERANDS = 4 };

static const struct form {
    const char *name, *usage;
    enum operand operands[MAX_OPERANDS + 1];
} forms[TW_CHANGE_KIND_COUNT] = {
    [TW_CHANGE_ATTRIBUTE] = { "attribute", "a parent and a name", { ATTRIBUTE, VALUE } },
    [TW_CHANGE_SET] = { "set", "an attribute, a time and a value", { ATTRIBUTE, TIME, VALUE } },
    [TW_CHANGE_CLEAR] = { "clear", "an attribute and a time", { ATTRIBUTE, TIME } },
    [TW_CHANGE_PUSH] = { "push", "an attribute, a time and a value", { ATTRIBUTE, TIME, VALUE } },
    [TW_CHANGE_POP] = { "pop", "an attribute and a time", { ATTRIBUTE, TIME } },
    [TW_CHANGE_INCREMENT] = { "increment",
                              "an attribute, a time and an amount",
                              { ATTRIBUTE, TIME, VALUE } },
    [TW_CHANGE_ARROW] = { "arrow",
                          "an attribute and a time for each end",
                          { ATTRIBUTE, TIME, TARGET, END } },
    [TW_CHANGE_COLOR] = { "color", "a value and \"#rrggbb\"", { VALUE, COLOR } },
    [TW_CHANGE_SEGMENT] = { "segment",
                            "a name, two times and its content as text",
                            { VALUE, TIME, END, CONTENT } },
};

bool tw_color_parse(struct tw_str text, uint32_t *color, struct tw_error *err)
{
    uint64_t bits;

    if (!tw_str_take_char(&text, '#') || text.size != 6 || text.data[1] == 'x' ||
        !tw_str_take_hex(&text, &bits) || text.size)
        return tw_fail(err, TW_ERR_INVALID, "a color must be written \"#rrggbb\"");
    *color = (uint32_t)bits;
    return true;
}

static struct tw_str text_of(const json_t *value)
{
    return json_is_string(value)
               ? (struct tw_str){ json_string_value(value), json_string_length(value) }
               : TW_STR("");
}

static bool parse_value(const json_t *given, struct tw_cell *value)
{
    *value = json_is_integer(given)  ? tw_cell_integer(json_integer_value(given))
             : json_is_real(given)   ? tw_cell_real(json_real_value(given))
             : json_is_string(given) ? tw_cell_text(text_of(given))
                                     : TW_NULL_CELL;
    return value->type || json_is_null(given);
}

static bool parse_operand(enum operand operand, const json_t *given, struct tw_change *change)
{
    int64_t number = json_integer_value(given);
    struct tw_error malformed;

    switch (operand) {
    case ATTRIBUTE:
    case TARGET:
        *(operand == TARGET ? &change->target : &change->attribute) = (tw_handle)number;
        return json_is_integer(given) && number >= 0 && number <= UINT32_MAX;
    case TIME:
    case END:
        *(operand == END ? &change->end_ns : &change->ts_ns) = number;
        return json_is_integer(given);
    case COLOR:
        return tw_color_parse(text_of(given), &change->color, &malformed);
    case CONTENT:
        change->content = text_of(given);
        return json_is_string(given);
    default:
        return parse_value(given, &change->value);
    }
}

bool tw_change_parse(const json_t *list, struct tw_change *change, struct tw_error *err)
{
    struct tw_str name = text_of(json_array_get(list, 0));

    for (enum tw_change_kind kind = 0; kind < TW_CHANGE_KIND_COUNT; kind++) {
        const struct form *form = &forms[kind];
        size_t count = 0;

        if (!tw_str_equal(name, tw_str_of(form->name)))
            continue;
        *change = (struct tw_change){ kind };
        while (form->operands[count] &&
               parse_operand(form->operands[count], json_array_get(list, count + 1), change))
            count++;
        return (!form->operands[count] && json_array_size(list) == count + 1) ||
               tw_fail(err, TW_ERR_INVALID, "'%s' takes %s", form->name, form->usage);
    }
    return tw_fail(err, TW_ERR_INVALID,
                   "a change must be a list that starts with attribute, set, clear, push, pop, "
                   "increment, arrow, color or segment");
}

static void encode_value(struct tw_cell value, struct tw_buffer *out)
{
    if (value.type == TW_CELL_TEXT) {
        tw_buffer_add_byte(out, TAG_TEXT);
        tw_buffer_add_sized(out, value.text);
    } else if (value.type) {
        tw_buffer_add_byte(out, value.type == TW_CELL_REAL ? TAG_REAL : TAG_INTEGER);
        tw_buffer_add_signed(out, value.integer);
    } else {
        tw_buffer_add_byte(out, TAG_NULL);
    }
}

void tw_change_encode(const struct tw_change *change, int64_t *last_ns, struct tw_buffer *out)
{
    tw_buffer_add_byte(out, (uint8_t)change->kind);
    for (const enum operand *operand = forms[change->kind].operands; *operand; operand++) {
        if (*operand == TIME || *operand == END) {
            int64_t ts_ns = *operand == END ? change->end_ns : change->ts_ns;

            tw_buffer_add_signed(out, (int64_t)((uint64_t)ts_ns - (uint64_t)*last_ns));
            *last_ns = ts_ns;
        } else if (*operand == VALUE) {
            encode_value(change->value, out);
        } else if (*operand == CONTENT) {
            tw_buffer_add_sized(out, change->content);
        } else {
            tw_buffer_add_varint(out, *operand == COLOR    ? change->color
                                      : *operand == TARGET ? change->target
                                                           : change->attribute);
        }
    }
}

static struct tw_cell decode_value(struct tw_decoder *in)
{
    enum tag tag = tw_decode_below(in, TAG_COUNT);

    if (tag == TAG_TEXT)
        return tw_cell_text(tw_decode_sized(in));
    if (tag == TAG_NULL)
        return TW_NULL_CELL;
    return (struct tw_cell){ .type = tag == TAG_REAL ? TW_CELL_REAL : TW_CELL_INTEGER,
                             .integer = tw_decode_signed(in) };
}

struct tw_change tw_change_decode(struct tw_decoder *in, int64_t *last_ns)
{
    struct tw_change change = { tw_decode_below(in, TW_CHANGE_KIND_COUNT) };

    for (const enum operand *operand = forms[change.kind].operands; *operand; operand++) {
        if (*operand == TIME || *operand == END) {
            *last_ns = tw_advance(*last_ns, (uint64_t)tw_decode_signed(in));
            *(*operand == END ? &change.end_ns : &change.ts_ns) = *last_ns;
        } else if (*operand == VALUE) {
            change.value = decode_value(in);
        } else if (*operand == CONTENT) {
            change.content = tw_decode_sized(in);
        } else {
            *(*operand == COLOR    ? &change.color
              : *operand == TARGET ? &change.target
                                   : &change.attribute) = tw_decode_below(in, SIZE_MAX);
        }
    }
    return change;
}
