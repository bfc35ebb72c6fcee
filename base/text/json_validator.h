#pragma once

#include "base/str.h"

/* Whether `text` is one JSON value that any parser takes: strictly by RFC 8259, with finite
 * numbers, paired surrogates, and at most a few hundred levels. It allocates nothing. */
bool tw_json_is_valid(struct tw_str text);
