/* CTF 2's metadata. */
#include "tests/fuzz/ctf_metadata.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tw_fuzz_ctf_metadata(TW_STR("\x1e"), (struct tw_str){ (const char *)data, size });
    return 0;
}
