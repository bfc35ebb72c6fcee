#include "readers/speedscope/reader.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tw_fuzz_file(&tw_speedscope_reader, data, size);
    return 0;
}
