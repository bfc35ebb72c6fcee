/* Takes JSON tokens from text in memory, without copying or allocating.
 *
 * It admits what real tracers write and the standard forbids: any bytes in strings, unknown
 * escapes, bare words such as `inf`, and a comma before a closing bracket. */
#pragma once

#include "base/buffer.h"
#include "base/bytes16.h"

enum tw_token_type {
    TW_TOKEN_ABSENT,
    TW_TOKEN_WORD,    /* A number, true, false, null, or anything else without quotes. */
    TW_TOKEN_STRING,  /* Its text is what stands between the quotes. */
    TW_TOKEN_ESCAPED, /* The same, with a backslash in it. */
    TW_TOKEN_NESTED,  /* A whole object or array. */
};

struct tw_token {
    struct tw_str text;
    enum tw_token_type type;
};

#define TW_NO_TOKEN ((struct tw_token){ TW_STR_INIT(""), TW_TOKEN_ABSENT })

/* The text must be followed by tw_scanner_pad()'s zeros, which stop every loop. After a failure,
 * `at` is where the fault was seen: `end` if the text ran out. */
struct tw_scanner {
    const char *at, *end;
};

enum { TW_SCANNER_PADDING_BYTES = 32 };

/* Puts the zeros after the buffer's bytes, outside its size. */
TW_NODISCARD bool tw_scanner_pad(struct tw_buffer *text, struct tw_error *err);

static inline struct tw_scanner tw_scanner_of(struct tw_str padded)
{
    return (struct tw_scanner){ padded.data, tw_str_end(padded) };
}

static inline bool tw_is_json_space(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

/* Passes white space, and returns the byte after it. */
static inline char tw_scan_next(struct tw_scanner *scanner)
{
    while (TW_UNLIKELY((uint8_t)*scanner->at <= ' ') && tw_is_json_space(*scanner->at))
        scanner->at++;
    return *scanner->at;
}

static inline bool tw_scan_char(struct tw_scanner *scanner, char c)
{
    if (TW_UNLIKELY(*scanner->at != c) && tw_scan_next(scanner) != c)
        return false;
    scanner->at++;
    return true;
}

/* The scanner stands at the opening quote. */
static inline bool tw_scan_string(struct tw_scanner *scanner, struct tw_token *token)
{
    const char *start = scanner->at + 1;

    token->type = TW_TOKEN_STRING;
    for (const char *at = start; at < scanner->end;) {
        tw_bytes16 bytes = tw_bytes16_at(at);
        unsigned quotes = tw_bytes16_bits(bytes == '"');
        unsigned stops = quotes | tw_bytes16_bits(bytes == '\\');

        if (!stops) {
            at += TW_VECTOR_BYTES;
            continue;
        }
        at += __builtin_ctz(stops);
        if (quotes & (stops ^ (stops - 1))) {
            token->text = tw_str_between(start, at);
            scanner->at = at + 1;
            return true;
        }
        token->type = TW_TOKEN_ESCAPED;
        at += 2;
    }
    token->type = TW_TOKEN_ABSENT;
    scanner->at = scanner->end;
    return false;
}

static inline bool tw_scan_word(struct tw_scanner *scanner, struct tw_token *token)
{
    const char *start = scanner->at;
    unsigned stops;

    for (;; scanner->at += TW_VECTOR_BYTES) {
        tw_bytes16 bytes = tw_bytes16_at(scanner->at);

        stops = tw_bytes16_bits((bytes <= '"') | (bytes == ',') | ((bytes | 0x20) == '}'));
        if (stops)
            break;
    }
    scanner->at += __builtin_ctz(stops);
    *token = (struct tw_token){ tw_str_between(start, scanner->at), TW_TOKEN_WORD };
    return scanner->at > start;
}

/* Passes the object or array at `scanner.at`, however deep. For tw_scan_value(). */
bool tw_scan_nested(struct tw_scanner scanner, const char **after);

__attribute__((always_inline)) static inline bool tw_scan_value(struct tw_scanner *scanner,
                                                                struct tw_token *token)
{
    char first = tw_scan_next(scanner);
    const char *after;

    if (first == '"')
        return tw_scan_string(scanner, token);
    if (first != '{' && first != '[')
        return tw_scan_word(scanner, token);
    bool whole = tw_scan_nested(*scanner, &after);

    *token = (struct tw_token){ tw_str_between(scanner->at, after), TW_TOKEN_NESTED };
    scanner->at = after;
    return whole;
}

/* A member's name and its colon. */
static inline bool tw_scan_key(struct tw_scanner *scanner, struct tw_token *key)
{
    return tw_scan_next(scanner) == '"' && tw_scan_string(scanner, key) &&
           tw_scan_char(scanner, ':');
}

/* What follows a member: takes a comma, or stops before the closing brace. */
static inline bool tw_scan_member_end(struct tw_scanner *scanner)
{
    return tw_scan_char(scanner, ',') || *scanner->at == '}';
}

struct tw_member {
    struct tw_token key, value;
};

/* The next member of an object whose brace has been taken. False at its end, or at a fault. */
__attribute__((always_inline)) static inline bool tw_scan_member(struct tw_scanner *scanner,
                                                                 struct tw_member *member)
{
    return tw_scan_key(scanner, &member->key) && tw_scan_value(scanner, &member->value) &&
           tw_scan_member_end(scanner);
}

enum { TW_LONGEST_ESCAPE_BYTES = 12 };

/* Takes the escape that `*text` begins with, and appends its meaning. */
void tw_unescape_one(struct tw_str *text, struct tw_buffer *out);

/* Appends a token's text, with a string's escapes undone if they are all JSON's. */
void tw_token_append(const struct tw_token *token, struct tw_buffer *out);

/* The same text, which is in `scratch` only if it has to be. */
static inline struct tw_str tw_token_text(const struct tw_token *token, struct tw_buffer *scratch)
{
    if (!TW_UNLIKELY(token->type == TW_TOKEN_ESCAPED))
        return token->type ? token->text : TW_STR("");
    scratch->size = 0;
    tw_token_append(token, scratch);
    return tw_buffer_str(scratch);
}

/* tw_str_equal() for padded text that is mostly short. */
static inline bool tw_same_short_text(struct tw_str a, struct tw_str b)
{
    if (a.size != b.size || !a.size || a.size > TW_VECTOR_BYTES)
        return tw_str_equal(a, b);
    return !(tw_bytes16_bits(tw_bytes16_at(a.data) != tw_bytes16_at(b.data)) &
             ((1U << a.size) - 1));
}

static inline bool tw_token_is(const struct tw_token *token, struct tw_str text)
{
    return token->type && tw_str_equal(token->text, text);
}

/* Whether it is there, and neither null nor empty. */
static inline bool tw_token_is_set(const struct tw_token *token)
{
    return token->type && token->text.size &&
           !(token->type == TW_TOKEN_WORD && token->text.data[0] == 'n' &&
             tw_token_is(token, TW_STR("null")));
}
