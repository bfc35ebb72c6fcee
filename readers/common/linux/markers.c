#include "readers/common/linux/markers.h"

#include "base/hash.h"

/* Names may hold '|', so what follows a name is taken from the end. */
static bool take_last_part(struct tw_str *text, struct tw_str *part)
{
    const char *bar = text->size ? memrchr(text->data, '|', text->size) : NULL;

    if (!bar)
        return false;
    *part = tw_str_trim(tw_str_between(bar + 1, tw_str_end(*text)));
    *text = tw_str_between(text->data, bar);
    return true;
}

/* "name|value", which old versions follow with "|category". */
static bool read_counter(struct tw_batch *batch, struct tw_event *event, struct tw_str text)
{
    struct tw_str value;

    for (size_t tries = 0; tries < 2 && take_last_part(&text, &value); tries++) {
        if (tw_str_to_int(value, &event->counter.integer))
            event->variant = TW_COUNTER_INTEGER;
        else if (tw_str_to_real(value, &event->counter.real))
            event->variant = TW_COUNTER_REAL;
        else
            continue;
        event->kind = TW_EVENT_COUNTER;
        event->counter.name = tw_batch_intern(batch, text);
        return true;
    }
    return false;
}

static bool is_arguments(struct tw_str part)
{
    return !part.size || memchr(part.data, '=', part.size);
}

static size_t count_bars(struct tw_str text)
{
    size_t count = 0;

    for (size_t at = 0; at < text.size; at++)
        count += text.data[at] == '|';
    return count;
}

/* A cookie comes after at least `names` parts, and may be followed by "|key=value;...|category".
 * It is the last part that is a number or stands before such arguments, or else the last part. */
static bool take_cookie(struct tw_str *text, size_t names, struct tw_str *cookie)
{
    struct tw_str rest = *text;
    struct tw_str part;
    size_t bars = count_bars(rest);
    bool before_arguments = false;
    int64_t number;

    for (; bars >= names && take_last_part(&rest, &part); bars--) {
        if (tw_str_to_int(part, &number) || (before_arguments && !is_arguments(part))) {
            *text = rest;
            *cookie = part;
            return true;
        }
        before_arguments = is_arguments(part);
    }
    return take_last_part(text, cookie);
}

/* S and F have "name|cookie"; G has "track|name|cookie", and H may leave out the name. */
static bool read_async(struct tw_batch *batch, struct tw_event *event, char letter,
                       struct tw_str text)
{
    struct tw_str cookie;

    if (!take_cookie(&text, letter == 'G' ? 2 : 1, &cookie))
        return false;
    if (!tw_str_to_int(cookie, &event->async.id))
        event->async.id = (int64_t)tw_hash(cookie, TW_HASH_STABLE);
    event->kind = letter == 'S' || letter == 'G' ? TW_EVENT_ASYNC_BEGIN : TW_EVENT_ASYNC_END;
    if (letter == 'G' || letter == 'H')
        event->async.track = tw_batch_intern(batch, tw_str_take_until(&text, '|'));
    if (letter != 'H')
        event->async.name = tw_batch_intern(batch, text);
    event->async.scope = event->async.track ? event->async.track : event->async.name;
    return true;
}

static bool read_after_pid(struct tw_batch *batch, struct tw_event *event, char letter,
                           struct tw_str text)
{
    switch (letter) {
    case 'B':
        event->kind = TW_EVENT_CALL_BEGIN;
        event->call.name = tw_batch_intern(batch, text);
        return true;
    case 'C':
        return read_counter(batch, event, text);
    case 'I':
    case 'N':
        if (letter == 'N')
            event->instant.track = tw_batch_intern(batch, tw_str_take_until(&text, '|'));
        event->kind = TW_EVENT_INSTANT;
        event->variant = letter == 'N' ? TW_INSTANT_PROCESS : TW_INSTANT_THREAD;
        event->instant.name = tw_batch_intern(batch, text);
        return true;
    default:
        return read_async(batch, event, letter, text);
    }
}

bool tw_marker_interpret(struct tw_batch *batch, struct tw_event *event, struct tw_str text)
{
    int64_t pid = 0;

    text = tw_str_take_until(&text, '\n');
    while (text.size && (text.data[text.size - 1] == '\r' || text.data[text.size - 1] == '\0'))
        text.size--;
    if (!text.size)
        return true;
    char letter = text.data[0];

    text = tw_str_skip(text, 1);
    bool has_parts = tw_str_take_char(&text, '|');

    if (has_parts)
        tw_str_take_digits(&text, &pid);
    if (letter == 'E' && (has_parts || !tw_str_trim(text).size)) {
        event->kind = TW_EVENT_CALL_END;
    } else if (!has_parts || !letter || !strchr("BCSFGHIN", letter)) {
        return true;
    } else if (!tw_str_take_char(&text, '|') || !read_after_pid(batch, event, letter, text)) {
        memset(&event->slot, 0, sizeof event->slot);
        return false;
    }
    event->slot.number[0] = pid; /* The `owner_pid` of each of these kinds. */
    return true;
}
