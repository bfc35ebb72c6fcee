/* Writes JSON straight into a buffer; building a jansson tree first is over ten times slower.
 * A zeroed writer is ready. Commas are automatic, and failure shows in `out.failed`.
 *
 * `key` is a member's name, which must need no escaping, or NULL inside an array. */
#pragma once

#include "base/buffer.h"

struct tw_json {
    struct tw_buffer out;
    bool needs_comma;
    /* If `drain` is set, it is called to make room whenever `out` has passed `drain_bytes`. */
    void (*drain)(void *context, struct tw_buffer *out);
    void *drain_context;
    size_t drain_bytes;
};

/* Starts a member or element, whose value comes next with a NULL key. */
static inline void tw_json_key(struct tw_json *json, const char *key)
{
    size_t length = key ? strlen(key) : 0;
    uint8_t *to = tw_buffer_room(&json->out, length + 4);

    if (!to)
        return;
    if (json->needs_comma)
        *to++ = ',';
    if (key) {
        *to++ = '"';
        to = mempcpy(mempcpy(to, key, length), "\":", 2);
    }
    tw_buffer_wrote(&json->out, to);
    json->needs_comma = false;
}

/* The same for a name that came from a trace. The TypeScript client drops any answer with
 * "constructor" or "__proto__" in a key, so those words get a capital letter. */
void tw_json_foreign_key(struct tw_json *json, struct tw_str key);

/* Writes `text`, which must already be JSON. */
static inline void tw_json_raw(struct tw_json *json, const char *key, struct tw_str text)
{
    tw_json_key(json, key);
    tw_buffer_add_str(&json->out, text);
    json->needs_comma = true;
}

static inline void tw_json_begin_object(struct tw_json *json, const char *key)
{
    tw_json_key(json, key);
    tw_buffer_add_byte(&json->out, '{');
}

static inline void tw_json_begin_array(struct tw_json *json, const char *key)
{
    tw_json_key(json, key);
    tw_buffer_add_byte(&json->out, '[');
}

void tw_json_end_object(struct tw_json *json);
void tw_json_end_array(struct tw_json *json);

/* Bytes that are not UTF-8 become U+FFFD. */
void tw_json_str(struct tw_json *json, const char *key, struct tw_str text);
void tw_json_text(struct tw_json *json, const char *key, const char *text);
void tw_json_int(struct tw_json *json, const char *key, int64_t value);
void tw_json_bool(struct tw_json *json, const char *key, bool value);

/* At most 15 characters, since the TypeScript client takes longer numbers for big integers.
 * JSON has no infinity or NaN, so those give 0. */
void tw_json_real(struct tw_json *json, const char *key, double value);
