/* Trace Compass's filter language. Use a filter from one thread at a time.
 *
 *     filter = chain { chain }                  all must hold
 *     chain  = unit { ("&&" | "||") unit }      from left to right, with no precedence
 *     unit   = ["!"] "(" chain ")" | "!" text | text op text | text "present" | text
 *     op     = "==" | "!=" | "<" | ">" | "contains" | "matches"
 *     text   = word | '"' anything '"'
 */
#pragma once

#include "base/error.h"
#include "base/str.h"

enum { TW_MAX_FILTER_BYTES = 4096 };

struct tw_filter;

/* Fails with TW_ERR_INVALID if the text does not parse, is too long, or nests too deeply. */
struct tw_filter *tw_filter_parse(struct tw_str text, struct tw_error *err);
void tw_filter_destroy(struct tw_filter *filter); /* Accepts NULL. */

/* Fails with TW_ERR_INVALID if one of its regular expressions is malformed, and so matches nothing.
 */
TW_NODISCARD bool tw_filter_check(const struct tw_filter *filter, struct tw_error *err);

/* One comparison in a filter. */
struct tw_filter_test;

bool tw_filter_test_passes(const struct tw_filter_test *test, struct tw_str value);

/* Whether any value of the named field passes, or of any field if `name.data` is NULL. */
typedef bool tw_filter_subject(void *context, struct tw_str name,
                               const struct tw_filter_test *test);

bool tw_filter_matches(const struct tw_filter *filter, tw_filter_subject *subject, void *context);

/* Whether a regular expression has passed its limits, after which the results mean nothing. */
bool tw_filter_gave_up(const struct tw_filter *filter);
