/* The words of a line of `perf script`. It aligns each number to the right of a column, so a
 * word's width, which counts the blanks before it, tells which column it is. */
#pragma once

#include "base/str.h"

struct tw_perf_word {
    struct tw_str text;
    size_t width;
};

static inline struct tw_perf_word tw_perf_take_word(struct tw_str *text)
{
    size_t size = text->size;

    tw_str_take_blanks(text);
    const char *start = text->data;

    while (text->size && text->data[0] != ' ' && text->data[0] != '\t')
        *text = tw_str_skip(*text, 1);
    return (struct tw_perf_word){ tw_str_between(start, text->data), size - text->size };
}

/* Takes the last word, and the blanks before it. */
static inline struct tw_perf_word tw_perf_drop_word(struct tw_str *text)
{
    while (text->size && (text->data[text->size - 1] == ' ' || text->data[text->size - 1] == '\t'))
        text->size--;
    const char *end = tw_str_end(*text);

    while (text->size && text->data[text->size - 1] != ' ' && text->data[text->size - 1] != '\t')
        text->size--;
    const char *start = tw_str_end(*text);

    while (text->size && text->data[text->size - 1] == ' ')
        text->size--;
    return (struct tw_perf_word){ tw_str_between(start, end), (size_t)(end - tw_str_end(*text)) };
}

/* False for empty text. */
static inline bool tw_consists_of(struct tw_str text, const char *letters)
{
    for (size_t i = 0; i < text.size; i++) {
        if (!text.data[i] || !strchr(letters, text.data[i]))
            return false;
    }
    return text.size;
}

static inline bool tw_perf_is_hex(struct tw_perf_word word)
{
    return word.text.size <= 16 && tw_consists_of(word.text, "0123456789abcdef");
}

/* An address has a blank and 16 places. */
static inline bool tw_perf_is_address(struct tw_perf_word word)
{
    return word.width > 16 && tw_perf_is_hex(word);
}

static inline bool tw_perf_begins_with_address(struct tw_str text)
{
    return tw_perf_is_address(tw_perf_take_word(&text));
}
