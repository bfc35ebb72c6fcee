/* The part of TSDL's grammar that declares types, and the attributes that they share with blocks.
 */
#pragma once

#include "base/map.h"
#include "readers/ctf/metadata/builder.h"
#include "readers/ctf/metadata/tsdl_lexer.h"

struct tw_tsdl {
    struct tw_ctf_builder *builder;
    struct tw_tsdl_lexer lexer;
    /* From a lexical scope, a kind of name and the name, to a type's place in `named`, from 1. */
    struct tw_map by_name;
    TW_ARRAY(const struct tw_ctf_type *) named;
    uint64_t scopes[TW_CTF_MAX_NESTING + 3]; /* The numbers of the open ones, the file's first. */
    size_t scope_depth;
    uint64_t scope_count;
};

/* "key = value;" or "key := type;". Words with dots between them are one text. */
struct tw_tsdl_attribute {
    tw_name key, text;
    bool is_number;
    tw_ctf_number number;
    const struct tw_ctf_type *type; /* Or NULL. */
};

typedef bool tw_tsdl_setter(struct tw_tsdl *tsdl, const struct tw_tsdl_attribute *attribute,
                            void *target);

/* Reads "{ ... }", in which types may be declared, and calls `set` with each attribute. */
TW_NODISCARD bool tw_tsdl_attributes(struct tw_tsdl *tsdl, tw_tsdl_setter *set, void *target);

/* Reads a typealias, a typedef, or a named structure, variant or enumeration, and the semicolon. */
TW_NODISCARD bool tw_tsdl_declaration(struct tw_tsdl *tsdl);

TW_NODISCARD bool tw_tsdl_expect(struct tw_tsdl *tsdl, const char *symbol);

static inline bool tw_tsdl_key_is(const struct tw_tsdl *tsdl,
                                  const struct tw_tsdl_attribute *attribute, const char *key)
{
    return tw_ctf_name_is(tsdl->builder->metadata, attribute->key, key);
}

/* Fails, saying what the attribute's value should have been. */
bool tw_tsdl_refuse(struct tw_tsdl *tsdl, const struct tw_tsdl_attribute *attribute,
                    const char *wanted);

TW_NODISCARD bool tw_tsdl_number(struct tw_tsdl *tsdl, const struct tw_tsdl_attribute *attribute,
                                 tw_ctf_number *number);
TW_NODISCARD bool tw_tsdl_byte_order(struct tw_tsdl *tsdl,
                                     const struct tw_tsdl_attribute *attribute,
                                     enum tw_ctf_byte_order *order);
