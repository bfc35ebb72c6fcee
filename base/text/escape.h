/* Makes text from a trace safe for where it is going. */
#pragma once

#include <wchar.h>

#include "base/buffer.h"

/* Takes a character, and its `bytes`, from non-empty text. A byte that is not UTF-8 gives WEOF. */
wint_t tw_take_character(struct tw_str *text, struct tw_str *bytes);

/* Appends text with U+FFFD for each byte that is not UTF-8. */
void tw_buffer_add_utf8(struct tw_buffer *out, struct tw_str text);

/* Appends text with such bytes, and what would steer a terminal, as escapes like \x80 and \u001b.
 * The control characters in `kept` stay. */
void tw_buffer_add_escaped(struct tw_buffer *out, struct tw_str text, const char *kept);
