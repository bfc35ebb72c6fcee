/* The forms that the events in a chunk have had. A tracer writes each kind of event in one way: the
 * same text, white space and all, around the values that vary.
 *
 *   {"ph":"X","name":"  work  ","tid":  12  ,"ts":  3.5  ,"dur":  20  }
 *
 * A form is a chain of steps, each a piece of such text and the value after it. Forms that begin
 * alike share those steps. It ends with a recipe: the event that the portable parser made of the
 * first such element, and where in it the values go. A value that decides what an event means, such
 * as the phase, is part of the text. */
#pragma once

#include "readers/json/parser.h"

enum {
    TW_STEP_TEXT_BYTES = 32,
    TW_FORM_STEPS = 2048,
    TW_FORM_RECIPES = 256,
    TW_FORM_FIELDS = 1024,
    TW_FORM_VALUES = 7 + TW_LOGGED_FIELDS, /* They are numbered from 1 in their order; 0 is none. */
};

enum tw_form_value {
    TW_FORM_INTEGER, /* A word for which tw_plain_integer() holds. */
    TW_FORM_STRING,  /* One with no escapes. Its quotes are in the text. */
    TW_FORM_MICROS,  /* A word for which tw_read_micros() holds. */
    TW_FORM_OTHER,   /* Any value but of the first two types. */
    TW_FORM_MORE,    /* No value: the text goes on in the next step. */
    TW_FORM_END,
};

/* A field that is in no slot. */
struct tw_form_field {
    struct tw_token fixed; /* Its value if `from` is 0. */
    tw_name name;
    uint8_t from, type;
};

struct tw_recipe {
    struct tw_event event;   /* With zeros where values go. */
    struct tw_recipe *other; /* One to try in its place. */
    struct {
        uint8_t ts, duration, pid, tid, name, category, id;
        uint8_t last_name, last_numbers[2];
    } from;
    bool id_is_text;
    /* What else the element must have. See also tw_form_category_matters(). */
    tw_name category;
    bool fixes_pid;
    int64_t pid;
    uint64_t named_gpu; /* The parser's, or 0 for any. */
    const struct tw_form_field *fields, *fields_end;
};

struct tw_form_step {
    char text[TW_STEP_TEXT_BYTES]; /* It has no zero byte before `size`. */
    union {
        struct tw_form_step *next; /* The first that may follow it. */
        struct tw_recipe *recipe;  /* Of a TW_FORM_END. */
    };
    struct tw_form_step *other; /* One to try in its place. */
    uint32_t size;
    uint32_t text_bits; /* A mask with a bit for each byte of `text`. */
    uint8_t value;
};

/* It has none once all before `steps` is zeroed. */
struct tw_forms {
    struct tw_form_step *first;
    size_t step_count, recipe_count, field_count;
    struct tw_form_step steps[TW_FORM_STEPS];
    struct tw_recipe recipes[TW_FORM_RECIPES];
    struct tw_form_field fields[TW_FORM_FIELDS];
};

/* Whether it can change what an event means. A recipe is then for that category alone; one with no
 * `category` is for all the others. */
bool tw_form_category_matters(struct tw_str category);

/* `element` is what the parser has just made one event of, with the separator before it. Adds its
 * form if there is room, and if it is a call, an instant, or a flow or span with a plain id. */
void tw_forms_learn(struct tw_forms *forms, struct tw_json_parser *parser, struct tw_str element);
