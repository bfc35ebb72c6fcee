#include "base/os/files.h"
#include "readers/common/input/input.h"

int tw_input_copy(const struct tw_source *source, struct tw_notes *notes, struct tw_error *err)
{
    const struct tw_source unreported = { source->path, source->scratch_folder, source->cancel };
    struct tw_buffer bytes = { 0 };
    int fd = tw_open_scratch(source->scratch_folder, err);
    struct tw_input *input = fd < 0 ? NULL : tw_input_open(&unreported, err);
    bool ok = input;

    for (bool more = ok; more; more = ok && bytes.size) {
        tw_buffer_clear(&bytes);
        ok = tw_go_on(source->cancel, err) && tw_input_read(input, TW_MIB(1), &bytes, err) &&
             (tw_write_all(fd, tw_buffer_str(&bytes)) ||
              tw_fail_errno(err, TW_ERR_IO, "cannot write a copy of '%s'", source->path));
    }
    if (ok)
        tw_input_warn(input, notes);
    tw_input_close(input);
    tw_buffer_free(&bytes);
    if (ok)
        return fd;
    tw_close(fd);
    return -1;
}
