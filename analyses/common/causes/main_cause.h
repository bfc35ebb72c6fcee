/* The gist of a critical path, for a sentence: who took the most of it, in which state and call. */
#pragma once

#include "analyses/common/causes/path.h"

/* A path that is walked only for its gist needs no more. */
enum { TW_MAIN_CAUSE_STEPS = 20000 };

struct tw_main_cause {
    uint32_t kind;       /* The longest of those that it adds up. */
    struct tw_str calls; /* The sized names that they all begin with. */
    int64_t total_ns;
    bool is_inferred;
};

/* False if nothing that is known takes a quarter of the path. */
bool tw_main_cause_find(const struct tw_critical_path *path, struct tw_main_cause *cause);

/* Appends a clause such as ", mostly while sync (187) was blocked in reload > download". If the
 * sentence has just named the place, it is "it". */
void tw_main_cause_describe(const struct tw_critical_path *path, const struct tw_main_cause *cause,
                            bool is_named, struct tw_buffer *out);

/* Appends a name from a trace, cut to a length that a sentence can bear. */
void tw_add_short_name(struct tw_buffer *out, struct tw_str name);

/* Appends "name (tid)", or whichever of the two there is. Some names have the tid already. */
void tw_add_place_name(struct tw_buffer *out, struct tw_str name, struct tw_cell tid);
