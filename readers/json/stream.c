#include "readers/json/stream.h"

#include "readers/json/record.h"

#define WINDOW_BYTES TW_KIB(4)
#define SEARCH_BYTES TW_KIB(64)

bool tw_stream_next(struct tw_input *input, int *next, struct tw_error *err)
{
    struct tw_str ahead;
    size_t spaces;

    do {
        if (!tw_input_peek(input, WINDOW_BYTES, &ahead, err))
            return false;
        for (spaces = 0; spaces < ahead.size && tw_is_json_space(ahead.data[spaces]);)
            spaces++;
        tw_input_skip(input, spaces);
    } while (spaces == WINDOW_BYTES);
    *next = spaces < ahead.size ? (uint8_t)ahead.data[spaces] : TW_STREAM_END;
    return true;
}

struct value {
    uint64_t depth;
    bool in_string, escaped, ended;
};

/* How many bytes of `text` belong to the value. */
static size_t follow(struct value *value, struct tw_str text)
{
    size_t at = 0;

    for (; at < text.size && !value->ended; at++) {
        char c = text.data[at];

        if (value->escaped) {
            value->escaped = false;
        } else if (c == '"') {
            value->in_string = !value->in_string;
            value->ended = !value->in_string && !value->depth;
        } else if (value->in_string) {
            value->escaped = c == '\\';
        } else if (c == '{' || c == '[') {
            value->depth++;
        } else if (!value->depth && (c == ',' || c == '}' || c == ']')) {
            value->ended = true;
            break;
        } else if (c == '}' || c == ']') {
            value->ended = --value->depth == 0;
        }
    }
    return at;
}

bool tw_stream_pass_value(struct tw_input *input, size_t kept_bytes, struct tw_buffer *start,
                          struct tw_error *err)
{
    struct value value = { 0 };
    struct tw_str ahead;

    tw_buffer_clear(start);
    do {
        if (!tw_input_peek(input, WINDOW_BYTES, &ahead, err))
            return false;
        size_t size = follow(&value, ahead);

        tw_buffer_add(start, ahead.data, TW_MIN(size, kept_bytes - start->size));
        tw_input_skip(input, size);
    } while (ahead.size && !value.ended);
    return tw_scanner_pad(start, err);
}

/* Takes from `*text` until `reserve` bytes are left, or fewer. True at the closing quote. */
static bool unescape(struct tw_str *text, size_t reserve, struct tw_buffer *out)
{
    while (text->size > reserve) {
        const char *escape = memchr(text->data, '\\', text->size - reserve);
        size_t plain = escape ? (size_t)(escape - text->data) : text->size - reserve;
        const char *quote = memchr(text->data, '"', plain);

        if (quote)
            plain = (size_t)(quote - text->data);
        tw_buffer_add(out, text->data, plain);
        *text = tw_str_skip(*text, plain);
        if (quote)
            return true;
        if (escape)
            tw_unescape_one(text, out);
    }
    return false;
}

bool tw_stream_take_string(struct tw_input *input, size_t size, struct tw_buffer *out,
                           struct tw_error *err)
{
    size_t goal = out->size + size;

    for (bool ended = false; !ended && !out->failed && out->size < goal;) {
        size_t wanted = TW_MIN(goal - out->size, WINDOW_BYTES) + TW_LONGEST_ESCAPE_BYTES;
        struct tw_str ahead;

        if (!tw_input_peek(input, wanted, &ahead, err))
            return false;
        struct tw_str rest = ahead;
        bool is_last = ahead.size < wanted;

        ended = unescape(&rest, is_last ? 0 : TW_LONGEST_ESCAPE_BYTES, out) || is_last;
        tw_input_skip(input, ahead.size - rest.size);
    }
    return tw_buffer_check(out, err);
}

bool tw_stream_find_event(struct tw_input *input, struct tw_error *err)
{
    for (struct tw_str ahead; tw_input_peek(input, SEARCH_BYTES, &ahead, err);) {
        const char *start = tw_record_guess_start(ahead);

        if (start || ahead.size < SEARCH_BYTES) {
            tw_input_skip(input, start ? (size_t)(start - ahead.data) : ahead.size);
            return true;
        }
        tw_input_skip(input, SEARCH_BYTES / 2); /* An event may lie across the window's end. */
    }
    return false;
}
