/* A trace's JSON may break the standard, and its numbers must stay as they were written. So objects
 * are split here, and jansson only decodes strings. */
#include "analyses/callstack/details.h"

#include <jansson.h>

#include "base/hash.h"

enum { MAX_KEY_BYTES = 256, MAX_VALUE_BYTES = 2048, MAX_NESTING = 4 };

bool tw_details_finish(struct tw_details *details, struct tw_error *err)
{
    bool ok = tw_names_check(&details->keys, err) && tw_buffer_check(&details->key, err) &&
              tw_buffer_check(&details->value, err);

    tw_names_free(&details->keys);
    tw_buffer_free(&details->key);
    tw_buffer_free(&details->value);
    return ok;
}

static bool is_full(const struct tw_details *details)
{
    return tw_names_limit(&details->keys) > TW_MAX_DETAILS;
}

static void cut(struct tw_buffer *text, size_t most)
{
    if (text->size <= most)
        return;
    while (most && (text->data[most] & 0xc0) == 0x80) /* Not inside a character. */
        most--;
    text->size = most;
    tw_buffer_add_str(text, TW_STR("…"));
}

/* Sends `key` and `value`, and leaves `key` as it was. */
static void send_line(struct tw_details *details)
{
    size_t key_size = details->key.size;
    uint64_t hash = tw_hash(tw_buffer_str(&details->value), TW_HASH_STABLE);

    cut(&details->value, MAX_VALUE_BYTES);
    for (int tries = 0; tries < 2 && !is_full(details); tries++) {
        size_t next = tw_names_limit(&details->keys);
        tw_name key = tw_names_intern(&details->keys, tw_buffer_str(&details->key));

        if (key == next) {
            details->value_hashes[key] = hash;
            details->sink->detail(details->sink, tw_buffer_str(&details->key),
                                  tw_buffer_str(&details->value));
        }
        if (details->value_hashes[key] == hash)
            break;
        tw_buffer_add_str(&details->key, tw_str_of(details->repeat_note));
    }
    details->key.size = key_size;
    details->value.size = 0;
}

static void begin_line(struct tw_details *details, struct tw_str key)
{
    details->key.size = 0;
    tw_buffer_add_str(&details->key, key);
    cut(&details->key, MAX_KEY_BYTES);
}

void tw_details_add(struct tw_details *details, struct tw_str key, struct tw_str value)
{
    begin_line(details, key);
    tw_buffer_add_str(&details->value, value);
    send_line(details);
}

/* Takes and returns all before the first `separator` that is in no string, array or object. */
static struct tw_str take_until_outer(struct tw_str *text, char separator)
{
    size_t depth = 0;
    bool in_string = false;
    size_t at = 0;

    for (; at < text->size && (in_string || depth || text->data[at] != separator); at++) {
        char c = text->data[at];

        if (c == '"')
            in_string = !in_string;
        else if (in_string && c == '\\' && at + 1 < text->size)
            at++;
        else if (!in_string && (c == '{' || c == '['))
            depth++;
        else if (!in_string && (c == '}' || c == ']') && depth)
            depth--;
    }
    struct tw_str head = { text->data, at };

    *text = tw_str_skip(*text, TW_MIN(at + 1, text->size));
    return tw_str_trim(head);
}

/* Takes off the first and last byte, if they are these. */
static bool unwrap(struct tw_str *text, char first, char last)
{
    if (text->size < 2 || text->data[0] != first || text->data[text->size - 1] != last)
        return false;
    *text = (struct tw_str){ text->data + 1, text->size - 2 };
    return true;
}

static void add_plain(struct tw_buffer *out, struct tw_str json)
{
    struct tw_str inner = json;
    json_t *string = unwrap(&inner, '"', '"')
                         ? json_loadb(json.data, json.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL)
                         : NULL;

    tw_buffer_add_str(
        out,
        string ? (struct tw_str){ json_string_value(string), json_string_length(string) } : inner);
    json_decref(string);
}

static void add_json(struct tw_details *details, struct tw_str json, unsigned nesting)
{
    size_t key_size = details->key.size;

    if (nesting == MAX_NESTING || key_size > MAX_KEY_BYTES || !unwrap(&json, '{', '}')) {
        add_plain(&details->value, json);
        send_line(details);
        return;
    }
    json = tw_str_trim(json);
    if (!json.size) {
        tw_buffer_add_str(&details->value, TW_STR("{}"));
        send_line(details);
    }
    while (json.size && !is_full(details)) {
        struct tw_str member = take_until_outer(&json, ',');

        tw_buffer_add_byte(&details->key, '.');
        add_plain(&details->key, take_until_outer(&member, ':'));
        cut(&details->key, MAX_KEY_BYTES);
        add_json(details, tw_str_trim(member), nesting + 1);
        details->key.size = TW_MIN(key_size, details->key.size);
    }
}

void tw_details_add_field(struct tw_details *details, const struct tw_field *field)
{
    begin_line(details, field->name);
    if (field->type == TW_FIELD_JSON) {
        add_json(details, tw_str_trim(field->text), 0);
        return;
    }
    tw_field_format(field, &details->value);
    send_line(details);
}
