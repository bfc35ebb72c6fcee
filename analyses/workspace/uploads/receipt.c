/* A receipt is the text "SHA256 BYTES /PATH", with the trace's path from the upload's folder. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "analyses/workspace/uploads/state.h"
#include "readers/common/archive/unpack.h"

bool tw_receipt_read(const char *folder, struct tw_receipt *receipt, struct tw_error *err)
{
    char text[sizeof *receipt + 32];
    struct tw_path path;

    if (!tw_path_format(&path, err, "%s/receipt", folder))
        return false;
    int fd = open(path.text, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof text);

    if (size < 0 && errno == ENOENT)
        tw_error_set(err, TW_ERR_NOT_FOUND, "No such upload: %s", tw_path_base(folder).data);
    else if (size < 0)
        tw_error_set_errno(err, TW_ERR_IO, "cannot read '%s'", path.text);
    tw_close(fd);
    if (size < 0)
        return false;
    struct tw_str rest = { text, (size_t)size };
    struct tw_str hash = tw_str_take_until(&rest, ' ');

    snprintf(receipt->sha256.hex, sizeof receipt->sha256.hex, "%.*s", TW_STR_ARG(hash));
    if (!tw_str_take_digits(&rest, &receipt->bytes) || !tw_str_take(&rest, TW_STR(" /")))
        return tw_fail(err, TW_ERR_CORRUPT, "'%s' is damaged", path.text);
    return tw_path_format(&receipt->trace, err, "%s/%.*s", folder, TW_STR_ARG(rest));
}

bool tw_receipt_write(const char *folder, const struct tw_receipt *receipt, struct tw_error *err)
{
    struct tw_path path;
    struct tw_path text;

    if (!tw_path_format(&path, err, "%s/receipt", folder) ||
        !tw_path_format(&text, err, "%s %" PRId64 " %s", receipt->sha256.hex, receipt->bytes,
                        receipt->trace.text + strlen(folder)))
        return false;
    int fd = open(path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool ok = (fd >= 0 && tw_write_all(fd, tw_str_of(text.text))) || tw_fail_to_store(err);

    tw_close(fd);
    return ok;
}
