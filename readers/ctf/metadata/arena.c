#include "readers/ctf/metadata/arena.h"

#include <stdlib.h>

enum { ALIGNMENT = _Alignof(max_align_t), MIN_BLOCK_BYTES = 4096 };

struct tw_ctf_block {
    struct tw_ctf_block *next;
    _Alignas(ALIGNMENT) char bytes[];
};

void tw_ctf_arena_free(struct tw_ctf_arena *arena)
{
    while (arena->blocks) {
        struct tw_ctf_block *next = arena->blocks->next;

        free(arena->blocks);
        arena->blocks = next;
    }
    arena->budget->bytes -= arena->charged_bytes;
    arena->room_bytes = arena->charged_bytes = 0;
}

bool tw_ctf_arena_charge(struct tw_ctf_arena *arena, size_t bytes, struct tw_error *err)
{
    if (bytes > TW_CTF_MAX_ARENA_BYTES - arena->budget->bytes)
        return tw_fail(err, TW_ERR_LIMIT, "its metadata takes more than %zu MiB of memory",
                       TW_CTF_MAX_ARENA_BYTES / TW_MIB(1));
    arena->budget->bytes += bytes;
    arena->charged_bytes += bytes;
    return true;
}

bool tw_ctf_arena_spend(struct tw_ctf_arena *arena, uint64_t steps, struct tw_error *err)
{
    if (steps > arena->budget->steps_left)
        return tw_fail(err, TW_ERR_LIMIT, "its metadata describes too many fields for its size");
    arena->budget->steps_left -= steps;
    return true;
}

void *tw_ctf_arena_alloc(struct tw_ctf_arena *arena, size_t count, size_t item_bytes,
                         struct tw_error *err)
{
    size_t bytes = TW_MIN(count, TW_CTF_MAX_ARENA_BYTES) * item_bytes;

    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (bytes > arena->room_bytes || !arena->blocks) {
        size_t size =
            bytes + TW_MAX(MIN_BLOCK_BYTES, arena->charged_bytes / 16) / ALIGNMENT * ALIGNMENT;

        if (!tw_ctf_arena_charge(arena, size, err))
            return NULL;
        struct tw_ctf_block *block = tw_alloc(1, sizeof *block + size, err);

        if (!block)
            return NULL;
        block->next = arena->blocks;
        arena->blocks = block;
        arena->room_bytes = size;
    }
    arena->room_bytes -= bytes;
    return arena->blocks->bytes + arena->room_bytes;
}
