#include "readers/json/list.h"
#include "readers/json/reader.h"
#include "tests/fuzz/harness.h"

enum { ONE_IN = 64 };

/* Inputs are far smaller than a chunk, so this puts a chunk's end in the middle of one. */
static void fuzz_across_chunks(const uint8_t *data, size_t size)
{
    size_t lead = TW_LIST_CHUNK_BYTES - TW_MIN(size / 2, TW_LIST_CHUNK_BYTES / 2);
    uint8_t *text = malloc(lead + size);

    if (!text)
        return;
    memset(text, ' ', lead);
    text[0] = '[';
    memcpy(text + lead, data, size);
    tw_fuzz_file(&tw_trace_event_reader, text, lead + size);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tw_fuzz_file(&tw_trace_event_reader, data, size);
    if (size % ONE_IN == 1)
        fuzz_across_chunks(data + 1, size - 1);
    return 0;
}
