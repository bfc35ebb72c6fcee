/* What the two parsers share. A function that fails sets the builder's error: TW_ERR_UNREADABLE
 * where the metadata is not valid. */
#pragma once

#include "readers/ctf/metadata/model.h"

/* Holds any signed or unsigned number of 64 bits. */
__extension__ typedef __int128 tw_ctf_number;

struct tw_ctf_builder {
    struct tw_ctf_metadata *metadata;
    struct tw_error *err;
    unsigned nesting;
    struct tw_buffer lists; /* Those that are being read, the innermost last. */
    struct tw_buffer scratch;
};

#define tw_ctf_invalid(builder, ...) tw_fail((builder)->err, TW_ERR_UNREADABLE, __VA_ARGS__)

void *tw_ctf_alloc(struct tw_ctf_builder *builder, size_t bytes);
tw_name tw_ctf_intern(struct tw_ctf_builder *builder, struct tw_str text);

/* A list is the items that were pushed since `lists.size` was `start`. Ending it moves them to the
 * arena, and gives NULL on failure. */
TW_NODISCARD bool tw_ctf_list_push(struct tw_ctf_builder *builder, const void *item, size_t bytes);
void *tw_ctf_list_end(struct tw_ctf_builder *builder, size_t start, size_t item_bytes,
                      size_t *count);

/* Appends to one of the metadata's arrays. */
#define tw_ctf_declare(builder, array, item)                                                       \
    (tw_ctf_arena_charge(&(builder)->metadata->arena, 2 * sizeof(item), (builder)->err) &&         \
     (tw_array_push(&(builder)->metadata->array, item) || tw_fail_memory((builder)->err)))

/* Bounds a parser's recursion. The caller lowers `nesting` afterwards, also if this fails. */
TW_NODISCARD bool tw_ctf_descend(struct tw_ctf_builder *builder);

/* A copy in the arena, or NULL. */
struct tw_ctf_type *tw_ctf_type_new(struct tw_ctf_builder *builder, struct tw_ctf_type type);

/* Raises the type's alignment. */
TW_NODISCARD bool tw_ctf_type_align(struct tw_ctf_builder *builder, struct tw_ctf_type *type,
                                    tw_ctf_number bits);
TW_NODISCARD bool tw_ctf_type_set_bits(struct tw_ctf_builder *builder, struct tw_ctf_type *type,
                                       tw_ctf_number bits);

/* These two end a list: of tw_ctf_member, and of tw_ctf_range. */
TW_NODISCARD bool tw_ctf_type_set_members(struct tw_ctf_builder *builder, struct tw_ctf_type *type,
                                          size_t start);
TW_NODISCARD bool tw_ctf_type_set_mappings(struct tw_ctf_builder *builder, struct tw_ctf_type *type,
                                           size_t start);

/* For an array or an optional field. */
TW_NODISCARD bool tw_ctf_type_set_element(struct tw_ctf_builder *builder, struct tw_ctf_type *type,
                                          struct tw_ctf_member element);

struct tw_ctf_clock_declaration {
    tw_name name;
    tw_name uuid; /* Left out unless it has the form of one. */
    tw_ctf_number frequency, offset_s, offset_cycles;
};

TW_NODISCARD bool tw_ctf_add_clock(struct tw_ctf_builder *builder,
                                   const struct tw_ctf_clock_declaration *clock);

tw_name tw_ctf_intern_number(struct tw_ctf_builder *builder, tw_ctf_number number);
tw_name tw_ctf_intern_uuid(struct tw_ctf_builder *builder, const uint8_t uuid[TW_CTF_UUID_BYTES]);
bool tw_ctf_parse_uuid(struct tw_str text, uint8_t uuid[TW_CTF_UUID_BYTES]);
