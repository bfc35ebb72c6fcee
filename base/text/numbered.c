#include "base/text/numbered.h"

#include <ctype.h>
#include <strings.h>

enum {
    LEAST_ID_DIGITS = 5,    /* Sizes in words, as in rsa2048, have fewer. */
    LEAST_RANDOM_CHARS = 6, /* As many as mkstemp() makes. */
    MOST_RANDOM_CHARS = 12,
    LEAST_RANDOM_SWITCHES = 3,
};

static size_t span_of(struct tw_str text, int (*is_wanted)(int))
{
    size_t size = 0;

    while (size < text.size && is_wanted((uint8_t)text.data[size]))
        size++;
    return size;
}

static int is_in_file_stem(int c)
{
    return isalnum(c) || c == '_' || c == '-';
}

static bool ends_with_any(struct tw_str text, const char *const *words)
{
    for (; *words; words++) {
        size_t size = strlen(*words);

        if (text.size >= size && strncasecmp(tw_str_end(text) - size, *words, size) == 0)
            return true;
    }
    return false;
}

static bool ends_with_counted_word(struct tw_str text)
{
    static const char *const words[] = { "batch", "epoch",     "frame",  "iter",   "iteration",
                                         "job",   "pid",       "pool",   "round",  "request",
                                         "run",   "step",      "task",   "thread", "tid",
                                         "trial", "goroutine", "worker", NULL };

    return ends_with_any(text, words);
}

static size_t uuid_size(struct tw_str text)
{
    static const char form[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

    for (size_t i = 0; form[i]; i++) {
        if (i == text.size ||
            !(form[i] == '-' ? text.data[i] == '-' : isxdigit((uint8_t)text.data[i])))
            return 0;
    }
    return sizeof form - 1;
}

/* As in "out.x7Kq2b": letters and digits take turns. */
static bool looks_random(struct tw_str before, struct tw_str word)
{
    size_t switches = 0;

    if (word.size > MOST_RANDOM_CHARS ||
        !ends_with_any(before, (const char *const[]){ ".", "-", NULL }))
        return false;
    for (size_t i = 1; i < word.size; i++)
        switches += tw_is_digit(word.data[i]) != tw_is_digit(word.data[i - 1]);
    return switches >= LEAST_RANDOM_SWITCHES;
}

/* The size of the generated name at the start of `rest`, whose first word is `word`; or 0. */
static size_t generated_size(struct tw_str before, struct tw_str word, struct tw_str rest)
{
    static const char *const temporary[] = { "/tmp/",     "/tmp/.", "/temp/", "\\temp\\",
                                             "/tmp/tmp.", "/tmp.",  NULL };

    if (ends_with_any(before, temporary))
        return span_of(rest, is_in_file_stem);
    if (tw_str_starts(word, TW_STR("tmp")) && tw_str_ends(before, TW_STR("/")))
        return word.size > 3 ? span_of(rest, is_in_file_stem) : 0;
    if (uuid_size(rest))
        return uuid_size(rest);
    if (word.size < LEAST_RANDOM_CHARS || span_of(word, isdigit) == word.size)
        return 0;
    return span_of(word, isxdigit) == word.size || looks_random(before, word) ? word.size : 0;
}

/* Of a number that stands alone. In "{lambda()#2}" it tells functions apart. */
static bool is_counter(struct tw_str before, struct tw_str after)
{
    if (tw_str_ends(before, TW_STR("#")))
        return !tw_str_starts(after, TW_STR("}"));
    return before.size && ends_with_counted_word((struct tw_str){ before.data, before.size - 1 });
}

/* Adds a word of letters and perhaps digits, and returns whether it has a counter. */
static bool add_word(struct tw_str word, bool is_thread, struct tw_buffer *pattern)
{
    bool counts = false;

    while (word.size) {
        struct tw_str letters = { word.data, span_of(word, isalpha) };
        struct tw_str digits = tw_str_skip(word, letters.size);

        digits.size = span_of(digits, isdigit);
        bool is_count = digits.size && (is_thread || ends_with_counted_word(letters));

        tw_buffer_add_str(pattern, letters);
        tw_buffer_add_str(pattern,
                          is_count || digits.size >= LEAST_ID_DIGITS ? TW_STR("*") : digits);
        counts |= is_count;
        word = tw_str_skip(word, letters.size + digits.size);
    }
    return counts;
}

bool tw_name_pattern(struct tw_str name, bool is_thread, struct tw_buffer *pattern)
{
    bool counts = false;

    pattern->size = 0;
    for (struct tw_str rest = name; rest.size;) {
        struct tw_str before = tw_str_between(name.data, rest.data);
        struct tw_str word = { rest.data, span_of(rest, isalnum) };
        size_t generated = word.size ? generated_size(before, word, rest) : 0;

        if (!word.size) {
            tw_buffer_add(pattern, rest.data, ++word.size);
        } else if (generated) {
            tw_buffer_add_byte(pattern, '*');
            word.size = generated;
        } else if (word.size > 2 && tw_str_starts(word, TW_STR("0x"))) {
            tw_buffer_add_str(pattern, TW_STR("0x*"));
        } else if (span_of(word, isdigit) == word.size) {
            tw_buffer_add_byte(pattern, '*');
            counts |= is_thread || is_counter(before, tw_str_skip(rest, word.size));
        } else if (!is_thread && tw_str_ends(before, TW_STR("::"))) {
            tw_buffer_add_str(pattern, word); /* Service::step1 and ::step2 are two functions. */
        } else {
            counts |= add_word(word, is_thread, pattern);
        }
        rest = tw_str_skip(rest, word.size);
    }
    return counts;
}
