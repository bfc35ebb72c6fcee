/* The symbols of one file, for the program tracewell-symbols. A zeroed table is empty. */
#pragma once

#include "base/names.h"
#include "readers/common/input/input.h"

/* Of several symbols at one address, the highest names it. */
enum tw_symbol_rank { TW_SYMBOL_DATA, TW_SYMBOL_LOCAL, TW_SYMBOL_WEAK, TW_SYMBOL_GLOBAL };

struct tw_symbol {
    uint64_t address, size; /* The size is 0 if it is not known. */
    tw_name name;
    enum tw_symbol_rank rank;
};

struct tw_symbol_table {
    TW_ARRAY(struct tw_symbol) symbols;
    size_t function_count, sized_count;
    struct tw_names names;
    struct tw_buffer build_id; /* In hexadecimal. */
};

void tw_symbol_table_free(struct tw_symbol_table *table);

/* Data only marks where the function before it must end. */
TW_NODISCARD bool tw_symbol_table_add(struct tw_symbol_table *table, struct tw_symbol symbol,
                                      struct tw_str name, struct tw_error *err);
void tw_symbol_table_sort(struct tw_symbol_table *table);

/* In a sorted table: the function that holds an address, or NULL. One of unknown size holds only
 * its own address; but in a table that mostly lacks sizes, it reaches to a next symbol nearby. */
const struct tw_symbol *tw_symbol_table_find(const struct tw_symbol_table *table, uint64_t address);

/* listing.c: the output of `nm`, with or without sizes, or /proc/kallsyms. */
TW_NODISCARD bool tw_read_listing(struct tw_input *input, struct tw_symbol_table *table,
                                  struct tw_error *err);
