/* Pieces of text that the fast path has learned, with their meanings. Each has one cell, chosen by
 * a hash, and a newcomer takes the place of what was there.
 *
 * The cells are small and the phrases lie close together, with their text in them: a hit then reads
 * one line of the cache, and a new table has little to clear. */
#pragma once

#include "base/assert.h"
#include "base/event/event.h"
#include "base/hash.h"
#include "base/vectors.h"

#ifdef __x86_64__

enum { TW_PHRASE_BYTES = 40, TW_MOST_CELL_BITS = 13 };

struct tw_phrase {
    char text[TW_PHRASE_BYTES];
    uint32_t size;
    tw_name name; /* Of a task, an event, or a word. */
    union {
        struct {
            int64_t tid, pid;
        } task;
        struct {
            int64_t second_ns;
            int16_t cpu;
            uint8_t flags;
        } place;
        struct tw_phrase_meaning {
            bool is_wakeup;
            uint8_t variant;
        } meaning; /* Of an event's name, or of a state's letters. */
    };
};

struct tw_phrases {
    uint16_t cells[1 << TW_MOST_CELL_BITS];
    size_t count;
    struct tw_phrase *known; /* Within `room`, one in each cache line. The first matches no text. */
    char room[(2 + (1 << TW_MOST_CELL_BITS)) * sizeof(struct tw_phrase)];
};

/* Empties a table of which 2^`bits` cells are used. It need not have been zeroed. */
static inline void tw_phrases_begin(struct tw_phrases *phrases, unsigned bits)
{
    TW_ASSERT(bits <= TW_MOST_CELL_BITS);
    memset(phrases->cells, 0, sizeof *phrases->cells << bits);
    /* Aligned by hand, because glibc's aligned_alloc() does not reuse freed blocks. */
    phrases->known = (void *)(phrases->room + -(uintptr_t)phrases->room % TW_CACHE_LINE_BYTES);
    phrases->known[0] = (struct tw_phrase){ .size = UINT32_MAX };
    phrases->count = 1;
}

/* Hashes two 8-byte pieces of a phrase, which tell it from others, to its cell. */
static inline size_t tw_phrase_cell(uint64_t one, uint64_t other, unsigned bits)
{
    return (one * TW_HASH_STABLE + other) * TW_HASH_STABLE >> (64 - bits);
}

/* The cell of a word, by its last 8 bytes. For a shorter word, the bytes before it must be
 * readable. */
static inline size_t tw_word_cell(struct tw_str word, unsigned bits)
{
    uint64_t last = tw_load64(tw_str_end(word) - 8);

    return tw_phrase_cell(word.size < 8 ? last >> (63 - 8 * word.size) >> 1 : last, word.size,
                          bits);
}

static inline struct tw_phrase *tw_phrase_in(struct tw_phrases *phrases, size_t cell)
{
    return &phrases->known[phrases->cells[cell]];
}

/* Two vectors must be readable at `text`. */
TW_INLINED bool tw_phrase_is(const struct tw_phrase *phrase, struct tw_str text)
{
    uint64_t differing = tw_vector_differences(phrase->text, text.data);

    if (text.size > sizeof(__m256i))
        differing |= (uint64_t)tw_vector_differences(phrase->text + 8, text.data + 8) << 8;
    return phrase->size == text.size && !_bzhi_u64(differing, (unsigned)text.size);
}

/* Puts `text` in the cell, and returns its phrase for the caller to give a meaning. It must have at
 * most TW_PHRASE_BYTES, and that many must be readable. */
static inline struct tw_phrase *tw_phrase_learn(struct tw_phrases *phrases, size_t cell,
                                                struct tw_str text)
{
    TW_ASSERT(text.size <= TW_PHRASE_BYTES && cell < TW_ARRAY_LEN(phrases->cells));
    if (!phrases->cells[cell])
        phrases->cells[cell] = (uint16_t)phrases->count++;
    struct tw_phrase *phrase = tw_phrase_in(phrases, cell);

    memcpy(phrase->text, text.data, TW_PHRASE_BYTES);
    phrase->size = (uint32_t)text.size;
    return phrase;
}

#endif
