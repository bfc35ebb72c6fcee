#pragma once

#include "analyses/common/symbols/table.h"

/* Adds the functions of an ELF file's symbol tables, its segments of code, and its build id. */
TW_NODISCARD bool tw_read_elf(int fd, struct tw_symbol_table *table, struct tw_error *err);
