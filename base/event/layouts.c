#include "base/event/layouts.h"

enum { LONGEST_LAYOUT = 1024 };

void tw_layout_learn(struct tw_layout_step *step, struct tw_batch *batch, tw_name from,
                     struct tw_str key, uint16_t source)
{
    const struct tw_str before = tw_batch_text(batch, from);
    char text[LONGEST_LAYOUT + sizeof " =n0" + TW_LONGEST_LAYOUT_KEY];

    *step = (struct tw_layout_step){ from, TW_NO_NAME, source, (uint16_t)key.size };
    memcpy(step->key, key.data, key.size);
    if (before.size > LONGEST_LAYOUT || memchr(key.data, ' ', key.size) ||
        memchr(key.data, '=', key.size))
        return;
    char *end = mempcpy(text, before.data, before.size);

    if (before.size)
        *end++ = ' ';
    end = mempcpy(end, key.data, key.size);
    *end++ = '=';
    *end++ = (char)(source >> 8);
    *end++ = (char)source;
    step->to = tw_batch_intern(batch, tw_str_between(text, end));
}
