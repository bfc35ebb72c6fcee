/* The kinds of warning that a trace can have. They are listed in warnings.def. */
#pragma once

enum tw_warning_kind {
    TW_WARN_NONE,
#define TW_WARNING(id, key, loss, meaning) id,
#include "base/event/warnings.def"
#undef TW_WARNING
    TW_WARNING_KINDS
};

/* Whether a warning means that part of the recorded work is missing from the trace. */
enum tw_data_loss {
    TW_LOSS_NO,
    TW_LOSS_IF_MANY, /* Sound traces have a few, such as a line that the program printed. */
    TW_LOSS_YES,
};

struct tw_warning_row {
    const char *key;
    enum tw_data_loss loss;
    const char *meaning;
};

extern const struct tw_warning_row tw_warning_table[TW_WARNING_KINDS];

/* TW_WARN_NONE for a key that only another release knows. */
enum tw_warning_kind tw_warning_kind_of(const char *key);
