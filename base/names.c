#include "base/names.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/name_spill.h"

#define SPILLED_FROM_BYTES TW_MIB(16) /* Of text, bookkeeping included. */

enum { BOOKKEEPING_BYTES = 32, FIRST_SLOT_COUNT = 64 };
enum { FEWEST_UNCACHED_NAMES = 1 << 15, FOUND_AT_ONCE = 64 };

void tw_names_free(struct tw_names *names)
{
    if (names->spill)
        tw_name_spill_free(names);
    tw_buffer_free(&names->bytes);
    free(names->ends.items);
    free(names->slots);
    *names = (struct tw_names){ 0 };
}

void tw_names_clear(struct tw_names *names)
{
    if (names->spill)
        tw_name_spill_free(names);
    tw_buffer_clear(&names->bytes);
    names->ends.count = 0;
    names->full = false;
    names->spill_errno = 0;
}

bool tw_names_check(const struct tw_names *names, struct tw_error *err)
{
    errno = names->spill_errno;
    if (errno)
        return errno == ENOMEM ? tw_fail_memory(err)
                               : tw_fail_errno(err, TW_ERR_IO,
                                               "cannot keep the trace's names in a scratch file");
    if (names->full && names->may_be_huge)
        return tw_fail(err, TW_ERR_LIMIT,
                       "the trace has more than 32 million distinct names, or 2 GiB of them");
    if (names->full)
        return tw_fail(err, TW_ERR_LIMIT, "the trace's distinct names take more than %zu MiB",
                       TW_NAMES_MAX_BYTES >> 20);
    return tw_buffer_check(&names->bytes, err);
}

static bool grow_slots(struct tw_names *names)
{
    size_t old_count = names->slots ? names->slot_mask + 1 : 0;
    size_t mask = TW_MAX(FIRST_SLOT_COUNT, old_count * 2) - 1;
    struct tw_name_slot *slots = calloc(mask + 1, sizeof *slots);

    if (!slots) {
        names->bytes.failed = true;
        return false;
    }
    for (size_t i = 0; i < old_count; i++) {
        size_t at = names->slots[i].hash;

        if (!names->slots[i].name)
            continue;
        while (slots[at & mask].name)
            at++;
        slots[at & mask] = names->slots[i];
    }
    free(names->slots);
    names->slots = slots;
    names->slot_mask = mask;
    return true;
}

static bool fail_to_spill(struct tw_names *names)
{
    names->spill_errno = errno ? errno : EIO;
    return false;
}

/* For a table that is large already: whether it may have one more name, which ends at `end`. */
TW_RARE static bool admits(struct tw_names *names, size_t end)
{
    names->full |= names->may_be_huge
                       ? end >= TW_MOST_SPILLED_BYTES || names->ends.count == TW_MOST_SPILLED_NAMES
                       : end + names->ends.count * BOOKKEEPING_BYTES > TW_NAMES_MAX_BYTES;
    if (names->full || names->spill_errno)
        return false;
    return !names->may_be_huge || !tw_name_spill_is_possible() ||
           tw_name_spill_reserve(names, end - names->bytes.size) || fail_to_spill(names);
}

static tw_name append(struct tw_names *names, struct tw_str text)
{
    size_t end = names->bytes.size + text.size + 1;

    if ((end + names->ends.count * BOOKKEEPING_BYTES > SPILLED_FROM_BYTES || names->spill) &&
        !admits(names, end))
        return TW_NO_NAME;
    uint8_t *room = tw_buffer_room(&names->bytes, text.size + 1);

    if (!room || !tw_array_push(&names->ends, (uint32_t)end)) {
        names->bytes.failed = true;
        return TW_NO_NAME;
    }
    memcpy(room, text.data, text.size);
    room[text.size] = '\0';
    names->bytes.size = end;
    return (tw_name)names->ends.count;
}

static bool make_slots_room(struct tw_names *names)
{
    if (!names->spill || names->slot_mask + 1 < TW_GENERATION_SLOTS)
        return grow_slots(names);
    return names->ends.count - tw_name_spill_frozen(names->spill) < TW_GENERATION_NAMES ||
           tw_name_spill_freeze(names) || fail_to_spill(names);
}

/* For a name that the slots lack. */
static tw_name add(struct tw_names *names, struct tw_name_slot *free_slot, uint32_t hash,
                   struct tw_str text)
{
    tw_name frozen = TW_NO_NAME;

    if (TW_UNLIKELY(names->spill) && !tw_name_spill_find(names, hash, text, &frozen))
        return fail_to_spill(names);
    if (frozen)
        return frozen;
    *free_slot = (struct tw_name_slot){ hash, append(names, text) };
    return free_slot->name;
}

tw_name tw_names_intern(struct tw_names *names, struct tw_str text)
{
    if (!text.size ||
        (tw_table_is_crowded(names->ends.count + 1, names->slot_mask) && !make_slots_room(names)))
        return TW_NO_NAME;
    /* The slots are cleared here and not in tw_names_clear(), so that they are in the cache when
     * they are used. */
    if (TW_UNLIKELY(!names->ends.count))
        memset(names->slots, 0, (names->slot_mask + 1) * sizeof *names->slots);
    uint32_t hash = (uint32_t)tw_hash(text, tw_hash_table_seed);

    for (size_t at = hash;; at++) {
        struct tw_name_slot *slot = &names->slots[at & names->slot_mask];

        if (!slot->name)
            return add(names, slot, hash, text);
        if (slot->hash == hash && tw_same_name(tw_names_text(names, slot->name), text))
            return slot->name;
    }
}

tw_name tw_names_find(const struct tw_names *names, struct tw_str text)
{
    if (!text.size || !names->ends.count)
        return TW_NO_NAME;
    uint32_t hash = (uint32_t)tw_hash(text, tw_hash_table_seed);

    for (size_t at = hash;; at++) {
        const struct tw_name_slot *slot = &names->slots[at & names->slot_mask];
        tw_name frozen;

        if (!slot->name && names->spill)
            return tw_name_spill_find(names, hash, text, &frozen) ? frozen : TW_NO_NAME;
        if (!slot->name ||
            (slot->hash == hash && tw_same_name(tw_names_text(names, slot->name), text)))
            return slot->name;
    }
}

tw_name tw_names_printf(struct tw_names *names, const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0) {
        names->bytes.failed = true;
        return TW_NO_NAME;
    }
    tw_name name = tw_names_intern(names, (struct tw_str){ text, (size_t)length });

    free(text);
    return name;
}

void tw_names_encode(const struct tw_names *names, struct tw_buffer *out)
{
    tw_buffer_add_varint(out, names->ends.count);
    for (tw_name name = 1; name <= names->ends.count; name++)
        tw_buffer_add_sized(out, tw_names_text(names, name));
}

void tw_names_decode(struct tw_names *names, struct tw_decoder *in)
{
    tw_names_clear(names);
    tw_names_decode_more(names, in);
}

void tw_names_decode_more(struct tw_names *names, struct tw_decoder *in)
{
    for (uint32_t left = tw_decode_count(in); left > 0; left--)
        append(names, tw_decode_sized(in));
}

bool tw_name_map_bind(struct tw_name_map *map, const struct tw_names *from, struct tw_names *to)
{
    map->from = from;
    map->to = to;
    if (!tw_array_reserve(&map->known, tw_names_limit(from)))
        return false;
    map->known.count = tw_names_limit(from);
    memset(map->known.items, 0xff, map->known.count * sizeof(tw_name));
    map->known.items[TW_NO_NAME] = TW_NO_NAME;
    return true;
}

tw_name tw_name_map_add(struct tw_name_map *map, tw_name name)
{
    return map->known.items[name] = tw_names_intern(map->to, tw_names_text(map->from, name));
}

/* The first name with this hash, which need not have the same text. */
static tw_name first_with_hash(const struct tw_names *names, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        const struct tw_name_slot *slot = &names->slots[at & names->slot_mask];

        if (!slot->name || slot->hash == hash)
            return slot->name;
    }
}

/* Looks up `count` names from `first` on. Each loop prefetches what the next one reads. */
static void find_some(struct tw_name_map *map, tw_name first, size_t count)
{
    const struct tw_names *to = map->to;
    uint32_t hashes[FOUND_AT_ONCE];
    tw_name likely[FOUND_AT_ONCE];

    for (tw_name i = 0; i < count; i++) {
        hashes[i] = (uint32_t)tw_hash(tw_names_text(map->from, first + i), tw_hash_table_seed);
        tw_prefetch(&to->slots[hashes[i] & to->slot_mask]);
    }
    for (tw_name i = 0; i < count; i++) {
        likely[i] = first_with_hash(to, hashes[i]);
        tw_prefetch(&to->ends.items[likely[i] - (likely[i] > 0)]);
    }
    for (tw_name i = 0; i < count; i++)
        tw_prefetch(tw_names_text(to, likely[i]).data);
    for (tw_name i = 0; i < count; i++) {
        if (tw_same_name(tw_names_text(to, likely[i]), tw_names_text(map->from, first + i)))
            map->known.items[first + i] = likely[i];
    }
}

void tw_name_map_find_all(struct tw_name_map *map)
{
    if (map->to->ends.count < FEWEST_UNCACHED_NAMES)
        return;
    for (tw_name first = 1; first < map->known.count; first += FOUND_AT_ONCE)
        find_some(map, first, TW_MIN(map->known.count - first, FOUND_AT_ONCE));
}

void tw_name_map_free(struct tw_name_map *map)
{
    free(map->known.items);
    *map = (struct tw_name_map){ 0 };
}
