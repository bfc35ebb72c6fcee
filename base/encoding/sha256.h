#pragma once

#include <nettle/sha2.h>

#include "base/str.h"

struct tw_sha256 {
    char hex[2 * SHA256_DIGEST_SIZE + 1];
};

/* The digest of what was given to sha256_update(). */
struct tw_sha256 tw_sha256_finish(struct sha256_ctx *state);

struct tw_sha256 tw_sha256_of(struct tw_str bytes);
