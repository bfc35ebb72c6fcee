#include "readers/ctf/metadata/builder.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/range.h"

#define MAX_LIST_BYTES TW_MIB(32)
#define MAX_ALIGNMENT (UINT32_C(1) << 31)

enum { NS_PER_S = 1000000000 };

void *tw_ctf_alloc(struct tw_ctf_builder *builder, size_t bytes)
{
    return tw_ctf_arena_alloc(&builder->metadata->arena, bytes, 1, builder->err);
}

tw_name tw_ctf_intern(struct tw_ctf_builder *builder, struct tw_str text)
{
    return tw_names_intern(&builder->metadata->names, text);
}

bool tw_ctf_list_push(struct tw_ctf_builder *builder, const void *item, size_t bytes)
{
    if (builder->lists.size > MAX_LIST_BYTES)
        return tw_fail(builder->err, TW_ERR_LIMIT,
                       "its metadata has a list of over a million members or labels");
    tw_buffer_add(&builder->lists, item, bytes);
    return tw_buffer_check(&builder->lists, builder->err);
}

void *tw_ctf_list_end(struct tw_ctf_builder *builder, size_t start, size_t item_bytes,
                      size_t *count)
{
    struct tw_str items = tw_str_skip(tw_buffer_str(&builder->lists), start);
    void *copy = tw_ctf_alloc(builder, items.size);

    builder->lists.size = start;
    *count = items.size / item_bytes;
    return copy ? memcpy(copy, items.data, items.size) : NULL;
}

static bool check_nesting(struct tw_ctf_builder *builder, unsigned nesting)
{
    return nesting <= TW_CTF_MAX_NESTING ||
           tw_ctf_invalid(builder, "types are nested more than %d deep", TW_CTF_MAX_NESTING);
}

bool tw_ctf_descend(struct tw_ctf_builder *builder)
{
    return check_nesting(builder, builder->nesting++);
}

struct tw_ctf_type *tw_ctf_type_new(struct tw_ctf_builder *builder, struct tw_ctf_type type)
{
    struct tw_ctf_type *copy = tw_ctf_alloc(builder, sizeof *copy);

    type.alignment = TW_MAX(type.alignment, 1);
    if (copy)
        *copy = type;
    return copy;
}

bool tw_ctf_type_align(struct tw_ctf_builder *builder, struct tw_ctf_type *type, tw_ctf_number bits)
{
    if (bits < 1 || bits > MAX_ALIGNMENT || bits & (bits - 1))
        return tw_ctf_invalid(builder, "an alignment is no power of two up to 2^31");
    type->alignment = TW_MAX(type->alignment, (uint32_t)bits);
    return true;
}

bool tw_ctf_type_set_bits(struct tw_ctf_builder *builder, struct tw_ctf_type *type,
                          tw_ctf_number bits)
{
    type->length = (uint64_t)bits;
    return (bits >= 1 && bits <= TW_CTF_MAX_NUMBER_BITS) ||
           tw_ctf_invalid(builder, "a number must have from 1 to %d bits", TW_CTF_MAX_NUMBER_BITS);
}

bool tw_ctf_type_set_members(struct tw_ctf_builder *builder, struct tw_ctf_type *type, size_t start)
{
    type->members = tw_ctf_list_end(builder, start, sizeof *type->members, &type->member_count);
    if (!type->members)
        return false;
    for (size_t i = 0; i < type->member_count; i++) {
        const struct tw_ctf_type *member = type->members[i].type;

        type->nesting = TW_MAX(type->nesting, member->nesting + 1);
        if (type->kind == TW_CTF_STRUCTURE || type->kind == TW_CTF_ARRAY)
            type->alignment = TW_MAX(type->alignment, member->alignment);
    }
    return check_nesting(builder, type->nesting);
}

bool tw_ctf_type_set_element(struct tw_ctf_builder *builder, struct tw_ctf_type *type,
                             struct tw_ctf_member element)
{
    size_t start = builder->lists.size;

    return tw_ctf_list_push(builder, &element, sizeof element) &&
           tw_ctf_type_set_members(builder, type, start);
}

bool tw_ctf_type_set_mappings(struct tw_ctf_builder *builder, struct tw_ctf_type *type,
                              size_t start)
{
    struct tw_ctf_ranges *mappings = &type->mappings;

    mappings->items = tw_ctf_list_end(builder, start, sizeof *mappings->items, &mappings->count);
    if (!mappings->items)
        return false;
    for (size_t i = 0; i < mappings->count; i++) {
        size_t size = tw_ctf_text(builder->metadata, mappings->items[i].meaning).size;

        type->longest_label = TW_MAX(type->longest_label, size);
    }
    return tw_ctf_range_table_build(&type->labels, *mappings, type->is_signed,
                                    &builder->metadata->arena, builder->err);
}

static bool follows_dash(size_t byte)
{
    return byte == 4 || byte == 6 || byte == 8 || byte == 10;
}

bool tw_ctf_parse_uuid(struct tw_str text, uint8_t uuid[TW_CTF_UUID_BYTES])
{
    for (size_t i = 0; i < TW_CTF_UUID_BYTES; i++) {
        uint64_t byte;

        if ((follows_dash(i) && !tw_str_take_char(&text, '-')) || text.size < 2)
            return false;
        struct tw_str digits = { text.data, 2 };

        if (!tw_str_take_hex(&digits, &byte) || digits.size)
            return false;
        uuid[i] = (uint8_t)byte;
        text = tw_str_skip(text, 2);
    }
    return !text.size;
}

static void format_uuid(const uint8_t uuid[TW_CTF_UUID_BYTES], char text[37])
{
    for (size_t i = 0; i < TW_CTF_UUID_BYTES; i++)
        text += snprintf(text, sizeof "-ff", "%s%02x", follows_dash(i) ? "-" : "", uuid[i]);
}

tw_name tw_ctf_intern_uuid(struct tw_ctf_builder *builder, const uint8_t uuid[TW_CTF_UUID_BYTES])
{
    char text[40];

    format_uuid(uuid, text);
    return tw_ctf_intern(builder, tw_str_of(text));
}

tw_name tw_ctf_intern_number(struct tw_ctf_builder *builder, tw_ctf_number number)
{
    return tw_names_printf(&builder->metadata->names, "%s%" PRIu64, number < 0 ? "-" : "",
                           (uint64_t)(number < 0 ? -number : number));
}

static bool is_time(tw_ctf_number ns)
{
    return ns >= TW_TIME_MIN && ns <= TW_TIME_MAX;
}

bool tw_ctf_add_clock(struct tw_ctf_builder *builder, const struct tw_ctf_clock_declaration *clock)
{
    static const uint8_t nil[TW_CTF_UUID_BYTES];
    struct tw_ctf_clock added = { clock->name, (uint64_t)clock->frequency };
    uint8_t uuid[TW_CTF_UUID_BYTES];

    if (clock->frequency < 1)
        return tw_ctf_invalid(builder, "a clock's frequency is not above 0");
    tw_ctf_number cycles_ns = clock->offset_cycles * NS_PER_S / clock->frequency;
    tw_ctf_number offset_ns = clock->offset_s * NS_PER_S + cycles_ns;

    /* Some writers put nanoseconds where the seconds belong. */
    if (!is_time(offset_ns)) {
        builder->metadata->lost_epoch = true;
        offset_ns = is_time(cycles_ns) ? cycles_ns : 0;
    }
    added.offset_ns = (int64_t)offset_ns;
    if (tw_ctf_parse_uuid(tw_ctf_text(builder->metadata, clock->uuid), uuid) &&
        memcmp(uuid, nil, sizeof nil) != 0)
        format_uuid(uuid, added.uuid);
    return tw_ctf_declare(builder, clocks, added);
}
