/* Regular expressions from users: PCRE2, unanchored, with a dot that matches line ends, and with
 * limits on what one match may cost. Use each from one thread at a time. */
#pragma once

#include "base/error.h"
#include "base/str.h"

struct tw_regex;

/* NULL only if memory ran out. A malformed pattern matches nothing, since viewers send one at
 * every other keystroke. */
struct tw_regex *tw_regex_create(struct tw_str pattern, struct tw_error *err);

enum { TW_REGEX_LITERAL = 1, TW_REGEX_CASELESS = 2, TW_REGEX_WHOLE = 4 };

struct tw_regex *tw_regex_create_with(struct tw_str pattern, unsigned flags, struct tw_error *err);
void tw_regex_destroy(struct tw_regex *regex); /* Accepts NULL. */

bool tw_regex_is_valid(const struct tw_regex *regex);

/* Fails with TW_ERR_INVALID, saying what is wrong, if the pattern is malformed. */
TW_NODISCARD bool tw_regex_check(const struct tw_regex *regex, struct tw_error *err);

/* `text` need not be valid UTF-8. Once a match has passed the limits, nothing matches any more. */
bool tw_regex_finds(struct tw_regex *regex, struct tw_str text);
bool tw_regex_gave_up(const struct tw_regex *regex);

size_t tw_regex_group_count(const struct tw_regex *regex);

/* A group of the match that was just found in `text`, or for 0 all of it. Its `data` is NULL if the
 * group took no part. */
struct tw_str tw_regex_group(const struct tw_regex *regex, struct tw_str text, size_t number);
