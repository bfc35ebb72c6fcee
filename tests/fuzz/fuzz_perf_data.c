/* All of the perf.data reader but the libraries that its child program adds. */
#include <sys/mman.h>
#include <unistd.h>

#include "readers/perf_data/decoder.h"
#include "tests/fuzz/harness.h"

enum { MAX_RECORDS = 100000 }; /* A few compressed bytes can hold millions. */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int file = memfd_create("perf.data", MFD_CLOEXEC);
    struct tw_batch batch = { 0 };
    struct tw_pd_decoder decoder = { &batch };
    struct tw_error err = { 0 };

    tw_require(tw_write_all(file, (struct tw_str){ (const char *)data, size }));
    bool ok = tw_pd_decoder_open(&decoder, file, &err);

    for (int left = MAX_RECORDS; ok && left; left--) {
        if (tw_pd_decoder_advance(&decoder, &err) != TW_STEP_ITEM)
            break;
        ok = tw_pd_decoder_add(&decoder, &err);
        for (size_t i = 0; ok && i < batch.events.count; i++)
            tw_fuzz_check_event(&batch, &batch.events.items[i]);
        tw_batch_clear(&batch);
        decoder.batch_number++;
    }
    tw_require(ok || err.message[0]);
    tw_pd_decoder_free(&decoder);
    tw_batch_free(&batch);
    close(file);
    return 0;
}
