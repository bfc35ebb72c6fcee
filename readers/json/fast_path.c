/* Values are converted as they are passed, with no tokens in between. Nothing here moves past a
 * zero byte, so the scanner's padding covers every load. */
#include "readers/json/fast_path.h"

#include "readers/json/forms.h"

enum { NAME_BITS = 11, CATEGORY_BITS = 8 };

struct known_name {
    const char *text; /* Where it was first seen. */
    uint32_t size;
    tw_name name;
};

struct tw_json_fast_path {
    struct tw_json_parser *parser;
    struct tw_forms forms;
    struct known_name names[1 << NAME_BITS], categories[1 << CATEGORY_BITS];
};

void tw_json_fast_path_learn(struct tw_json_fast_path *fast, struct tw_str element)
{
    tw_forms_learn(&fast->forms, fast->parser, element);
}

#ifdef __x86_64__

#include "readers/common/input/digits.h"
#include "readers/json/labels.h"
#include "readers/json/members.h"
#include "readers/json/phases.h"

enum { LANES = 32, MOST_DIGITS = 15 };

TW_INLINED bool take_integer(struct tw_digit_constants constants, const char **at, int64_t *value)
{
    if (TW_UNLIKELY(**at == '0'))
        return tw_take_digits(constants, at, 1, value);
    return !TW_UNLIKELY(!tw_take_digits(constants, at, 8, value)) ||
           tw_take_digits(constants, at, MOST_DIGITS, value);
}

TW_INLINED bool take_micros(struct tw_digit_constants constants, const char **at, int64_t *ns)
{
    if (!tw_take_digits(constants, at, MOST_DIGITS, ns))
        return false;
    *ns *= 1000;
    if (**at != '.')
        return true;
    uint64_t digits = tw_load32(++*at) ^ 0x30303030;
    unsigned bits = _tzcnt_u64(~UINT64_C(0xffffff) | ((digits | (digits + 0x060606)) & 0xf0f0f0));

    digits = _bzhi_u64(digits, bits & ~7U);
    *ns += (int64_t)((digits * (10 << 8 | 1) >> 8 & 0xff) * 10 + (digits >> 16));
    for (*at += bits / 8; TW_UNLIKELY(**at == '0');)
        ++*at;
    /* Digits below a nanosecond could change the call's end, so they need the general parser. */
    return !tw_is_digit(**at);
}

/* The size of the string from `at` on, if it has no escapes; otherwise 0. */
TW_INLINED size_t measure_string(const char *at)
{
    for (size_t size = 0;; size += LANES) {
        __m256i bytes = tw_vector_at(at + size);
        unsigned stops = tw_vector_where(bytes, '"') | tw_vector_where(bytes, '\\') |
                         tw_vector_where(bytes, '\0');

        if (stops)
            return at[size + _tzcnt_u32(stops)] == '"' ? size + _tzcnt_u32(stops) : 0;
    }
}

/* Hashes a name to its place in a table. For a short name it reads the 8 bytes before, which hold
 * its key. */
TW_INLINED size_t hash_name(const char *at, size_t size, unsigned bits)
{
    uint64_t first = _bzhi_u64(tw_load64(at), 8 * (unsigned)TW_MIN(size, 8));

    return (first * TW_HASH_STABLE + tw_load64(at + size - 8)) * TW_HASH_STABLE >> (64 - bits);
}

/* For a name that is long, new, or not in the first of its two places. NULL if it is not usual. */
TW_VECTORED __attribute__((noinline)) static const struct known_name *
find_name(struct tw_json_fast_path *fast, const char *at, bool is_category)
{
    struct tw_str text = { at, measure_string(at) };

    if (!text.size ||
        (is_category && (tw_json_is_gpu_category(text) || tw_json_is_label_category(text))))
        return NULL;
    struct known_name *table = is_category ? fast->categories : fast->names;
    size_t place = hash_name(at, text.size, is_category ? CATEGORY_BITS : NAME_BITS);

    for (size_t turn = 0; turn < 2 && table[place].text; turn++, place ^= 1) {
        if (tw_str_equal((struct tw_str){ table[place].text, table[place].size }, text))
            return &table[place];
    }
    table[place] =
        (struct known_name){ at, (uint32_t)text.size, tw_batch_intern(fast->parser->batch, text) };
    return &table[place];
}

TW_INLINED bool take_name(struct tw_json_fast_path *fast, const char **at, bool is_category,
                          tw_name *name)
{
    __m256i bytes = tw_vector_at(*at);
    unsigned size = _tzcnt_u32(tw_vector_where(bytes, '"'));
    const struct known_name *known = is_category
                                         ? &fast->categories[hash_name(*at, size, CATEGORY_BITS)]
                                         : &fast->names[hash_name(*at, size, NAME_BITS)];

    if (TW_UNLIKELY(size - 1 >= LANES - 1 || known->size != size ||
                    _bzhi_u32(tw_vector_differences(known->text, *at), size))) {
        known = find_name(fast, *at, is_category);
        if (!known)
            return false;
        size = known->size;
    }
    *name = known->name;
    *at += size;
    return true;
}

/* Fills the zeroed `event` with the values of an element, and returns its last step; or NULL. */
TW_INLINED const struct tw_form_step *take_values(struct tw_json_fast_path *fast,
                                                  struct tw_digit_constants constants,
                                                  const char **at, struct tw_event *event)
{
    for (const struct tw_form_step *step = fast->forms.first; step;) {
        if (TW_UNLIKELY(tw_vector_differences(step->text, *at) & step->text_bits)) {
            step = step->other;
            continue;
        }
        void *value = (char *)event + step->place;
        bool ok = true;

        *at += step->size;
        if (step->value == TW_FORM_INTEGER)
            ok = take_integer(constants, at, value);
        else if (step->value == TW_FORM_MICROS)
            ok = take_micros(constants, at, value);
        else if (step->value == TW_FORM_END)
            return step;
        else if (step->value == TW_FORM_NAME)
            ok = take_name(fast, at, false, value);
        else if (step->value == TW_FORM_CATEGORY)
            ok = take_name(fast, at, true, value);
        if (TW_UNLIKELY(!ok))
            break;
        step = step->next;
    }
    return NULL;
}

TW_VECTORED void tw_json_fast_path_take(struct tw_json_fast_path *fast, struct tw_scanner *scanner)
{
    struct tw_batch *batch = fast->parser->batch;
    const size_t count_before = batch->events.count;
    const struct tw_digit_constants constants = tw_digit_constants();
    const char *at = scanner->at;

    while (fast->forms.first && tw_array_reserve(&batch->events, batch->events.count + 1)) {
        struct tw_event *event = &batch->events.items[batch->events.count];

        tw_events_read_ahead(event);
        for (size_t i = 0; i < sizeof *event / LANES; i++)
            _mm256_storeu_si256((__m256i *)event + i, _mm256_setzero_si256());
        const struct tw_form_step *end = take_values(fast, constants, &at, event);

        if (!end)
            break;
        if (!end->has_tid)
            event->tid = event->pid;
        event->name = end->name | event->call.name;
        event->slot.name[TW_CATEGORY_SLOT] |= end->category;
        event->layout = end->layout;
        event->fields_at = (uint32_t)batch->fields.size;
        event->flags = TW_EVENT_LOCAL_TID;
        event->cpu = TW_NO_CPU;
        event->kind = end->kind;
        batch->events.count++;
        scanner->at = at;
    }
    if (batch->events.count > count_before)
        fast->parser->ts_ns = tw_array_last(&batch->events)->ts_ns;
}

struct tw_json_fast_path *tw_json_fast_path_create(struct tw_json_parser *parser)
{
    struct tw_json_fast_path *fast = tw_can_run_vectored() ? calloc(1, sizeof *fast) : NULL;

    if (fast)
        fast->parser = parser;
    return fast;
}

#else

struct tw_json_fast_path *tw_json_fast_path_create(struct tw_json_parser *parser)
{
    (void)parser;
    return NULL;
}

void tw_json_fast_path_take(struct tw_json_fast_path *fast, struct tw_scanner *scanner)
{
    (void)fast;
    (void)scanner;
}

#endif
