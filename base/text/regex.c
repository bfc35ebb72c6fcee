#include "base/text/regex.h"

#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { MATCH_STEPS = 2000000, HEAP_KIB = 4096 };

struct tw_regex {
    pcre2_code *code; /* NULL if the pattern is malformed. */
    int problem;
    pcre2_match_context *limits;
    pcre2_match_data *match;
    bool gave_up;
};

struct tw_regex *tw_regex_create(struct tw_str pattern, struct tw_error *err)
{
    return tw_regex_create_with(pattern, 0, err);
}

struct tw_regex *tw_regex_create_with(struct tw_str pattern, unsigned flags, struct tw_error *err)
{
    const uint32_t options =
        PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | (flags & TW_REGEX_CASELESS ? PCRE2_CASELESS : 0) |
        (flags & TW_REGEX_WHOLE ? PCRE2_ANCHORED | PCRE2_ENDANCHORED : 0) |
        (flags & TW_REGEX_LITERAL ? PCRE2_LITERAL : PCRE2_DOTALL | PCRE2_NEVER_BACKSLASH_C);
    struct tw_regex *regex = tw_alloc(1, sizeof *regex, err);
    PCRE2_SIZE place;

    if (!regex)
        return NULL;
    regex->code = pcre2_compile((PCRE2_SPTR)(pattern.size ? pattern.data : ""), pattern.size,
                                options, &regex->problem, &place, NULL);
    regex->limits = pcre2_match_context_create(NULL);
    regex->match = regex->code ? pcre2_match_data_create_from_pattern(regex->code, NULL)
                               : pcre2_match_data_create(1, NULL);
    if (!regex->limits || !regex->match ||
        (!regex->code && regex->problem == PCRE2_ERROR_HEAP_FAILED)) {
        tw_regex_destroy(regex);
        tw_fail_memory(err);
        return NULL;
    }
    pcre2_set_match_limit(regex->limits, MATCH_STEPS);
    pcre2_set_heap_limit(regex->limits, HEAP_KIB);
    if (regex->code) /* Where this fails, the interpreter does the work. */
        pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE);
    return regex;
}

void tw_regex_destroy(struct tw_regex *regex)
{
    if (!regex)
        return;
    pcre2_match_data_free(regex->match);
    pcre2_match_context_free(regex->limits);
    pcre2_code_free(regex->code);
    free(regex);
}

bool tw_regex_is_valid(const struct tw_regex *regex)
{
    return regex->code;
}

bool tw_regex_check(const struct tw_regex *regex, struct tw_error *err)
{
    PCRE2_UCHAR reason[256] = { 0 };

    if (regex->code)
        return true;
    pcre2_get_error_message(regex->problem, reason, sizeof reason);
    return tw_fail(err, TW_ERR_INVALID, "Invalid regular expression: %s", (const char *)reason);
}

static int run(struct tw_regex *regex, struct tw_str text, uint32_t options)
{
    return pcre2_match(regex->code, (PCRE2_SPTR)(text.size ? text.data : ""), text.size, 0, options,
                       regex->match, regex->limits);
}

bool tw_regex_finds(struct tw_regex *regex, struct tw_str text)
{
    if (!regex->code || regex->gave_up)
        return false;
    int result = run(regex, text, 0);

    if (result == PCRE2_ERROR_JIT_STACKLIMIT)
        result = run(regex, text, PCRE2_NO_JIT);
    regex->gave_up = result < PCRE2_ERROR_NOMATCH;
    return result >= 0;
}

bool tw_regex_gave_up(const struct tw_regex *regex)
{
    return regex->gave_up;
}

size_t tw_regex_group_count(const struct tw_regex *regex)
{
    return pcre2_get_ovector_count(regex->match) - 1;
}

struct tw_str tw_regex_group(const struct tw_regex *regex, struct tw_str text, size_t number)
{
    const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(regex->match) + 2 * number;

    if (ends[0] > ends[1] || ends[1] > text.size)
        return (struct tw_str){ NULL, 0 };
    return (struct tw_str){ text.size ? text.data + ends[0] : "", ends[1] - ends[0] };
}
