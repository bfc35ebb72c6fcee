#include "analyses/common/symbols/families.h"

#include "base/text/numbered.h"

enum { MOST_PATTERNS = 1 << 18 };

/* Empty if the name has no number. It is valid until the next call. */
static struct tw_str pattern_of(struct tw_families *families, struct tw_str name)
{
    if (tw_str_starts(name, TW_STR("0x")) || tw_str_starts(name, TW_STR("_Z")) ||
        tw_str_starts(name, TW_STR("_R")))
        return TW_STR("");
    tw_name_pattern(name, false, &families->scratch);
    return tw_str_equal(name, tw_buffer_str(&families->scratch))
               ? TW_STR("")
               : tw_buffer_str(&families->scratch);
}

bool tw_families_find(struct tw_families *families, const struct tw_names *names,
                      struct tw_error *err)
{
    for (tw_name name = 1; name < tw_names_limit(names); name++) {
        struct tw_str text = pattern_of(families, tw_names_text_in_turn(names, name));
        tw_name pattern = tw_names_limit(&families->patterns) < MOST_PATTERNS
                              ? tw_names_intern(&families->patterns, text)
                              : tw_names_find(&families->patterns, text);

        if (!tw_array_extend(&families->members, (size_t)pattern + 1))
            return tw_fail_memory(err);
        if (pattern && ++families->members.items[pattern] >= families->least_members)
            families->has_any = true;
    }
    return tw_buffer_check(&families->scratch, err) && tw_names_check(&families->patterns, err);
}

void tw_families_free(struct tw_families *families)
{
    tw_names_free(&families->patterns);
    free(families->members.items);
    tw_buffer_free(&families->scratch);
}

struct tw_str tw_family_name(struct tw_families *families, struct tw_str name)
{
    tw_name pattern = families->has_any
                          ? tw_names_find(&families->patterns, pattern_of(families, name))
                          : TW_NO_NAME;

    if (!pattern || families->members.items[pattern] < families->least_members)
        return name;
    return tw_names_text(&families->patterns, pattern);
}
