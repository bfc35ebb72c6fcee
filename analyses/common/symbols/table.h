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
    uint32_t plainness; /* Of aliases with one rank, the highest names it. */
};

/* A part of an ELF file that is loaded as code. */
struct tw_code_segment {
    uint64_t offset, address, size;
};

struct tw_symbol_table {
    TW_ARRAY(struct tw_symbol) symbols;
    size_t function_count, sized_count;
    struct tw_names names;
    struct tw_buffer build_id; /* In hexadecimal. */
    TW_ARRAY(struct tw_code_segment) segments;
    uint64_t text, stext; /* The symbols with which a kernel's code begins, or 0. */
    bool is_elf;
    /* Set these before a file is read. */
    bool is_jit_map;
    bool chooses_as_perf; /* Among aliases: `malloc`, and not `__libc_malloc`. */
};

void tw_symbol_table_free(struct tw_symbol_table *table);

/* Data only marks where the function before it must end. */
TW_NODISCARD bool tw_symbol_table_add(struct tw_symbol_table *table, struct tw_symbol symbol,
                                      struct tw_str name, struct tw_error *err);
void tw_symbol_table_sort(struct tw_symbol_table *table);

/* In a sorted table: the function that holds an address, or NULL. One of unknown size holds only
 * its own address; but in a table that mostly lacks sizes, it reaches to a next symbol nearby. */
const struct tw_symbol *tw_symbol_table_find(const struct tw_symbol_table *table, uint64_t address);

/* The same for an offset in the file, which only an ELF file can place. Changes it to an address.
 */
const struct tw_symbol *tw_symbol_table_find_offset(const struct tw_symbol_table *table,
                                                    uint64_t *place);

/* The same for an address in a kernel whose code began at `start`. A kernel is put elsewhere at
 * each boot: an ELF file is moved to match, and a listing must be of the same boot. */
const struct tw_symbol *tw_symbol_table_find_in_kernel(const struct tw_symbol_table *table,
                                                       uint64_t start, uint64_t *address);

/* Notes the symbol if a kernel's code begins with it. */
void tw_symbol_table_note_start(struct tw_symbol_table *table, struct tw_str name,
                                uint64_t address);

/* listing.c: the output of `nm`, with or without sizes, /proc/kallsyms, or a perf-PID.map. */
TW_NODISCARD bool tw_read_listing(struct tw_input *input, struct tw_symbol_table *table,
                                  struct tw_error *err);
