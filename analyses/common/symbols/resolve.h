/* Works out how one table of recorded names is shown, from a list of symbol files. */
#pragma once

#include "analyses/common/symbols/files.h"

struct tw_address {
    tw_name frame;    /* In the survey's `frames`. */
    uint32_t mapping; /* Or 0. */
    uint64_t address;
};

/* What there is to look up in a table of names. */
struct tw_survey {
    const struct tw_names *recorded;
    const struct tw_mappings *mappings;
    struct tw_names frames; /* The names, and the frames of stacks, that stand for addresses. */
    TW_ARRAY(struct tw_address) addresses;
    TW_ARRAY(uint32_t) objects; /* A mapping for each object that has any of them. */
};

/* Start with `recorded` and `mappings` set. Free the survey whatever the result. */
TW_NODISCARD bool tw_survey_take(struct tw_survey *survey, struct tw_error *err);
void tw_survey_free(struct tw_survey *survey); /* It can then be taken again. */

/* Appends the `changes` and `problems` of a struct tw_symbols. */
TW_NODISCARD bool tw_resolve(const struct tw_survey *survey, const struct tw_symbol_files *files,
                             const atomic_bool *cancel, struct tw_buffer *changes,
                             struct tw_buffer *problems, struct tw_error *err);
