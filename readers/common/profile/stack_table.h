/* A file's table of stacks: each row has an id, a frame's name and the id of its caller's row.
 * Rows may come in any order. Start with `profile` set and the rest zeroed. */
#pragma once

#include "readers/common/profile/profile.h"

struct tw_stack_table {
    struct tw_profile *profile;
    TW_ARRAY(struct tw_stack_row) rows;
    TW_ARRAY(uint32_t) path;
    struct tw_map places; /* By id: the index in `rows`, plus one. */
};

void tw_stack_table_free(struct tw_stack_table *table); /* Leaves it empty and usable. */

/* A row with no name is no frame, such as the root of a tree. */
void tw_stack_table_name(struct tw_stack_table *table, int64_t id, tw_name name);
void tw_stack_table_link(struct tw_stack_table *table, int64_t id, int64_t caller_id);

/* The stack of a row. Where a row is missing or callers form a cycle, the stack begins with
 * TW_UNKNOWN_FRAME, with a warning. Rows that it has passed must not change afterwards. */
tw_stack_id tw_stack_table_resolve(struct tw_stack_table *table, int64_t id);
