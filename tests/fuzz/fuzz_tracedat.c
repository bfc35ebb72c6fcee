/* What the daemon itself reads of a trace.dat file, before the child program starts. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/os/files.h"
#include "readers/tracedat/layout.h"
#include "readers/tracedat/prepare.h"
#include "tests/fuzz/harness.h"

/* The file that the library gets must hold all the data that it lists. */
static bool is_consistent(int fd)
{
    struct tw_dat_layout layout;
    struct tw_error err;
    bool ok = true;

    if (tw_dat_layout_read(fd, &layout, &err)) {
        for (size_t i = 0; i < layout.extents.count; i++) {
            const struct tw_dat_extent *extent = &layout.extents.items[i];

            ok &= !extent->size || (extent->offset <= layout.file_size &&
                                    extent->size <= layout.file_size - extent->offset);
        }
    }
    free(layout.extents.items);
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int file = memfd_create("trace", MFD_CLOEXEC);
    struct tw_buffer cut_offsets = { 0 };
    struct tw_notes notes = { 0 };
    struct tw_error err = { 0 };
    struct tw_path path;
    uint64_t data_bytes;

    if (!tw_write_all(file, (struct tw_str){ (const char *)data, size }) ||
        !tw_path_format(&path, &err, "/proc/self/fd/%d", file))
        abort();
    int prepared = tw_dat_prepare(&(struct tw_source){ path.text, "/tmp" }, &data_bytes,
                                  &cut_offsets, &notes, &err);

    if (prepared < 0 ? !err.message[0] : !is_consistent(prepared))
        abort();
    tw_close(prepared);
    close(file);
    tw_buffer_free(&cut_offsets);
    tw_notes_free(&notes);
    return 0;
}
