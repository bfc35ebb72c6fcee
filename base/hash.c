#include "base/hash.h"

#include <sys/random.h>

uint64_t tw_hash_table_seed = TW_HASH_STABLE;

__attribute__((constructor)) static void choose_table_seed(void)
{
    uint64_t noise;

    if (getrandom(&noise, sizeof noise, GRND_NONBLOCK) == sizeof noise)
        tw_hash_table_seed = noise | UINT64_C(0x8000000000000001);
}
