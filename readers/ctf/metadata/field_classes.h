/* CTF 2's field classes. */
#pragma once

#include "base/map.h"
#include "readers/ctf/metadata/json_object.h"

/* A zeroed one is empty. */
struct tw_ctf_aliases {
    struct tw_map by_name; /* To a place in `types`, from 1. */
    TW_ARRAY(const struct tw_ctf_type *) types;
};

/* Reads the field class, or the name of an alias, that `owner` has under `key`; or gives NULL. */
const struct tw_ctf_type *tw_ctf_field_class(const struct tw_ctf_object *owner, const char *key,
                                             const struct tw_ctf_aliases *aliases);
