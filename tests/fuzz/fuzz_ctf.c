/* What the daemon itself reads of a CTF trace. The input serves as metadata and as a stream. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/os/files.h"
#include "readers/ctf/metadata.h"
#include "readers/ctf/packets.h"
#include "tests/fuzz/harness.h"

/* What is salvaged of any stream must be intact, and have all the packets that were found. */
static void check_stream(struct tw_str bytes, unsigned sizes_at)
{
    struct tw_ctf_stream_file file = { memfd_create("in", MFD_CLOEXEC), bytes.size, "in",
                                       sizes_at };
    struct tw_ctf_stream_file copy = { memfd_create("out", MFD_CLOEXEC), 0, "out", sizes_at };
    struct tw_ctf_packets found;
    struct tw_ctf_packets kept;
    struct tw_notes notes = { 0 };
    struct tw_error err;

    if (!tw_write_all(file.fd, bytes) || !tw_ctf_packets_check(&file, &found, &notes, &err) ||
        found.intact == (notes.warnings.count > 0) || !tw_ctf_packets_salvage(&file, copy.fd, &err))
        abort();
    copy.size = (uint64_t)lseek(copy.fd, 0, SEEK_END);
    if (!tw_ctf_packets_check(&copy, &kept, &notes, &err) || !kept.intact ||
        kept.count != found.count)
        abort();
    tw_notes_free(&notes);
    close(file.fd);
    close(copy.fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct tw_str bytes = { (const char *)data, size };
    struct tw_ctf_metadata metadata = tw_ctf_metadata_parse(bytes);

    tw_ctf_is_metadata(bytes);
    tw_buffer_free(&metadata.text);
    check_stream(bytes, size % 2 ? 40 : 48);
    return 0;
}
