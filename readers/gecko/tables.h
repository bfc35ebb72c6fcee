/* The tables of a Firefox profile. A raw one has rows, and a `schema` that numbers their columns.
 * A processed one has an array for each column. */
#pragma once

#include "readers/common/profile/json.h"
#include "readers/common/profile/stack_table.h"

enum { TW_GECKO_MAX_COLUMNS = 6 };

/* Walks some columns of a table. A cell that the table lacks is absent. */
struct tw_gecko_rows {
    struct tw_token cells[TW_GECKO_MAX_COLUMNS];
    struct tw_items rows, columns[TW_GECKO_MAX_COLUMNS];
    int64_t places[TW_GECKO_MAX_COLUMNS];
    size_t count;
    bool is_raw;
};

/* `names` ends with NULL. The first is a column that every row has. */
void tw_gecko_rows_begin(struct tw_gecko_rows *rows, struct tw_token table,
                         const char *const *names);
bool tw_gecko_rows_next(struct tw_gecko_rows *rows, struct tw_profile *profile);

typedef TW_ARRAY(tw_name) tw_gecko_names;

/* What samples index. A thread has its own, unless the profile shares them. */
struct tw_gecko_tables {
    tw_gecko_names strings;
    struct tw_stack_table stacks;
};

void tw_gecko_tables_free(struct tw_gecko_tables *tables);

/* Reads those that `owner` has. `shared` gives the strings if it has none. */
void tw_gecko_tables_read(struct tw_gecko_tables *tables, struct tw_token owner,
                          const struct tw_gecko_tables *shared);

tw_name tw_gecko_name_at(struct tw_profile *profile, const tw_gecko_names *names,
                         struct tw_token index);
