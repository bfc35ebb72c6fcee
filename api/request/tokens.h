/* Bearer tokens. The catalog holds only their hashes, and is asked each time, so what another
 * process adds or revokes counts at once. Thread-safe. */
#pragma once

#include "storage/catalog/catalog.h"

/* Each may do all that those before it may. */
enum tw_role { TW_ROLE_NONE, TW_ROLE_READER, TW_ROLE_WRITER, TW_ROLE_ADMIN };

const char *tw_role_name(enum tw_role role);
TW_NODISCARD bool tw_role_parse(const char *name, enum tw_role *role, struct tw_error *err);

enum { TW_MAX_TOKEN_NAME_BYTES = 64, TW_TOKEN_DIGITS = 40 };

#define TW_TOKEN_PREFIX "tw_"

struct tw_token {
    char text[sizeof TW_TOKEN_PREFIX + TW_TOKEN_DIGITS];
};

/* Who a token stands for. */
struct tw_user {
    char name[TW_MAX_TOKEN_NAME_BYTES + 1];
    enum tw_role role;
};

struct tw_tokens;

struct tw_tokens *tw_tokens_open(const char *data_folder, struct tw_error *err);
void tw_tokens_close(struct tw_tokens *tokens); /* Accepts NULL. */

/* An unknown token gives TW_ROLE_NONE. It does not wait for writers. */
TW_NODISCARD bool tw_tokens_identify(struct tw_tokens *tokens, struct tw_str token,
                                     struct tw_user *user, struct tw_error *err);

TW_NODISCARD bool tw_tokens_add(struct tw_tokens *tokens, const char *name, enum tw_role role,
                                struct tw_token *token, struct tw_error *err);
TW_NODISCARD bool tw_tokens_revoke(struct tw_tokens *tokens, const char *name,
                                   struct tw_error *err);
TW_NODISCARD bool tw_tokens_each(struct tw_tokens *tokens,
                                 void (*visit)(void *context, const struct tw_token_row *row),
                                 void *context, struct tw_error *err);

/* Overwrites whatever looks like a token, or much of one, with asterisks. */
void tw_tokens_mask(char *text, size_t size);
