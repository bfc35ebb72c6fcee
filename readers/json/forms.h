/* The forms that the calls in a chunk have had. A tracer writes each kind of call in one way: the
 * same text, white space and all, around the values that vary.
 *
 *   {"ph":"X","name":"  work  ","tid":  12  ,"ts":  3.5  ,"dur":  20  }
 *
 * A form is a chain of steps, each a piece of such text and the value after it. Forms that begin
 * alike share those steps. */
#pragma once

#include "readers/json/parser.h"

enum { TW_STEP_TEXT_BYTES = 32, TW_FORM_STEPS = 160 };

enum tw_form_value {
    TW_FORM_INTEGER,  /* Digits with no leading zero. */
    TW_FORM_MICROS,   /* Digits, perhaps with a fraction of whole nanoseconds. */
    TW_FORM_NAME,     /* A string with something in it and no escapes, without its quotes. */
    TW_FORM_CATEGORY, /* The same, but not a GPU's or a label's. */
    TW_FORM_MORE,     /* No value: the text goes on in the next step. */
    TW_FORM_END,
};

struct tw_form_step {
    char text[TW_STEP_TEXT_BYTES];     /* It has no zero byte before `size`. */
    struct tw_form_step *next, *other; /* The first that may follow it; one to try in its place. */
    uint32_t size;
    uint32_t text_bits; /* A mask with a bit for each byte of `text`. */
    uint8_t value;
    uint8_t place; /* Where in a struct tw_event the value goes. */
    /* Only in a TW_FORM_END step: what the form's events have in common. */
    uint8_t kind;
    bool has_tid;
    tw_name layout;
    tw_name name, category; /* TW_NO_NAME if a step reads it as a value. */
};

/* Zeroed, it has none. */
struct tw_forms {
    struct tw_form_step *first;
    /* Most traces have only one category, so this one is matched as fixed text. */
    tw_name first_category;
    size_t count;
    struct tw_form_step steps[TW_FORM_STEPS];
};

/* `element` is what the parser has just taken, with the separator before it. Adds its form if there
 * is room, and if it is a call whose members all fit in an event's slots. */
void tw_forms_learn(struct tw_forms *forms, const struct tw_json_parser *parser,
                    struct tw_str element);
