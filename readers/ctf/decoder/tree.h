/* Makes the tree of fields of each scope, and links lengths and selectors to their fields. Failures
 * are TW_ERR_UNREADABLE where the metadata is not valid. */
#pragma once

#include "readers/ctf/decoder/field.h"

struct tw_ctf_trees {
    struct tw_ctf_metadata *metadata;
    struct tw_ctf_field *roots[TW_CTF_SCOPES]; /* NULL for a scope that is absent. */
    /* The stream class's. In TSDL it is set by the first field that is a time. */
    const struct tw_ctf_clock *clock;
    struct tw_error *err;
};

/* Sets the root of `scope`, after those of the earlier scopes. `type` may be NULL. */
TW_NODISCARD bool tw_ctf_tree_grow(struct tw_ctf_trees *trees, enum tw_ctf_scope scope,
                                   const struct tw_ctf_type *type);

/* Sets `trees->clock`, to NULL if none has this name. */
TW_NODISCARD bool tw_ctf_trees_find_clock(struct tw_ctf_trees *trees, tw_name name);

/* How many of each kind have been given out. */
struct tw_ctf_slot_counts {
    unsigned carried, local;
};

/* Gives out slots, and works out sizes and costs. Call it for the scopes in their order, once all
 * that may refer to them have been grown. `root` may be NULL. */
TW_NODISCARD bool tw_ctf_tree_finish(struct tw_ctf_field *root, struct tw_ctf_slot_counts *slots,
                                     struct tw_error *err);
