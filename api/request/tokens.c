#include "api/request/tokens.h"

#include <ctype.h>
#include <nettle/base16.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/random.h>

#include "base/encoding/sha256.h"
#include "base/os/files.h"

enum { FEWEST_MASKED_DIGITS = 16 };

struct connection {
    pthread_mutex_t lock;
    struct tw_catalog *catalog;
};

/* Two, so that checking a token never waits while a change is being synced. */
struct tw_tokens {
    struct connection checking, managing;
};

static const char *const role_names[] = { "none", "reader", "writer", "admin" };

const char *tw_role_name(enum tw_role role)
{
    return role_names[role];
}

bool tw_role_parse(const char *name, enum tw_role *role, struct tw_error *err)
{
    for (enum tw_role each = TW_ROLE_READER; each <= TW_ROLE_ADMIN; each++) {
        if (strcmp(name, role_names[each]) == 0) {
            *role = each;
            return true;
        }
    }
    return tw_fail(err, TW_ERR_INVALID, "the role must be reader, writer or admin");
}

struct tw_tokens *tw_tokens_open(const char *data_folder, struct tw_error *err)
{
    struct tw_tokens *tokens = tw_alloc(1, sizeof *tokens, err);
    struct tw_path path;

    if (!tokens)
        return NULL;
    pthread_mutex_init(&tokens->checking.lock, NULL);
    pthread_mutex_init(&tokens->managing.lock, NULL);
    if (tw_make_folders(data_folder, err) &&
        tw_path_format(&path, err, "%s/catalog.sqlite", data_folder))
        tokens->managing.catalog = tw_catalog_open(path.text, err);
    if (tokens->managing.catalog)
        tokens->checking.catalog = tw_catalog_open(path.text, err);
    if (tokens->checking.catalog)
        return tokens;
    tw_tokens_close(tokens);
    return NULL;
}

void tw_tokens_close(struct tw_tokens *tokens)
{
    if (!tokens)
        return;
    tw_catalog_close(tokens->checking.catalog);
    tw_catalog_close(tokens->managing.catalog);
    pthread_mutex_destroy(&tokens->checking.lock);
    pthread_mutex_destroy(&tokens->managing.lock);
    free(tokens);
}

static void take_user(void *context, const struct tw_token_row *row)
{
    struct tw_user *user = context;
    struct tw_error unknown_role;

    if (tw_role_parse(row->role, &user->role, &unknown_role))
        snprintf(user->name, sizeof user->name, "%s", row->name);
}

/* A token is random and long, so a plain hash protects it, and the look-up's timing tells nothing.
 */
bool tw_tokens_identify(struct tw_tokens *tokens, struct tw_str token, struct tw_user *user,
                        struct tw_error *err)
{
    struct tw_sha256 hash = tw_sha256_of(token);

    *user = (struct tw_user){ 0 };
    pthread_mutex_lock(&tokens->checking.lock);
    bool ok = tw_catalog_each_token(tokens->checking.catalog, hash.hex, take_user, user, err);

    pthread_mutex_unlock(&tokens->checking.lock);
    return ok;
}

static bool check_name(const char *name, struct tw_error *err)
{
    size_t length = 0;

    while (isalnum((uint8_t)name[length]) ||
           (length && name[length] && strchr("._@-", name[length])))
        length++;
    if (length && !name[length] && length <= TW_MAX_TOKEN_NAME_BYTES &&
        !strstr(name, TW_TOKEN_PREFIX))
        return true;
    return tw_fail(err, TW_ERR_INVALID,
                   "a token's name starts with a letter or digit, has at most %d of those or of "
                   "'._@-', and does not contain '" TW_TOKEN_PREFIX "'",
                   TW_MAX_TOKEN_NAME_BYTES);
}

bool tw_tokens_add(struct tw_tokens *tokens, const char *name, enum tw_role role,
                   struct tw_token *token, struct tw_error *err)
{
    uint8_t secret[TW_TOKEN_DIGITS / 2];

    if (!check_name(name, err))
        return false;
    if (getrandom(secret, sizeof secret, 0) != (ssize_t)sizeof secret)
        return tw_fail_errno(err, TW_ERR_IO, "cannot make a random token");
    *token = (struct tw_token){ TW_TOKEN_PREFIX };
    base16_encode_update(token->text + strlen(TW_TOKEN_PREFIX), sizeof secret, secret);
    struct tw_sha256 hash = tw_sha256_of(tw_str_of(token->text));

    pthread_mutex_lock(&tokens->managing.lock);
    bool ok =
        tw_catalog_add_token(tokens->managing.catalog, name, tw_role_name(role), hash.hex, err);

    pthread_mutex_unlock(&tokens->managing.lock);
    return ok;
}

bool tw_tokens_revoke(struct tw_tokens *tokens, const char *name, struct tw_error *err)
{
    pthread_mutex_lock(&tokens->managing.lock);
    bool ok = tw_catalog_remove_token(tokens->managing.catalog, name, err);

    pthread_mutex_unlock(&tokens->managing.lock);
    return ok;
}

bool tw_tokens_each(struct tw_tokens *tokens,
                    void (*visit)(void *context, const struct tw_token_row *row), void *context,
                    struct tw_error *err)
{
    pthread_mutex_lock(&tokens->managing.lock);
    bool ok = tw_catalog_each_token(tokens->managing.catalog, NULL, visit, context, err);

    pthread_mutex_unlock(&tokens->managing.lock);
    return ok;
}

void tw_tokens_mask(char *text, size_t size)
{
    struct tw_str rest = { text, size };

    for (const char *found; (found = tw_str_find(rest, TW_STR(TW_TOKEN_PREFIX)));) {
        size_t digits = 0;

        rest = tw_str_between(found + strlen(TW_TOKEN_PREFIX), tw_str_end(rest));
        while (digits < rest.size && isxdigit((uint8_t)rest.data[digits]))
            digits++;
        if (digits >= FEWEST_MASKED_DIGITS)
            memset(text + (rest.data - text), '*', digits);
    }
}
