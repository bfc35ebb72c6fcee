#include "base/event/warnings.h"

#include <string.h>

const struct tw_warning_row tw_warning_table[TW_WARNING_KINDS] = {
#define TW_WARNING(id, key, loss, meaning) [id] = { key, loss, meaning },
#include "base/event/warnings.def"
#undef TW_WARNING
};

enum tw_warning_kind tw_warning_kind_of(const char *key)
{
    for (enum tw_warning_kind kind = TW_WARN_NONE + 1; kind < TW_WARNING_KINDS; kind++) {
        if (strcmp(tw_warning_table[kind].key, key) == 0)
            return kind;
    }
    return TW_WARN_NONE;
}
