/* The input is a script's journal. Its frames get true sizes and checksums, and it is replayed. */
#include <fcntl.h>

#include "analyses/query/scripts/journal.h"
#include "tests/fuzz/harness.h"

enum { SIZE_BYTES = 4, CHECKSUM_BYTES = 8, TIME_BASE_NS = 1000 };

static void write_journal(int fd, struct tw_decoder in)
{
    const struct tw_str magic = TW_STR("Tracewell changes\n");
    struct tw_error err;

    tw_decode_bytes(&in, magic.size);
    tw_require(tw_write_all(fd, magic));
    while (tw_decoder_left(&in) > SIZE_BYTES + CHECKSUM_BYTES) {
        size_t size = tw_load32(tw_decode_bytes(&in, SIZE_BYTES + CHECKSUM_BYTES).data);

        tw_require(
            tw_journal_append(fd, tw_decode_bytes(&in, TW_MIN(size, tw_decoder_left(&in))), &err));
    }
    tw_require(tw_journal_append(fd, TW_STR(""), &err));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct tw_path folder = tw_fuzz_folder();
    struct tw_path path;
    struct tw_error err = { 0 };

    tw_require(tw_path_format(&path, &err, "%s/changes", folder.text));
    int fd = open(path.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    write_journal(fd, tw_decoder_of((struct tw_str){ (const char *)data, size }));
    tw_close(fd);
    struct tw_script_result *result =
        tw_journal_result(folder.text, TIME_BASE_NS, false, NULL, &err);

    /* TW_ERR_CORRUPT would mean that the replay wrote views that cannot be read. */
    tw_require(result || (err.message[0] && err.code != TW_ERR_CORRUPT));
    tw_script_result_destroy(result);
    tw_remove_tree(folder.text);
    return 0;
}
