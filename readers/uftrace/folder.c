#include "readers/uftrace/folder.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "readers/common/input/lines.h"

/* Offsets in the header of `info`. */
enum { VERSION = 8, BYTE_ORDER_AT = 14, WORD_CLASS = 15, FEATURES = 16, HEADER_BYTES = 40 };
enum { KERNEL_FEATURE = 1 << 2, RELATIVE_SYMBOLS_FEATURE = 1 << 5 };
enum { KNOWN_VERSION = 4, STEP_BYTES = 1 << 16 };

static const char magic[] = "Ftrace!";

/* Appends up to `size` bytes; fewer only at the end. */
static bool read_more(int fd, const char *name, size_t size, struct tw_buffer *out,
                      struct tw_error *err)
{
    if (!tw_buffer_room(out, size))
        return tw_fail_memory(err);
    while (size) {
        ssize_t count = read(fd, out->data + out->size, size);

        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return tw_fail_errno(err, TW_ERR_UNREADABLE, "cannot read '%s'", name);
        out->size += (size_t)TW_MAX(count, 0);
        size -= (size_t)TW_MAX(count, 0);
    }
    return true;
}

static int open_in(const char *folder, struct tw_str name, const char *suffix, struct tw_path *path)
{
    struct tw_error ignored;

    if (name.size > NAME_MAX || memchr(name.data, '/', name.size) ||
        !tw_path_format(path, &ignored, "%s/%.*s%s", folder, TW_STR_ARG(name), suffix))
        return -1;
    return tw_open_regular(path->text, &ignored);
}

bool tw_uftrace_folder_probe(const char *path)
{
    struct tw_path file;
    char start[sizeof magic];
    int fd = open_in(path, TW_STR("info"), "", &file);
    bool matches = fd >= 0 && read(fd, start, sizeof start) == sizeof start &&
                   memcmp(start, magic, sizeof magic) == 0;

    tw_close(fd);
    return matches;
}

bool tw_uftrace_charge(struct tw_uftrace_folder *folder, size_t bytes, struct tw_error *err)
{
    folder->held_bytes += bytes;
    return folder->held_bytes <= TW_UFTRACE_MAX_HELD_BYTES ||
           tw_fail(err, TW_ERR_LIMIT, "the symbols, maps and tasks of '%s' take more than 512 MiB",
                   folder->path);
}

bool tw_uftrace_read_text(struct tw_uftrace_folder *folder, struct tw_str name, const char *suffix,
                          struct tw_buffer *out, struct tw_error *err)
{
    struct tw_path path;
    int fd = open_in(folder->path, name, suffix, &path);
    bool ok = true;

    for (size_t count = STEP_BYTES; fd >= 0 && ok && count == STEP_BYTES;) {
        size_t before = out->size;

        ok = read_more(fd, path.text, STEP_BYTES, out, err) &&
             tw_uftrace_charge(folder, out->size - before, err);
        count = out->size - before;
    }
    tw_close(fd);
    return ok;
}

bool tw_uftrace_folder_open(struct tw_uftrace_folder *folder, const char *path,
                            struct tw_error *err)
{
    folder->path = path;
    if (!tw_uftrace_read_text(folder, TW_STR("info"), "", &folder->info_file, err))
        return false;
    struct tw_str bytes = tw_buffer_str(&folder->info_file);

    if (bytes.size < HEADER_BYTES)
        return tw_fail(err, TW_ERR_UNREADABLE, "cannot read '%s': its file 'info' is cut short",
                       path);
    folder->is_big_endian = bytes.data[BYTE_ORDER_AT] == 2;
    folder->is_32_bit = bytes.data[WORD_CLASS] == 1;
    folder->info = tw_str_skip(bytes, HEADER_BYTES);
    unsigned version = (unsigned)tw_uftrace_number(folder, bytes.data + VERSION, 4);
    uint64_t features = tw_uftrace_number(folder, bytes.data + FEATURES, 8);

    folder->has_relative_symbols = features & RELATIVE_SYMBOLS_FEATURE;
    folder->has_kernel_records = features & KERNEL_FEATURE;
    return version == KNOWN_VERSION ||
           tw_fail(err, TW_ERR_UNSUPPORTED,
                   "cannot read '%s': it has version %u of uftrace's format, and only %d is known",
                   path, version, KNOWN_VERSION);
}

void tw_uftrace_folder_free(struct tw_uftrace_folder *folder)
{
    tw_buffer_free(&folder->info_file);
}

struct tw_str tw_uftrace_value(struct tw_str text, const char *key)
{
    struct tw_str value = TW_STR("");

    while (text.size) {
        struct tw_str line = tw_take_line(&text);

        if (tw_str_take(&line, tw_str_of(key)))
            value = line;
    }
    return value;
}

bool tw_uftrace_refill(struct tw_uftrace_stream *stream, size_t size, struct tw_error *err)
{
    struct tw_buffer *window = &stream->window;
    size_t held = window->size - stream->at;

    if (held)
        memmove(window->data, window->data + stream->at, held);
    window->size = held;
    stream->at = 0;
    return read_more(stream->fd, stream->name,
                     (size_t)TW_MIN(size + STEP_BYTES, stream->size - stream->offset - held),
                     window, err);
}

void tw_uftrace_warn(const struct tw_uftrace_stream *stream, struct tw_batch *batch,
                     enum tw_warning_kind kind)
{
    tw_notes_warn_with(&batch->notes, kind, 1, TW_BYTE(stream->offset), "in %s", stream->name);
}
