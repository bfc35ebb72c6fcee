/* Chooses the entries that a chart shows from the start: the few with the highest scores. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TW_DEFAULT_SERIES = 8 };

/* Zeroed, it is empty. */
struct tw_defaults {
    struct {
        uint32_t id;
        int64_t score;
    } best[TW_DEFAULT_SERIES]; /* By falling score; of equal ones, the first offered. */
    size_t count;
};

static inline void tw_defaults_offer(struct tw_defaults *defaults, uint32_t id, int64_t score)
{
    if (defaults->count == TW_DEFAULT_SERIES &&
        defaults->best[TW_DEFAULT_SERIES - 1].score >= score)
        return;
    defaults->count += defaults->count < TW_DEFAULT_SERIES;
    size_t at = defaults->count - 1;

    for (; at && defaults->best[at - 1].score < score; at--)
        defaults->best[at] = defaults->best[at - 1];
    defaults->best[at].id = id;
    defaults->best[at].score = score;
}

static inline bool tw_defaults_have(const struct tw_defaults *defaults, uint32_t id)
{
    for (size_t i = 0; i < defaults->count; i++) {
        if (defaults->best[i].id == id)
            return true;
    }
    return false;
}
