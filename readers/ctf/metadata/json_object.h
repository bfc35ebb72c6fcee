/* The JSON objects of CTF 2's metadata. They are scanned in place, since jansson refuses integers
 * past 2^63, which ranges and ids have. The getters leave their result as it is if the property is
 * absent or null. */
#pragma once

#include "base/text/json_scanner.h"
#include "readers/ctf/metadata/builder.h"

enum { TW_CTF_MAX_PROPERTIES = 24 };

struct tw_ctf_object {
    struct tw_ctf_builder *builder;
    struct tw_member properties[TW_CTF_MAX_PROPERTIES];
    size_t count;
};

/* Walks the elements of an array, or the members of an object, of any length. */
struct tw_ctf_items {
    struct tw_ctf_builder *builder;
    struct tw_scanner scanner;
    char closer;
    bool failed; /* Then the builder has the error. */
};

/* `opener` is '[' or '{'. An absent token has no items. `what` names it in errors. */
struct tw_ctf_items tw_ctf_items_of(struct tw_ctf_builder *builder, struct tw_token token,
                                    char opener, const char *what);
bool tw_ctf_items_next(struct tw_ctf_items *items, struct tw_member *item);

TW_NODISCARD bool tw_ctf_object_open(struct tw_ctf_object *object, struct tw_ctf_builder *builder,
                                     struct tw_token token, const char *what);

struct tw_token tw_ctf_object_get(const struct tw_ctf_object *object, const char *key);

/* Fails if the property is absent. */
TW_NODISCARD bool tw_ctf_object_require(const struct tw_ctf_object *object, const char *key);
TW_NODISCARD bool tw_ctf_object_text(const struct tw_ctf_object *object, const char *key,
                                     tw_name *text);
TW_NODISCARD bool tw_ctf_object_number(const struct tw_ctf_object *object, const char *key,
                                       tw_ctf_number *number);
TW_NODISCARD bool tw_ctf_object_unsigned(const struct tw_ctf_object *object, const char *key,
                                         uint64_t *number);

/* The position of the property's text among `count` words. */
TW_NODISCARD bool tw_ctf_object_choice(const struct tw_ctf_object *object, const char *key,
                                       const char *const *words, size_t count, size_t *choice);

static inline bool tw_ctf_token_is_string(struct tw_token token)
{
    return token.type == TW_TOKEN_STRING || token.type == TW_TOKEN_ESCAPED;
}

tw_name tw_ctf_token_intern(struct tw_ctf_builder *builder, struct tw_token token);
TW_NODISCARD bool tw_ctf_token_number(struct tw_ctf_builder *builder, struct tw_token token,
                                      const char *what, tw_ctf_number *number);
TW_NODISCARD bool tw_ctf_token_choice(struct tw_ctf_builder *builder, struct tw_token token,
                                      const char *what, const char *const *words, size_t count,
                                      size_t *choice);
