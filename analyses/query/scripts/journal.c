/* A journal is the magic text and then frames: a size of four bytes and a checksum of eight, both
 * little-endian, and that many bytes. The first frame has the format's version, the signed start
 * and end of the trace, and the sized id. The others are batches, and the last is empty. */
#include "analyses/query/scripts/journal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "analyses/query/scripts/writer.h"
#include "base/os/files.h"

#define MAGIC "Tracewell changes\n"
#define FILE_NAME "changes"
#define PREFIX "views" /* Of all else in the folder, which can be removed at will. */
#define MAX_FRAME_BYTES TW_MIB(64)

enum { FORMAT_VERSION = 2, SIZE_BYTES = 4, HEAD_BYTES = SIZE_BYTES + 8 };

struct replay {
    int fd;
    const char *folder;
    bool installs;
    uint64_t most_changes, changes;
    const atomic_bool *cancel;
    bool verifies;
    int64_t shift_ns; /* The time base, if the journal's times lack it. */
    struct tw_range span;
    off_t offset;
    struct tw_buffer frame;
};

static bool fail_write(struct tw_error *err)
{
    return tw_fail_errno(err, TW_ERR_IO, "cannot store the script's changes");
}

bool tw_journal_append(int fd, struct tw_str batch, struct tw_error *err)
{
    uint32_t size = htole32((uint32_t)batch.size);
    uint64_t checksum = htole64(tw_hash(batch, TW_HASH_STABLE));
    char head[HEAD_BYTES];

    memcpy(mempcpy(head, &size, sizeof size), &checksum, sizeof checksum);
    return (tw_write_all(fd, (struct tw_str){ head, sizeof head }) && tw_write_all(fd, batch)) ||
           fail_write(err);
}

bool tw_journal_begin(int fd, const struct tw_uuid *id, struct tw_range span, struct tw_error *err)
{
    struct tw_buffer header = { 0 };

    tw_buffer_add_varint(&header, FORMAT_VERSION);
    tw_buffer_add_signed(&header, span.start_ns);
    tw_buffer_add_signed(&header, span.end_ns);
    tw_buffer_add_sized(&header, tw_str_of(id->text));
    bool ok = tw_buffer_check(&header, err) &&
              (tw_write_all(fd, TW_STR(MAGIC)) || fail_write(err)) &&
              tw_journal_append(fd, tw_buffer_str(&header), err);

    tw_buffer_free(&header);
    return ok;
}

static bool fail_damaged(const struct replay *replay, struct tw_error *err)
{
    return tw_fail(err, TW_ERR_UNREADABLE, "'%s/" FILE_NAME "' is damaged; run the script again",
                   replay->folder);
}

static bool read_bytes(struct replay *replay, void *to, size_t size, struct tw_error *err)
{
    ssize_t count = pread(replay->fd, to, size, replay->offset);

    if (count < 0)
        return tw_fail_errno(err, TW_ERR_IO, "cannot read '%s/" FILE_NAME "'", replay->folder);
    replay->offset += count;
    return (size_t)count == size || fail_damaged(replay, err);
}

static bool read_frame(struct replay *replay, struct tw_error *err)
{
    char head[HEAD_BYTES];

    if (!read_bytes(replay, head, sizeof head, err))
        return false;
    size_t size = tw_load32(head);

    if (size > MAX_FRAME_BYTES)
        return fail_damaged(replay, err);
    tw_buffer_clear(&replay->frame);
    if (!tw_buffer_room(&replay->frame, size))
        return tw_fail_memory(err);
    replay->frame.size = size;
    return read_bytes(replay, replay->frame.data, size, err) &&
           (tw_hash(tw_buffer_str(&replay->frame), TW_HASH_STABLE) ==
                tw_load64(head + SIZE_BYTES) ||
            fail_damaged(replay, err));
}

static int64_t shifted(const struct replay *replay, int64_t ts_ns)
{
    return tw_time_clamp(tw_time_clamp(ts_ns) + replay->shift_ns);
}

static bool read_header(struct replay *replay, uint64_t *key, struct tw_error *err)
{
    char magic[sizeof MAGIC - 1];

    if (!read_bytes(replay, magic, sizeof magic, err) || !read_frame(replay, err))
        return false;
    struct tw_decoder in = tw_buffer_decoder(&replay->frame);

    uint64_t version = tw_decode_varint(&in);

    if (version > FORMAT_VERSION)
        return tw_fail(err, TW_ERR_UNSUPPORTED,
                       "'%s/" FILE_NAME "' was written by a later version of Tracewell",
                       replay->folder);
    if (version > 1)
        replay->shift_ns = 0;
    replay->span.start_ns = shifted(replay, tw_decode_signed(&in));
    replay->span.end_ns = shifted(replay, tw_decode_signed(&in));
    *key = tw_script_key_add(0, tw_decode_sized(&in));
    return (!in.failed && memcmp(magic, MAGIC, sizeof magic) == 0) || fail_damaged(replay, err);
}

static bool apply_frame(struct replay *replay, struct tw_script_writer *writer,
                        struct tw_error *err)
{
    struct tw_decoder in = tw_buffer_decoder(&replay->frame);
    struct tw_error cause;
    int64_t last_ns = 0;

    while (tw_decoder_left(&in)) {
        struct tw_change change = tw_change_decode(&in, &last_ns);

        replay->changes++;
        change.ts_ns = shifted(replay, change.ts_ns);
        change.end_ns = shifted(replay, change.end_ns);
        if (in.failed)
            return fail_damaged(replay, err);
        if (!tw_script_apply(writer, &change, &cause))
            return tw_fail(err, cause.code == TW_ERR_ORDER ? TW_ERR_INVALID : cause.code,
                           "change %" PRIu64 ": %s", replay->changes, cause.message);
        if (change.kind == TW_CHANGE_CLEAR && !tw_go_on(replay->cancel, err))
            return false;
    }
    return tw_go_on(replay->cancel, err);
}

static bool copy_into_place(const struct replay *replay, struct tw_error *err)
{
    struct tw_path path;
    struct tw_path partial;
    off_t done = 0;

    if (!tw_path_format(&path, err, "%s/" FILE_NAME, replay->folder) ||
        !tw_path_format(&partial, err, "%s/" PREFIX ".partial", replay->folder))
        return false;
    int fd = open(partial.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool ok = fd >= 0;

    while (ok && done < replay->offset)
        ok = sendfile(fd, replay->fd, &done, (size_t)(replay->offset - done)) > 0;
    ok = (ok && fsync(fd) == 0 && rename(partial.text, path.text) == 0) || fail_write(err);
    tw_close(fd);
    /* The folder may be new, and so may the two above it. */
    for (int level = 0; ok && level < 4 && strchr(path.text + 1, '/'); level++) {
        ok = tw_sync_parent(path.text, err);
        *strrchr(path.text, '/') = '\0';
    }
    return ok;
}

static bool make_views(void *context, const char *path, struct tw_error *err)
{
    struct replay *replay = context;
    struct tw_script_writer *writer =
        tw_script_writer_create(path, "the journal '" FILE_NAME "' in this folder", replay->span,
                                replay->most_changes, err);
    bool ok = writer;

    while (ok && (ok = read_frame(replay, err)) && replay->frame.size)
        ok = apply_frame(replay, writer, err);
    ok = ok && tw_script_writer_finish(writer, &(struct tw_buffer){ 0 }, replay->cancel, err);
    tw_script_writer_destroy(writer);
    return ok && (!replay->installs || copy_into_place(replay, err));
}

static struct tw_script_result *result_of(struct replay *replay, struct tw_error *err)
{
    struct tw_script_recipe recipe = { replay->folder,   PREFIX,          0,
                                       replay->installs, make_views,      replay,
                                       replay->cancel,   replay->verifies };
    struct tw_script_result *result =
        read_header(replay, &recipe.key, err) ? tw_script_result_get(&recipe, err) : NULL;

    tw_buffer_free(&replay->frame);
    return result;
}

bool tw_journal_install(int fd, const char *folder, uint64_t most_changes,
                        const atomic_bool *cancel, struct tw_error *err)
{
    struct replay replay = { fd, folder, true, most_changes, .cancel = cancel };
    struct tw_script_result *result = result_of(&replay, err);
    bool ok = result;

    tw_script_result_destroy(result);
    return ok;
}

struct tw_script_result *tw_journal_result(const char *folder, int64_t time_base_ns, bool verifies,
                                           const atomic_bool *cancel, struct tw_error *err)
{
    struct replay replay = { -1,
                             folder,
                             false,
                             UINT64_MAX,
                             .cancel = cancel,
                             .verifies = verifies,
                             .shift_ns = time_base_ns };
    struct tw_path path;

    if (!tw_path_format(&path, err, "%s/" FILE_NAME, folder))
        return NULL;
    replay.fd = open(path.text, O_RDONLY | O_CLOEXEC);
    if (replay.fd < 0) {
        tw_error_set_errno(err, TW_ERR_IO, "cannot open '%s'", path.text);
        return NULL;
    }
    struct tw_script_result *result = result_of(&replay, err);

    tw_close(replay.fd);
    return result;
}
