/* Walks a profile's JSON in memory. An object or array that is cut or damaged gives all that comes
 * before the fault, so a file is checked once, as a whole, by tw_profile_json_root(). */
#pragma once

#include "base/text/json_scanner.h"
#include "readers/common/profile/profile.h"

/* The members of an object, or the elements of an array. Any other value has none. */
struct tw_items {
    struct tw_scanner scanner;
    struct tw_token key, value;
    char closer; /* 0 once it has ended. */
    bool is_whole;
};

struct tw_items tw_members_of(struct tw_token object);
struct tw_items tw_elements_of(struct tw_token array);

/* After the last, `value` is absent. */
bool tw_items_next(struct tw_items *items);

/* The member of this name, or an absent token. */
struct tw_token tw_member_of(struct tw_token object, const char *key);

/* The same for several, in one pass. `keys` ends with NULL. */
void tw_pick_members(struct tw_token object, const char *const *keys, struct tw_token *values);

/* The element at this index, or an absent token. */
struct tw_token tw_element_of(struct tw_token array, int64_t index);

static inline bool tw_token_to_int(struct tw_token token, int64_t *value)
{
    return tw_str_to_int(token.text, value) || tw_scaled_read(token.text, 1, value);
}

static inline bool tw_token_holds(struct tw_token token, const char *text)
{
    return tw_str_find(token.text, tw_str_of(text));
}

/* The object that is the file. It warns of any damage in it. */
struct tw_token tw_profile_json_root(struct tw_profile *profile, struct tw_str padded);

/* Warns if the walk has ended at a fault in the syntax, other than the end of a cut file. */
void tw_profile_check_items(struct tw_profile *profile, const struct tw_items *items);

/* Whether the file is a JSON object, is no Trace Event JSON, and begins in a way that `fits`.
 * `is_cut` tells that the file may go on. */
bool tw_profile_json_probe(const struct tw_probe *probe,
                           bool (*fits)(struct tw_token root, bool is_cut));

/* A frame's name from a string, or `otherwise` from an empty one or null. */
tw_name tw_profile_json_name(struct tw_profile *profile, struct tw_token token,
                             const char *otherwise);

/* Whether it is an integer: also as a string, or as "12.0", which a data frame makes of one. */
bool tw_token_is_id(struct tw_token token, int64_t *id);

/* The thread of ids that may be numbers or text. An absent pid is 0, and an absent tid the pid. */
struct tw_profile_thread tw_profile_json_thread(struct tw_profile *profile, struct tw_token pid,
                                                struct tw_token tid);
