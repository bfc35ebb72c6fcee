/* tracewell-archive: decodes a tar or zip archive where a crash harms nothing. It writes no file.
 */
#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <sys/stat.h>

#include "base/child_main.h"
#include "readers/archive/wire.h"

static char message[1 + TW_ARCHIVE_PIECE_BYTES];

static bool fail_archive(struct archive *archive, struct tw_error *err)
{
    const char *cause = archive_error_string(archive);

    return tw_fail(err, TW_ERR_UNREADABLE, "cannot unpack the archive: %s",
                   cause ? cause : "it is damaged");
}

static bool send_entry(struct archive *archive, struct archive_entry *entry, struct tw_error *err)
{
    const char *path = archive_entry_pathname(entry);
    bool is_file = S_ISREG(archive_entry_mode(entry)) && !archive_entry_hardlink(entry);
    la_ssize_t size = 0;

    if (!path || strlen(path) > TW_ARCHIVE_PIECE_BYTES)
        return tw_fail(err, TW_ERR_UNREADABLE, "cannot unpack the archive: a name is unreadable");
    message[0] = (char)(is_file                              ? TW_ARCHIVE_FILE
                        : S_ISDIR(archive_entry_mode(entry)) ? TW_ARCHIVE_FOLDER
                                                             : TW_ARCHIVE_OTHER);
    tw_parent_send(tw_str_between(message, mempcpy(message + 1, path, strlen(path))));
    message[0] = TW_ARCHIVE_DATA;
    while (is_file && (size = archive_read_data(archive, message + 1, TW_ARCHIVE_PIECE_BYTES)) > 0)
        tw_parent_send((struct tw_str){ message, 1 + (size_t)size });
    return size == 0 || fail_archive(archive, err);
}

static bool send_entries(struct archive *archive, struct tw_error *err)
{
    struct archive_entry *entry;

    for (int result; (result = archive_read_next_header(archive, &entry)) != ARCHIVE_EOF;) {
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
            return fail_archive(archive, err);
        if (!send_entry(archive, entry, err))
            return false;
    }
    return true;
}

static bool work(struct tw_error *err)
{
    setlocale(LC_CTYPE, "C.UTF-8"); /* Names are converted to the locale's encoding. */
    struct archive *archive = archive_read_new();

    if (!archive)
        return tw_fail_memory(err);
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_format_tar(archive);
    archive_read_support_format_zip(archive);
    bool ok = archive_read_open_fd(archive, TW_CHILD_FIRST_FILE, TW_KIB(64)) != ARCHIVE_OK ||
              send_entries(archive, err);

    archive_read_free(archive);
    return ok;
}

int main(int argc, char **argv)
{
    tw_child_main(argc, argv, work);
}
