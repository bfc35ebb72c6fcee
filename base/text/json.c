#include "base/text/json.h"

#include <math.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/text/decimal.h"

enum { LONGEST_ESCAPE_BYTES = 6, LONGEST_REAL_BYTES = 15 };

static void close_with(struct tw_json *json, uint8_t bracket)
{
    tw_buffer_add_byte(&json->out, bracket);
    json->needs_comma = true;
    if (json->drain && json->out.size > json->drain_bytes)
        json->drain(json->drain_context, &json->out);
}

void tw_json_end_object(struct tw_json *json)
{
    close_with(json, '}');
}

void tw_json_end_array(struct tw_json *json)
{
    close_with(json, ']');
}

/* Whether none of eight bytes needs an escape, or a check as UTF-8. */
static inline bool is_plain(uint64_t word)
{
    const uint64_t ones = UINT64_MAX / 0xff;

    /* Each term sets the high bit of some byte if one is non-ASCII, a control character, a quote or
     * a backslash, and of none otherwise. */
    return !((word | (word - ones * ' ') | ((word ^ ones * '"') - ones) |
              ((word ^ ones * '\\') - ones)) &
             ones * 0x80);
}

/* Copies whole words while they are plain, and returns how many bytes that was. */
static inline size_t copy_plain(uint8_t *to, struct tw_str text)
{
    size_t done = 0;

    if (text.size >= sizeof(uint32_t) && text.size < sizeof(uint64_t)) {
        const size_t last = text.size - sizeof(uint32_t);

        memcpy(to, text.data, sizeof(uint32_t));
        memcpy(to + last, text.data + last, sizeof(uint32_t));
        return is_plain(tw_load32(text.data) << 32 | tw_load32(text.data + last)) ? text.size : 0;
    }
    while (text.size >= sizeof(uint64_t) && done < text.size) {
        size_t at = TW_MIN(done, text.size - sizeof(uint64_t));
        uint64_t word = tw_load64(text.data + at);

        if (!is_plain(word))
            break;
        tw_store64(to + at, word);
        done = at + sizeof word;
    }
    return done;
}

static void add_quoted(struct tw_buffer *out, struct tw_str text)
{
    static const char digits[] = "0123456789abcdef";
    uint8_t *to = tw_buffer_room(out, text.size * LONGEST_ESCAPE_BYTES + 2);

    if (!to)
        return;
    *to++ = '"';
    size_t at = copy_plain(to, text);

    for (to += at; at < text.size;) {
        uint8_t byte = (uint8_t)text.data[at];

        if (byte >= 0x80) {
            size_t length = tw_str_utf8_length(tw_str_skip(text, at));

            to = length ? mempcpy(to, text.data + at, length) : mempcpy(to, "\xef\xbf\xbd", 3);
            at += TW_MAX(length, 1);
            continue;
        }
        if (byte < 0x20) {
            to = mempcpy(to, "\\u00", 4);
            *to++ = digits[byte >> 4];
            byte = digits[byte & 0x0f];
        } else if (byte == '"' || byte == '\\') {
            *to++ = '\\';
        }
        *to++ = byte;
        at++;
    }
    *to++ = '"';
    tw_buffer_wrote(out, to);
}

static inline void capitalise(struct tw_buffer *out, size_t from, struct tw_str word, size_t letter)
{
    for (; from + word.size <= out->size; from++) {
        if (!memcmp(out->data + from, word.data, word.size))
            out->data[from + letter] ^= 'a' ^ 'A';
    }
}

void tw_json_foreign_key(struct tw_json *json, struct tw_str key)
{
    tw_json_key(json, NULL);
    size_t from = json->out.size;

    add_quoted(&json->out, key);
    capitalise(&json->out, from, TW_STR("constructor"), 0);
    capitalise(&json->out, from, TW_STR("__proto__"), 2);
    tw_buffer_add_byte(&json->out, ':');
}

void tw_json_str(struct tw_json *json, const char *key, struct tw_str text)
{
    tw_json_key(json, key);
    add_quoted(&json->out, text);
    json->needs_comma = true;
}

void tw_json_text(struct tw_json *json, const char *key, const char *text)
{
    tw_json_str(json, key, tw_str_of(text));
}

void tw_json_int(struct tw_json *json, const char *key, int64_t value)
{
    tw_json_key(json, key);
    tw_buffer_add_integer(&json->out, value);
    json->needs_comma = true;
}

void tw_json_bool(struct tw_json *json, const char *key, bool value)
{
    tw_json_raw(json, key, value ? TW_STR("true") : TW_STR("false"));
}

/* What "%g" gives where it uses no exponent, many times faster. It ends at `end`. */
static struct tw_str as_decimal(double value, char *end)
{
    int decimals = LONGEST_REAL_BYTES - 2 - (value < 0);

    for (uint64_t whole = (uint64_t)fabs(value); whole >= 10; whole /= 10)
        decimals--;
    return tw_rounded_text(value, decimals, end);
}

void tw_json_real(struct tw_json *json, const char *key, double value)
{
    char text[32];
    int digits = LONGEST_REAL_BYTES;

    if (fabs(value) < 1e14 && value == (double)(int64_t)value) {
        tw_json_int(json, key, (int64_t)value);
        return;
    }
    if (fabs(value) >= 1e-4 && fabs(value) < 1e12) {
        tw_json_raw(json, key, as_decimal(value, text + sizeof text));
        return;
    }
    while (snprintf(text, sizeof text, "%.*g", digits, isfinite(value) ? value : 0) >
           LONGEST_REAL_BYTES)
        digits--;
    tw_json_raw(json, key, tw_str_of(text));
}
