/* Numbers as text, many times faster than by printf(). */
#pragma once

#include "base/buffer.h"

enum { TW_INTEGER_ROOM_BYTES = 20 };

/* Returns the end of the text, which has no NUL. It may change all of TW_INTEGER_ROOM_BYTES. */
uint8_t *tw_put_integer(uint8_t *to, int64_t value);

static inline void tw_buffer_add_integer(struct tw_buffer *buffer, int64_t value)
{
    uint8_t *room = tw_buffer_room(buffer, TW_INTEGER_ROOM_BYTES);

    if (room)
        tw_buffer_wrote(buffer, tw_put_integer(room, value));
}

/* Rounded to at most 18 `decimals` and 18 digits, without zeros at its end. The size of `value` is
 * from 1e-4 to 1e14. The text is written backwards from `end`. */
struct tw_str tw_rounded_text(double value, int decimals, char *end);

/* As "%.15g". */
void tw_buffer_add_real(struct tw_buffer *buffer, double value);
