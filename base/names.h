/* Interned strings, numbered from 1 in the order first seen. A zeroed table is empty.
 *
 * If memory or the size limit runs out, interning gives TW_NO_NAME and tw_names_check() fails. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"

typedef uint32_t tw_name;
enum { TW_NO_NAME = 0 }; /* The empty string. */

#define TW_NAMES_MAX_BYTES TW_MIB(256) /* Text and bookkeeping together. */

struct tw_name_slot {
    uint32_t hash;
    tw_name name;
};

struct tw_names {
    struct tw_buffer bytes;  /* Each string, then a NUL. */
    TW_ARRAY(uint32_t) ends; /* Of name 1 onwards, after the NUL. */
    struct tw_name_slot *slots;
    size_t slot_mask;
    bool full;
    /* Set it for a table that grows with the trace. Past 16 MiB it then moves to a scratch file,
     * and holds up to 32 million names and 2 GiB of text. Even finding a name is then not
     * thread-safe. */
    bool may_be_huge;
    int spill_errno;
    struct tw_name_spill *spill;
};

/* Tells this process how to get a scratch file, or -1. Until then, all tables stay in memory. */
void tw_names_spill_with(int (*open)(void));

/* After reading many of a huge table's names: gives back the memory that this took. Thread-safe. */
void tw_names_release_pages(const struct tw_names *names);

void tw_names_free(struct tw_names *names);
void tw_names_clear(struct tw_names *names); /* Keeps the memory. */
TW_NODISCARD bool tw_names_check(const struct tw_names *names, struct tw_error *err);

/* `text` must not point into this table. */
tw_name tw_names_intern(struct tw_names *names, struct tw_str text);
tw_name tw_names_printf(struct tw_names *names, const char *format, ...) TW_PRINTF(2, 3);

/* Adds nothing: TW_NO_NAME if the table lacks it. Not for a table that was decoded. */
tw_name tw_names_find(const struct tw_names *names, struct tw_str text);

/* One more than the highest name. */
static inline size_t tw_names_limit(const struct tw_names *names)
{
    return names->ends.count + 1;
}

/* NUL-terminated, and valid until the next interning. An unknown name gives the empty string. */
static inline struct tw_str tw_names_text(const struct tw_names *names, tw_name name)
{
    if (name == TW_NO_NAME || name > names->ends.count)
        return TW_STR("");
    uint32_t start = name > 1 ? names->ends.items[name - 2] : 0;

    return (struct tw_str){ (const char *)names->bytes.data + start,
                            names->ends.items[name - 1] - start - 1 };
}

/* The same, for a loop over all names. It gives back the pages of a huge table as it goes. */
static inline struct tw_str tw_names_text_in_turn(const struct tw_names *names, tw_name name)
{
    if (name % (1 << 16) == 0)
        tw_names_release_pages(names);
    return tw_names_text(names, name);
}

void tw_names_encode(const struct tw_names *names, struct tw_buffer *out);

/* Replaces the table's contents. The result is for reading only, until it is cleared. */
void tw_names_decode(struct tw_names *names, struct tw_decoder *in);
void tw_names_decode_more(struct tw_names *names, struct tw_decoder *in); /* Adds to those. */

/* Carries names from one table to another, hashing each only once. A zeroed one is unbound. */
struct tw_name_map {
    const struct tw_names *from;
    struct tw_names *to;
    TW_ARRAY(tw_name) known; /* TW_UNMAPPED_NAME until it is first asked for. */
};

#define TW_UNMAPPED_NAME UINT32_MAX

/* Forgets all, and binds the map to `from` as it is now. False if memory ran out. */
TW_NODISCARD bool tw_name_map_bind(struct tw_name_map *map, const struct tw_names *from,
                                   struct tw_names *to);
void tw_name_map_free(struct tw_name_map *map);

/* For a caller that will ask for many of the names. If `to` is too large for the processor's cache,
 * it looks them all up now, so that the waits for memory overlap. It adds none. */
void tw_name_map_find_all(struct tw_name_map *map);

/* For tw_name_map_get(). */
TW_RARE tw_name tw_name_map_add(struct tw_name_map *map, tw_name name);

static inline tw_name tw_name_map_get(struct tw_name_map *map, tw_name name)
{
    tw_name known = map->known.items[name];

    return TW_UNLIKELY(known == TW_UNMAPPED_NAME) ? tw_name_map_add(map, name) : known;
}
