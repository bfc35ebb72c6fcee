/* A family is the names of a table that differ only in their numbers, as "frame 1" and "frame 2"
 * do. It goes by their pattern, "frame *": see base/text/numbered.h. Addresses and mangled names
 * are in none. Use from one thread at a time. */
#pragma once

#include "base/names.h"

/* Start with only `least_members` set. */
struct tw_families {
    uint32_t least_members; /* Fewer keep their own names. */
    bool has_any;
    struct tw_names patterns;
    TW_ARRAY(uint32_t) members; /* By pattern. */
    struct tw_buffer scratch;
};

TW_NODISCARD bool tw_families_find(struct tw_families *families, const struct tw_names *names,
                                   struct tw_error *err);
void tw_families_free(struct tw_families *families);

/* The pattern of its family, or else the name itself. */
struct tw_str tw_family_name(struct tw_families *families, struct tw_str name);
