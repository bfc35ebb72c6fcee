/* This is the serial part of reading, so it follows as little as it can: strings and square
 * brackets. Braces need no counting, because inside an object a comma is followed by a key: outside
 * strings and inner arrays, ",{" can only begin an element. */
#include "readers/json/list.h"

#include "base/assert.h"
#include "base/vectors.h"
#include "readers/json/record.h"

#define PIECE_BYTES TW_KIB(256) /* Skimmed while the cache still holds it. */
#define FIRST_LOOK_BYTES TW_KIB(32)

enum { HOLE_BYTES = 16 };

struct place {
    size_t inner_arrays;
    bool in_string, escaped;
};

/* Passes one byte. True if it closes the list. */
static inline bool closes_list(struct place *place, char c)
{
    if (place->escaped)
        place->escaped = false;
    else if (c == '"')
        place->in_string = !place->in_string;
    else if (place->in_string)
        place->escaped = c == '\\';
    else if (c == '[')
        place->inner_arrays++;
    else if (c == ']')
        return place->inner_arrays-- == 0;
    return false;
}

static inline tw_bytes16 find_stops(tw_bytes16 bytes)
{
    return (bytes >= '[') & (bytes <= ']');
}

/* As pass_plain(), but only in whole strides, each of which takes one branch. It is a plain loop,
 * for the compiler to put in the widest vectors. */
static inline const char *pass_strides(struct place *place, const char *at, const char *end)
{
    enum { STRIDE_BYTES = 512 };

    for (; end - at >= STRIDE_BYTES; at += STRIDE_BYTES) {
        uint8_t nearest_to_bracket = UINT8_MAX, quotes = 0;

#pragma GCC unroll 16
        for (size_t i = 0; i < STRIDE_BYTES; i++) {
            uint8_t from_bracket = (uint8_t)(at[i] - '[');

            nearest_to_bracket = TW_MIN(nearest_to_bracket, from_bracket);
            quotes ^= at[i] == '"' ? UINT8_MAX : 0;
        }
        if (nearest_to_bracket <= ']' - '[')
            break;
        place->in_string ^= quotes & 1;
    }
    return at;
}

/* Up to the next bracket or backslash, all that matters is whether the count of quotes is odd. */
static inline const char *pass_plain(struct place *place, const char *at, const char *end)
{
    unsigned quotes = 0;

    for (; end - at >= TW_VECTOR_BYTES; at += TW_VECTOR_BYTES) {
        tw_bytes16 bytes = tw_bytes16_at(at);
        unsigned stops = tw_bytes16_bits(find_stops(bytes));
        unsigned here = tw_bytes16_bits(bytes == '"');

        if (TW_UNLIKELY(stops)) {
            quotes ^= here & (stops ^ (stops - 1));
            at += __builtin_ctz(stops);
            break;
        }
        quotes ^= here;
    }
    place->in_string ^= __builtin_parity(quotes);
    return at;
}

/* The bracket that closes the list, or NULL. Strides are only tried where stops have been rare. */
TW_CLONED static const char *skim(struct place *place, struct tw_str text)
{
    enum { RARE_BYTES = 1024 };
    const char *end = tw_str_end(text);
    bool are_rare = true;

    for (const char *at = text.data; at < end; at++) {
        const char *from = at;

        if (!place->escaped)
            at = pass_plain(place, are_rare ? pass_strides(place, at, end) : at, end);
        are_rare = at - from >= RARE_BYTES;
        if (at == end)
            break;
        if (closes_list(place, *at))
            return at;
    }
    return NULL;
}

/* The brace of the next element or the closing bracket, whichever is first; or NULL. */
static const char *find_cut(struct place place, struct tw_str text)
{
    char last = '\0';

    for (const char *at = text.data; at < tw_str_end(text); at++) {
        bool between = !place.in_string && !place.inner_arrays && (last == ',' || last == '}');

        if ((between && *at == '{') || closes_list(&place, *at))
            return at;
        if (!tw_is_json_space(*at))
            last = *at;
    }
    return NULL;
}

/* A crash can leave blocks of zeros in a file. Fewer may be the padding of a C string. Returns the
 * end of the first HOLE_BYTES, or NULL. */
static const char *find_hole(struct tw_str text)
{
    static const char hole[HOLE_BYTES];
    const char *zero = text.size ? memchr(text.data, '\0', text.size) : NULL;

    if (zero)
        zero = memmem(zero, (size_t)(tw_str_end(text) - zero), hole, HOLE_BYTES);
    return zero ? zero + HOLE_BYTES : NULL;
}

/* As find_cut(), but for the element that `text` begins in, and never just before an end event,
 * which must stay in one chunk with its begin: see pairs.h. */
static const char *find_cut_before_no_end(struct place place, struct tw_str text)
{
    const char *cut = find_cut(place, text);

    if (!cut || *cut != '{')
        return cut;
    const char *next = find_cut((struct place){ 0 }, tw_str_between(cut + 1, tw_str_end(text)));
    struct tw_str element = tw_str_between(cut, next ? next : tw_str_end(text));
    const char *key = tw_str_find(element, TW_STR("\"ph\""));
    struct tw_str phase = key ? tw_str_between(key + 4, tw_str_end(element)) : TW_STR("");

    while (phase.size &&
           (tw_is_json_space(*phase.data) || *phase.data == ':' || *phase.data == '"'))
        phase = tw_str_skip(phase, 1);
    bool is_end = phase.size && (*phase.data == 'E' || *phase.data == 'e' || *phase.data == 'F');

    return is_end && next ? next : cut;
}

/* Reads on to the end of the element that the input stands in. */
static bool finish_element(struct tw_input *input, struct place place, struct tw_buffer *bytes,
                           enum tw_list_end *end, struct tw_error *err)
{
    const char *cut = NULL;
    struct tw_str ahead;
    bool input_ends = false;

    for (size_t size = FIRST_LOOK_BYTES; !cut && !input_ends && size <= TW_MAX_EVENT_BYTES;
         size *= 8) {
        if (!tw_input_peek(input, size, &ahead, err))
            return false;
        const char *hole = find_hole(ahead);

        cut = find_cut_before_no_end(place, hole ? tw_str_between(ahead.data, hole) : ahead);
        if (hole && !cut) {
            *end = TW_LIST_HOLE;
            return tw_input_read(input, (size_t)(hole - ahead.data), bytes, err);
        }
        input_ends = ahead.size < size;
    }
    if (!cut) /* Perhaps a quote or a bracket was lost, and `place` has been wrong since. */
        cut = tw_record_guess_start(ahead);
    if (!cut) {
        *end = input_ends ? TW_LIST_INPUT_ENDED : TW_LIST_OVERSIZED;
        return !input_ends || tw_input_read(input, ahead.size, bytes, err);
    }
    *end = *cut == ']' ? TW_LIST_CLOSED : TW_LIST_GOES_ON;
    tw_buffer_add_str(bytes, tw_str_between(ahead.data, cut));
    tw_input_skip(input, (size_t)(cut - ahead.data) + (*end == TW_LIST_CLOSED));
    return tw_buffer_check(bytes, err);
}

bool tw_list_read(struct tw_input *input, struct tw_buffer *bytes, enum tw_list_end *end,
                  struct tw_error *err)
{
    TW_ASSERT(bytes->size == 0);
    struct place place = { 0 };

    while (bytes->size < TW_LIST_CHUNK_BYTES) {
        size_t skimmed = bytes->size;
        size_t wanted = TW_MIN(PIECE_BYTES, TW_LIST_CHUNK_BYTES - skimmed);

        if (!tw_input_read(input, wanted, bytes, err))
            return false;
        struct tw_str text = tw_buffer_str(bytes);
        const char *hole = find_hole(tw_str_skip(text, skimmed - TW_MIN(skimmed, HOLE_BYTES - 1)));
        const char *bracket =
            skim(&place, tw_str_between(text.data + skimmed, hole ? hole : tw_str_end(text)));

        if (bracket) {
            *end = TW_LIST_CLOSED;
            bytes->size = (size_t)(bracket - text.data);
            return tw_input_unread(input, tw_str_between(bracket + 1, tw_str_end(text)), err);
        }
        if (hole) {
            *end = TW_LIST_HOLE;
            bytes->size = (size_t)(hole - text.data);
            return tw_input_unread(input, tw_str_between(hole, tw_str_end(text)), err);
        }
        if (bytes->size - skimmed < wanted) {
            *end = TW_LIST_INPUT_ENDED;
            return true;
        }
    }
    return finish_element(input, place, bytes, end, err);
}
