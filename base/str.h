/* A borrowed run of bytes, and scanning over it. Text from traces may hold any byte, NUL too.
 *
 * The `take` functions consume from the front of `*text` and leave it unchanged if they fail. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct tw_str {
    const char *data;
    size_t size;
};

#define TW_STR(literal) ((struct tw_str){ "" literal, sizeof(literal) - 1 })
#define TW_STR_INIT(literal)                                                                       \
    {                                                                                              \
        "" literal, sizeof(literal) - 1                                                            \
    }
#define TW_STR_ARG(text) (int)(text).size, (text).data /* For "%.*s". */

static inline struct tw_str tw_str_of(const char *terminated)
{
    return (struct tw_str){ terminated, strlen(terminated) };
}

static inline struct tw_str tw_str_between(const char *from, const char *to)
{
    return (struct tw_str){ from, (size_t)(to - from) };
}

static inline const char *tw_str_end(struct tw_str text)
{
    return text.data + text.size;
}

/* `count` must not exceed the size. */
static inline struct tw_str tw_str_skip(struct tw_str text, size_t count)
{
    return (struct tw_str){ text.data + count, text.size - count };
}

static inline bool tw_str_starts(struct tw_str text, struct tw_str prefix)
{
    return text.size >= prefix.size &&
           (!prefix.size || !memcmp(text.data, prefix.data, prefix.size));
}

static inline bool tw_str_ends(struct tw_str text, struct tw_str suffix)
{
    return text.size >= suffix.size &&
           tw_str_starts(tw_str_skip(text, text.size - suffix.size), suffix);
}

static inline bool tw_str_equal(struct tw_str a, struct tw_str b)
{
    return a.size == b.size && tw_str_starts(a, b);
}

/* The first occurrence, or NULL. */
static inline const char *tw_str_find(struct tw_str text, struct tw_str needle)
{
    return text.size ? memmem(text.data, text.size, needle.data, needle.size) : NULL;
}

static inline bool tw_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool tw_str_take(struct tw_str *text, struct tw_str prefix)
{
    if (!tw_str_starts(*text, prefix))
        return false;
    *text = tw_str_skip(*text, prefix.size);
    return true;
}

static inline bool tw_str_take_char(struct tw_str *text, char c)
{
    if (!text->size || text->data[0] != c)
        return false;
    *text = tw_str_skip(*text, 1);
    return true;
}

/* Takes any spaces and tabs; true if there was one. */
static inline bool tw_str_take_blanks(struct tw_str *text)
{
    size_t count = 0;

    while (count < text->size && (text->data[count] == ' ' || text->data[count] == '\t'))
        count++;
    *text = tw_str_skip(*text, count);
    return count > 0;
}

/* Takes and returns all before the first `separator` (or all there is), and drops the separator. */
static inline struct tw_str tw_str_take_until(struct tw_str *text, char separator)
{
    const char *found = text->size ? memchr(text->data, separator, text->size) : NULL;
    struct tw_str head = found ? tw_str_between(text->data, found) : *text;

    if (text->size)
        *text = tw_str_skip(*text, head.size + (found != NULL));
    return head;
}

/* Takes decimal digits. Fails on none, and on a value above INT64_MAX. */
static inline bool tw_str_take_digits(struct tw_str *text, int64_t *value)
{
    uint64_t sum = 0;
    size_t count = 0;

    while (count < text->size && tw_is_digit(text->data[count]))
        sum = sum * 10 + (uint64_t)(text->data[count++] - '0');
    if (count == 0 || count > 19 || sum > INT64_MAX)
        return false;
    *value = (int64_t)sum;
    *text = tw_str_skip(*text, count);
    return true;
}

/* The same, after an optional minus sign. */
static inline bool tw_str_take_int(struct tw_str *text, int64_t *value)
{
    struct tw_str rest = *text;
    bool negative = tw_str_take_char(&rest, '-');

    if (!tw_str_take_digits(&rest, value))
        return false;
    if (negative)
        *value = -*value;
    *text = rest;
    return true;
}

/* True if all of `text` is a decimal integer. */
static inline bool tw_str_to_int(struct tw_str text, int64_t *value)
{
    return tw_str_take_int(&text, value) && !text.size;
}

/* Takes 1 to 16 hexadecimal digits, after an optional "0x". */
bool tw_str_take_hex(struct tw_str *text, uint64_t *value);

/* True if all of `text` is a finite number as strtod reads it. */
bool tw_str_to_real(struct tw_str text, double *value);

/* Without the blanks and line ends at either side. */
struct tw_str tw_str_trim(struct tw_str text);

/* Orders bytewise, like strcmp. */
int tw_str_compare(struct tw_str a, struct tw_str b);

/* The length of the valid UTF-8 sequence at the start of non-empty `text`, or 0. */
size_t tw_str_utf8_length(struct tw_str text);
