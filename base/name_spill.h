/* For names.c: the part of a huge table of names that lies in a scratch file.
 *
 * The texts and their ends are mapped from the file, so they are used as they are in memory, but
 * their pages can be given back. The hash table holds only the newest names. When it is full it
 * goes to the file as one generation, and leaves a Bloom filter behind: about two bytes a name. */
#pragma once

#include "base/names.h"

enum {
    TW_GENERATION_SLOTS = 1 << 21,
    TW_GENERATION_NAMES = TW_GENERATION_SLOTS / 2 - 1,
    TW_MOST_GENERATIONS = 32,
    TW_MOST_SPILLED_NAMES = TW_MOST_GENERATIONS * TW_GENERATION_NAMES,
};

#define TW_MOST_SPILLED_BYTES TW_MIB(2048)

/* Whether this process has anywhere to spill. */
bool tw_name_spill_is_possible(void);

/* Makes room for one more name of `size` bytes with its NUL. The first call moves the table.
 * The functions that are false on failure leave errno set. */
TW_NODISCARD bool tw_name_spill_reserve(struct tw_names *names, size_t size);

/* Moves the full hash table to the file, and leaves it empty. */
TW_NODISCARD bool tw_name_spill_freeze(struct tw_names *names);

/* How many names the generations hold: the oldest. */
size_t tw_name_spill_frozen(const struct tw_name_spill *spill);

/* Looks among those. Sets `*found` to TW_NO_NAME if it is not there. */
TW_NODISCARD bool tw_name_spill_find(const struct tw_names *names, uint32_t hash,
                                     struct tw_str text, tw_name *found);

/* Leaves the table with no names, no room and no spill. */
void tw_name_spill_free(struct tw_names *names);
