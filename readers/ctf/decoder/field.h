/* One use of a type, at its place in a scope. Lengths and selectors pass from the fields that hold
 * them to the fields that need them through the decoder's slots. */
#pragma once

#include "base/event/fields.h"
#include "readers/ctf/metadata/model.h"

/* Slot 0 is none. The next ones are for values that are carried from a packet's header or context,
 * or an event's header, to a later scope. */
enum { TW_CTF_MAX_CARRIED = 16, TW_CTF_SLOTS = 4096 };

/* Sums and products of sizes and costs stop here, which is far past any limit. */
#define TW_CTF_HUGE (UINT64_C(1) << 48)

struct tw_ctf_field {
    enum tw_ctf_kind kind;
    enum tw_field_type shown_as; /* Of an integer. */
    uint32_t align_mask;
    uint16_t slot;   /* For its own value. */
    uint16_t source; /* The slot of its length or selector. */
    uint16_t roles;
    bool is_big_endian, is_signed;
    bool is_plain;  /* An integer of up to 64 bits, in their usual order, that is no boolean. */
    bool is_hidden; /* It only sets the clock. */
    uint64_t length;

    /* It always takes `bits`, and nothing in it has a slot or a role: so it can be stepped over. */
    bool is_fixed;
    uint64_t bits;

    /* About the bytes that showing it takes, besides those of strings. The elements of an array
     * that is not fixed, and whatever is selected, are counted as they are met. */
    uint64_t cost;

    struct tw_str name;
    struct tw_ctf_field *children;
    size_t count;
    struct tw_ctf_range_table choices; /* From the selector to a child. */
    const struct tw_ctf_type *type;
    const struct tw_names *names;

    /* For laying out. */
    enum tw_ctf_scope scope;
    bool is_open; /* Its last child is being laid out. */
    bool is_target, is_carried;
    struct tw_ctf_field *target; /* Holds its length or selector. */
    struct tw_ctf_field *peer;   /* In another option of a variant, and shares the slot. */
};

static inline uint64_t tw_ctf_align(uint64_t at, uint32_t mask)
{
    return (at + mask) & ~(uint64_t)mask;
}

static inline uint64_t tw_ctf_times(uint64_t count, uint64_t each)
{
    uint64_t product;

    return __builtin_mul_overflow(count, each, &product) ? TW_CTF_HUGE
                                                         : TW_MIN(product, TW_CTF_HUGE);
}

/* What so many of a fixed element take, from an aligned start. */
static inline uint64_t tw_ctf_array_bits(const struct tw_ctf_field *element, uint64_t count)
{
    uint64_t stride = tw_ctf_align(element->bits, element->align_mask);

    return count ? tw_ctf_times(count - 1, stride) + element->bits : 0;
}
