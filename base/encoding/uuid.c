#include "base/encoding/uuid.h"

#include <nettle/md5.h>
#include <sys/random.h>

struct tw_uuid tw_uuid_from_name(struct tw_str name)
{
    static const char digits[] = "0123456789abcdef";
    uint8_t digest[MD5_DIGEST_SIZE];
    struct md5_ctx md5;
    struct tw_uuid uuid = { 0 };
    char *to = uuid.text;

    md5_init(&md5);
    md5_update(&md5, name.size, (const uint8_t *)name.data);
    md5_digest(&md5, sizeof digest, digest);
    digest[6] = (digest[6] & 0x0f) | 0x30;
    digest[8] = (digest[8] & 0x3f) | 0x80;
    for (size_t i = 0; i < sizeof digest; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *to++ = '-';
        *to++ = digits[digest[i] >> 4];
        *to++ = digits[digest[i] & 0x0f];
    }
    return uuid;
}

bool tw_uuid_random(struct tw_uuid *id, struct tw_error *err)
{
    char bytes[16];

    if (getrandom(bytes, sizeof bytes, 0) != (ssize_t)sizeof bytes)
        return tw_fail_errno(err, TW_ERR_IO, "cannot make a random id");
    *id = tw_uuid_from_name((struct tw_str){ bytes, sizeof bytes });
    return true;
}
