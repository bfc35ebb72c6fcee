/* tracewell-archive: runs libarchive where a crash harms nothing. It writes no file. */
#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/child_main.h"
#include "readers/common/input/layer.h"
#include "readers/common/input/libarchive.h"

/* libarchive looks a few bytes past a stream's end, which may lie in the piece before. */
enum { KEPT_BYTES = 4096 };

static char message[1 + TW_ARCHIVE_PIECE_BYTES];

/* The bytes that come from the parent. Offsets count from the first of them. */
static struct {
    struct tw_buffer window, piece;
    uint64_t window_at, next_at;
    bool ended;
    struct tw_error err;
} input;

static void send_text(char kind, const char *text)
{
    message[0] = kind;
    tw_parent_send(tw_str_between(message, mempcpy(message + 1, text, strlen(text))));
}

/* What has not been read yet: empty only at the end, or after a failure. */
static struct tw_str peek_input(void)
{
    struct tw_buffer *window = &input.window;

    if (input.next_at == input.window_at + window->size && !input.ended) {
        if (window->size > KEPT_BYTES) {
            memmove(window->data, window->data + window->size - KEPT_BYTES, KEPT_BYTES);
            input.window_at += window->size - KEPT_BYTES;
            window->size = KEPT_BYTES;
        }
        send_text(TW_ARCHIVE_WANT, "");
        if (tw_parent_receive(&input.piece, &input.err))
            tw_buffer_add(window, input.piece.data, input.piece.size);
        input.ended = !tw_buffer_check(window, &input.err) || !input.piece.size;
    }
    return tw_str_skip(tw_buffer_str(window), input.next_at - input.window_at);
}

static la_ssize_t read_input(struct archive *archive, void *context, const void **bytes)
{
    struct tw_str next = peek_input();

    (void)archive, (void)context;
    *bytes = next.data;
    input.next_at += next.size;
    return (la_ssize_t)next.size;
}

/* Tells the parent whether the archive is cut or damaged, and returns false. libarchive has no
 * error code for a cut, so this goes by the wording of its message. */
static bool send_damage(struct archive *archive)
{
    const char *cause = archive_error_string(archive);
    bool is_cut = input.ended || (cause && (strcasestr(cause, "truncated") ||
                                            strstr(cause, "(-5)") /* zlib's Z_BUF_ERROR */));

    send_text(is_cut ? TW_ARCHIVE_CUT : TW_ARCHIVE_DAMAGED, cause ? cause : "no cause is given");
    return false;
}

static bool send_data(struct archive *archive)
{
    const void *block;
    size_t size;
    la_int64_t at;
    int result;

    /* Block by block, since archive_read_data() drops what it has when it meets damage. */
    for (uint64_t sent = 0;;) {
        size = 0;
        at = (la_int64_t)sent;
        result = archive_read_data_block(archive, &block, &size, &at);
        if (result != ARCHIVE_OK && result != ARCHIVE_EOF)
            return send_damage(archive);
        /* What lies before `at` is a hole in a sparse file. */
        for (uint64_t start = (uint64_t)TW_MAX(at, 0), count; sent < start + size; sent += count) {
            count = TW_MIN((sent < start ? start : start + size) - sent, TW_ARCHIVE_PIECE_BYTES);
            message[0] = TW_ARCHIVE_DATA;
            if (sent < start)
                memset(message + 1, 0, count);
            else
                memcpy(message + 1, (const char *)block + (sent - start), count);
            tw_parent_send((struct tw_str){ message, 1 + count });
        }
        if (result == ARCHIVE_EOF)
            return true;
    }
}

static bool send_entry(struct archive *archive, struct archive_entry *entry)
{
    const char *path = archive_entry_pathname(entry);
    bool is_file = S_ISREG(archive_entry_mode(entry)) && !archive_entry_hardlink(entry);

    if (!path || strlen(path) > TW_ARCHIVE_PIECE_BYTES) {
        send_text(TW_ARCHIVE_DAMAGED, "a name is unreadable");
        return false;
    }
    send_text((char)(is_file                              ? TW_ARCHIVE_FILE
                     : S_ISDIR(archive_entry_mode(entry)) ? TW_ARCHIVE_FOLDER
                                                          : TW_ARCHIVE_OTHER),
              path);
    return !is_file || send_data(archive);
}

/* Returns false when there is no more to do, as decompress() does. */
static bool unpack(struct archive *archive)
{
    struct archive_entry *entry;
    char magic[3] = "";

    archive_read_support_format_tar(archive);
    archive_read_support_format_zip(archive);
    archive_read_set_format_option(archive, "tar", "read_concatenated_archives", "1");
    bool is_zip = pread(TW_CHILD_FIRST_FILE, magic, sizeof magic, 0) > 0 &&
                  memcmp(magic, "PK\3", sizeof magic) == 0;

    if ((is_zip ? archive_read_open_fd(archive, TW_CHILD_FIRST_FILE, TW_KIB(64))
                : archive_read_open(archive, NULL, NULL, read_input, NULL)) != ARCHIVE_OK)
        return send_damage(archive);
    for (int result; (result = archive_read_next_header(archive, &entry)) != ARCHIVE_EOF;) {
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
            return send_damage(archive);
        if (!send_entry(archive, entry))
            return false;
    }
    if ((archive_format(archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR &&
        archive_filter_bytes(archive, 0) == archive_read_header_position(archive))
        send_text(TW_ARCHIVE_CUT, "its end mark is missing");
    return false;
}

/* libarchive stops silently at the first bytes that begin no stream. Skips any padding there, and
 * returns whether other bytes follow it. */
static bool skip_padding(uint64_t end_at)
{
    input.next_at = TW_MAX(end_at, input.window_at);
    for (struct tw_str rest; (rest = peek_input()).size;) {
        size_t size = tw_padding_bytes(rest);

        input.next_at += size;
        if (size < rest.size) {
            send_text(TW_ARCHIVE_PADDING, "");
            return true;
        }
    }
    return false;
}

static bool decompress(struct archive *archive)
{
    struct archive_entry *entry;
    uint64_t start_at = input.next_at;

    archive_read_support_filter_xz(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_lz4(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);
    if (archive_read_open(archive, NULL, NULL, read_input, NULL) != ARCHIVE_OK)
        return send_damage(archive);
    if (archive_filter_code(archive, 0) == ARCHIVE_FILTER_NONE) {
        send_text(TW_ARCHIVE_DAMAGED, "some bytes belong to no stream, and the rest is not read");
        return false;
    }
    int result = archive_read_next_header(archive, &entry);

    return (result == ARCHIVE_EOF ||
            (result == ARCHIVE_OK ? send_data(archive) : send_damage(archive))) &&
           skip_padding(start_at + (uint64_t)TW_MAX(archive_filter_bytes(archive, -1), 1));
}

static bool work(struct tw_error *err)
{
    setlocale(LC_CTYPE, "C.UTF-8"); /* Names are converted to the locale's encoding. */
    if (!tw_parent_receive(&input.piece, err))
        return false;
    bool unpacks = input.piece.size && input.piece.data[0] == TW_ARCHIVE_UNPACK;

    for (bool more = true; more;) {
        struct archive *archive = archive_read_new();

        if (!archive)
            return tw_fail_memory(err);
        more = unpacks ? unpack(archive) : decompress(archive);
        archive_read_free(archive);
    }
    *err = input.err;
    return !err->code;
}

int main(int argc, char **argv)
{
    tw_child_main(argc, argv, work);
}
