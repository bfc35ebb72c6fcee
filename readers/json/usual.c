/* Values are converted as they are passed, with no tokens in between. Nothing here moves past a
 * zero byte, so the scanner's padding covers every load. */
#include "readers/json/usual.h"

#ifdef __x86_64__

#include "base/vectors.h"
#include "readers/json/members.h"
#include "readers/json/phases.h"

enum { LANES = 32, NAME_BITS = 11, MOST_DIGITS = 15, LONGEST_PAUSE = 64 };
enum { ABSENT = -1 };

struct known_name {
    const char *text; /* Where it was first seen. */
    uint32_t size;
    tw_name name;
};

struct tw_usual_calls {
    struct tw_json_parser *parser;
    unsigned pause, paused; /* In a trace of other elements, ever fewer are tried. */
    struct known_name names[1 << NAME_BITS];
};

struct call {
    struct tw_str name, category;
    int64_t pid, tid, ts_ns, duration_ns; /* None is negative, unless ABSENT. */
    int64_t args[TW_SLOT_ARGS];
    struct tw_json_layout layout;
};

TW_INLINED bool same_bytes(const char *one, const char *other, size_t size)
{
    return size <= LANES ? !_bzhi_u32(tw_vector_differences(one, other), (unsigned)size)
                         : memcmp(one, other, size) == 0;
}

TW_INLINED void pass_space(const char **at)
{
    while (TW_UNLIKELY((uint8_t)(*at)[0] <= ' ') && tw_is_json_space(**at))
        ++*at;
}

TW_INLINED bool take_char(const char **at, char c)
{
    if (TW_UNLIKELY(**at != c)) {
        pass_space(at);
        if (**at != c)
            return false;
    }
    ++*at;
    return true;
}

/* A string with something in it, and no escapes. */
TW_INLINED bool take_string(const char **at, struct tw_str *text)
{
    if (!take_char(at, '"'))
        return false;
    const char *end = *at;
    unsigned stops;

    for (;; end += LANES) {
        __m256i bytes = tw_vector_at(end);

        stops = tw_vector_where(bytes, '"') | tw_vector_where(bytes, '\\') |
                tw_vector_where(bytes, '\0');
        if (!TW_UNLIKELY(!stops))
            break;
    }
    end += _tzcnt_u32(stops);
    *text = tw_str_between(*at, end);
    *at = end + 1;
    return *end == '"' && text->size;
}

/* Takes 1 to MOST_DIGITS digits, and returns how many; otherwise 0. */
TW_INLINED size_t take_digits(const char **at, int64_t *value)
{
    __m128i digits = _mm_sub_epi8(_mm_loadu_si128((const __m128i *)*at), _mm_set1_epi8('0'));
    size_t count =
        _tzcnt_u32((unsigned)_mm_movemask_epi8(_mm_adds_epu8(digits, _mm_set1_epi8(0x80 - 10))));

    if (TW_UNLIKELY(count > MOST_DIGITS))
        return 0;
    /* Moves them to the end of the vector. A negative index gives a zero. */
    digits =
        _mm_shuffle_epi8(digits, _mm_add_epi8(_mm_set1_epi8((char)count),
                                              _mm_setr_epi8(-16, -15, -14, -13, -12, -11, -10, -9,
                                                            -8, -7, -6, -5, -4, -3, -2, -1)));
    __m128i twos = _mm_maddubs_epi16(digits, _mm_set1_epi16(1 << 8 | 10));
    __m128i fours = _mm_madd_epi16(twos, _mm_set1_epi32(1 << 16 | 100));
    uint64_t eights = (uint64_t)_mm_cvtsi128_si64(
        _mm_madd_epi16(_mm_packus_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000)));

    *value = (int64_t)((eights & UINT32_MAX) * 100000000 + (eights >> 32));
    *at += count;
    return count;
}

TW_INLINED bool take_integer(const char **at, int64_t *value)
{
    pass_space(at);
    bool leads_with_zero = **at == '0';
    size_t count = take_digits(at, value);

    return TW_UNLIKELY(leads_with_zero) ? count == 1 : count > 0;
}

TW_INLINED bool take_micros(const char **at, int64_t *ns)
{
    pass_space(at);
    if (!take_digits(at, ns))
        return false;
    *ns *= 1000;
    if (**at != '.')
        return true;
    ++*at;
    for (int64_t unit_ns = 100; unit_ns; unit_ns /= 10) {
        if (TW_UNLIKELY(!tw_is_digit(**at)))
            return true;
        *ns += (*(*at)++ - '0') * unit_ns;
    }
    while (TW_UNLIKELY(tw_is_digit(**at)))
        ++*at;
    return true;
}

TW_INLINED bool take_phase(const char **at, char *phase)
{
    if (!take_char(at, '"') || !**at || (*at)[1] != '"')
        return false;
    *phase = **at;
    *at += 2;
    return *phase != '"' && *phase != '\\';
}

TW_INLINED bool take_args(const char **at, struct call *call)
{
    struct tw_json_layout *layout = &call->layout;

    if (!take_char(at, '{'))
        return false;
    if (**at == '}')
        return take_char(at, '}');
    do {
        size_t i = layout->arg_count++;

        if (i == TW_SLOT_ARGS || !take_string(at, &layout->arg_keys[i]) || !take_char(at, ':') ||
            !take_integer(at, &call->args[i]))
            return false;
    } while (**at != '}' && take_char(at, ','));
    return take_char(at, '}');
}

/* `key` is padded with zeros to eight bytes. */
TW_INLINED bool take_key(const char **at, const char *key)
{
    size_t size = strlen(key);

    if (_bzhi_u64(tw_load64(*at), 8 * (unsigned)size) != tw_load64(key))
        return false;
    *at += size;
    return true;
}

/* Moves to the next key, or to the closing brace. */
TW_INLINED bool end_member(const char **at)
{
    if (**at == '}')
        return true;
    if (TW_UNLIKELY(!take_char(at, ',')))
        return **at == '}';
    pass_space(at);
    return true;
}

/* Takes whichever members come next in this order, which is a common one. False at a fault. */
TW_INLINED bool take_some_members(const char **at, struct call *call)
{
#define MEMBER(key, takes_value)                                                                   \
    (!take_key(at, "\"" key "\":\0\0\0") || !TW_UNLIKELY(!(takes_value) || !end_member(at)))
    return MEMBER("ph", take_phase(at, &call->layout.phase)) &&
           MEMBER("cat", take_string(at, &call->category)) &&
           MEMBER("name", take_string(at, &call->name)) &&
           MEMBER("pid", take_integer(at, &call->pid)) &&
           MEMBER("tid", take_integer(at, &call->tid)) &&
           MEMBER("ts", take_micros(at, &call->ts_ns)) &&
           MEMBER("dur", take_micros(at, &call->duration_ns)) &&
           MEMBER("args", take_args(at, call));
#undef MEMBER
}

/* Returns the element's end, or NULL. */
TW_INLINED const char *take_call(const char *at, struct call *call)
{
    call->name.size = call->category.size = call->layout.arg_count = 0;
    call->pid = call->args[0] = call->args[1] = 0;
    call->tid = call->ts_ns = call->duration_ns = ABSENT;
    call->layout.phase = '\0';
    if (!take_char(&at, '{'))
        return NULL;
    pass_space(&at);
    for (const char *before = NULL; at != before;) {
        before = at;
        if (!take_some_members(&at, call))
            return NULL;
        if (!TW_UNLIKELY(*at != '}'))
            return at + 1;
    }
    return NULL;
}

/* It may look at the eight bytes before a short name, where its key is. */
TW_INLINED tw_name name_of(struct tw_usual_calls *usual, struct tw_str text)
{
    uint64_t last = tw_load64(tw_str_end(text) - 8);
    uint64_t first = text.size < 8 ? 0 : tw_load64(text.data);
    struct known_name *known =
        &usual->names[(first * TW_HASH_STABLE + last) * TW_HASH_STABLE >> (64 - NAME_BITS)];

    if (TW_UNLIKELY(known->size != text.size || !same_bytes(known->text, text.data, text.size)))
        *known = (struct known_name){ text.data, (uint32_t)text.size,
                                      tw_batch_intern(usual->parser->batch, text) };
    return known->name;
}

TW_INLINED bool follow_category(struct tw_json_parser *parser, struct tw_str category)
{
    struct tw_str latest = parser->category.spelling;

    if (TW_UNLIKELY(category.size != latest.size ||
                    (latest.size && !same_bytes(category.data, latest.data, latest.size)))) {
        parser->record.cat =
            category.size ? (struct tw_token){ category, TW_TOKEN_STRING } : TW_NO_TOKEN;
        tw_json_follow_category(parser);
    }
    return !parser->category.may_be_gpu;
}

/* Inlined, it would lie behind so many branches that the compiler took it for rare. */
TW_VECTORED __attribute__((noinline)) static bool add_call(struct tw_usual_calls *usual,
                                                           struct call *call)
{
    static const uint8_t kinds[UINT8_MAX + 1] = {
        ['B'] = TW_EVENT_CALL_BEGIN, ['E'] = TW_EVENT_CALL_END, ['X'] = TW_EVENT_CALL_COMPLETE
    };
    struct tw_json_parser *parser = usual->parser;
    uint8_t kind = kinds[(uint8_t)call->layout.phase];

    call->layout.has_duration = call->duration_ns != ABSENT;
    call->layout.has_category = call->category.size;
    if (!kind || call->ts_ns == ABSENT ||
        call->layout.has_duration != (kind == TW_EVENT_CALL_COMPLETE) ||
        (!call->name.size && kind != TW_EVENT_CALL_END))
        return false;
    tw_name name = call->name.size ? name_of(usual, call->name) : TW_NO_NAME;
    tw_name shown = name ? name : tw_batch_constant(parser->batch, TW_UNNAMED_END);

    if (!follow_category(parser, call->category))
        return false;
    const struct tw_json_layout *layout = tw_json_find_layout(parser, &call->layout);

    if (layout->arg_count != call->layout.arg_count)
        return false;
    struct tw_event *event = tw_batch_add(parser->batch, call->ts_ns, shown);

    event->kind = kind;
    event->flags = TW_EVENT_LOCAL_TID;
    event->layout = layout->name;
    event->pid = call->pid;
    event->tid = call->tid == ABSENT ? call->pid : call->tid;
    event->call.name = name;
    event->call.duration_ns = TW_MAX(call->duration_ns, 0);
    event->slot.name[TW_CATEGORY_SLOT] = parser->category.name;
    for (size_t i = 0; i < TW_SLOT_ARGS; i++)
        event->slot.number[TW_FIRST_ARG_SLOT + i] = call->args[i];
    parser->ts_ns = call->ts_ns;
    return true;
}

TW_VECTORED void tw_usual_calls_take(struct tw_usual_calls *usual, struct tw_scanner *scanner)
{
    const char *at = scanner->at;
    struct call call = { 0 };

    if (!usual->parser->has_time || usual->paused++ < usual->pause)
        return;
    for (const char *next = at;; at = next) {
        next += *next == ',';
        next += *next == '\n';
        next = take_call(next, &call);
        if (!next || !add_call(usual, &call))
            break;
    }
    usual->pause = at == scanner->at ? TW_MIN(usual->pause + 1, LONGEST_PAUSE) : 0;
    usual->paused = 0;
    scanner->at = at;
}

struct tw_usual_calls *tw_usual_calls_create(struct tw_json_parser *parser)
{
    struct tw_usual_calls *usual = tw_can_run_vectored() ? calloc(1, sizeof *usual) : NULL;

    if (usual)
        usual->parser = parser;
    return usual;
}

#else

struct tw_usual_calls *tw_usual_calls_create(struct tw_json_parser *parser)
{
    (void)parser;
    return NULL;
}

void tw_usual_calls_take(struct tw_usual_calls *usual, struct tw_scanner *scanner)
{
    (void)usual;
    (void)scanner;
}

#endif
