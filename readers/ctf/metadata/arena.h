/* Memory and time for what is made of metadata. Aliases let a short text describe a vast tree of
 * fields, so both are drawn from a budget that all the traces of a folder share. */
#pragma once

#include "base/error.h"

#define TW_CTF_MAX_ARENA_BYTES TW_MIB(256)

/* The memory in use, and the steps that may still be taken. Each byte of metadata adds steps. */
struct tw_ctf_budget {
    size_t bytes;
    uint64_t steps_left;
};

#define TW_CTF_FIRST_BUDGET ((struct tw_ctf_budget){ .steps_left = 1 << 22 })

/* One with only its budget set is empty. */
struct tw_ctf_arena {
    struct tw_ctf_budget *budget;
    struct tw_ctf_block *blocks;
    size_t room_bytes, charged_bytes;
};

void tw_ctf_arena_free(struct tw_ctf_arena *arena);

/* Zeroed memory, or NULL. This and the two below fail with TW_ERR_LIMIT past the budget. */
void *tw_ctf_arena_alloc(struct tw_ctf_arena *arena, size_t count, size_t item_bytes,
                         struct tw_error *err);

/* Counts memory that is allocated elsewhere, and lives as long as the arena. */
TW_NODISCARD bool tw_ctf_arena_charge(struct tw_ctf_arena *arena, size_t bytes,
                                      struct tw_error *err);
TW_NODISCARD bool tw_ctf_arena_spend(struct tw_ctf_arena *arena, uint64_t steps,
                                     struct tw_error *err);
