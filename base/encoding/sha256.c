#include "base/encoding/sha256.h"

#include <nettle/base16.h>

struct tw_sha256 tw_sha256_finish(struct sha256_ctx *state)
{
    struct tw_sha256 result = { "" };
    uint8_t digest[SHA256_DIGEST_SIZE];

    sha256_digest(state, sizeof digest, digest);
    base16_encode_update(result.hex, sizeof digest, digest);
    return result;
}

struct tw_sha256 tw_sha256_of(struct tw_str bytes)
{
    struct sha256_ctx state;

    sha256_init(&state);
    sha256_update(&state, bytes.size, (const uint8_t *)bytes.data);
    return tw_sha256_finish(&state);
}
