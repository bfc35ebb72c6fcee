#include "readers/ctf/window.h"

#include <errno.h>
#include <unistd.h>

#include "base/os/files.h"

/* Further files are opened for each read, so that no trace takes all the daemon's descriptors. */
enum { MAX_OPEN_FILES = 64 };

void tw_ctf_file_close(struct tw_ctf_reading *reading, struct tw_ctf_file *file)
{
    reading->open_files -= file->fd >= 0;
    tw_close(file->fd);
    file->fd = -1;
}

static bool read_exactly(const struct tw_ctf_file *file, uint8_t *to, size_t size, uint64_t offset,
                         struct tw_error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file->fd, to + done, size - done, (off_t)(offset + done));

        if (got < 0 && errno != EINTR)
            return tw_fail_errno(err, TW_ERR_IO, "cannot read the stream '%s'", file->name);
        if (got == 0)
            return tw_fail(err, TW_ERR_UNREADABLE, "'%s' shrank while it was read", file->name);
        done += (size_t)TW_MAX(got, 0);
    }
    return true;
}

static bool pay(struct tw_ctf_reading *reading, uint64_t cost, struct tw_error *err)
{
    if (TW_UNLIKELY(cost > reading->allowance))
        return tw_fail(err, TW_ERR_LIMIT, "its fields take over %d times the size of its streams",
                       TW_CTF_MAX_COST_PER_BYTE);
    reading->allowance -= cost;
    return true;
}

TW_RARE static bool load(struct tw_ctf_window *window, struct tw_ctf_reading *reading,
                         struct tw_ctf_file *file, uint64_t offset, size_t least,
                         struct tw_error *err)
{
    enum { BYTES_PER_COST = 64 }; /* Copying is much cheaper than decoding. */
    size_t size = TW_MIN(TW_MAX(least, reading->window_bytes), file->size - offset);

    tw_buffer_clear(&window->bytes);
    uint8_t *room = tw_buffer_room(&window->bytes, size + TW_CTF_PADDING_BYTES);

    if (!room)
        return tw_fail_memory(err);
    if (!tw_go_on(reading->source->cancel, err) || !pay(reading, size / BYTES_PER_COST, err))
        return false;
    if (file->fd < 0) {
        if ((file->fd = tw_open_regular(file->path, err)) < 0)
            return false;
        reading->open_files++;
    }
    bool ok = read_exactly(file, room, size, offset, err);

    if (reading->open_files > MAX_OPEN_FILES)
        tw_ctf_file_close(reading, file);
    memset(room + size, 0, TW_CTF_PADDING_BYTES);
    window->file = file;
    window->offset = offset;
    window->bytes.size = ok ? size : 0;
    return ok;
}

bool tw_ctf_window_view(struct tw_ctf_window *window, struct tw_ctf_reading *reading,
                        struct tw_ctf_file *file, uint64_t offset, size_t least,
                        struct tw_str *bytes, struct tw_error *err)
{
    TW_ASSERT(offset <= file->size);
    bool is_held = window->file == file && window->bytes.size && offset >= window->offset &&
                   TW_MIN(offset + least, file->size) <= window->offset + window->bytes.size;

    if (TW_UNLIKELY(!is_held) && !load(window, reading, file, offset, least, err))
        return false;
    *bytes = tw_str_skip(tw_buffer_str(&window->bytes), offset - window->offset);
    return true;
}

enum tw_step tw_ctf_window_run(struct tw_ctf_window *window, struct tw_ctf_reading *reading,
                               const struct tw_ctf_span *span, const struct tw_ctf_program *program,
                               struct tw_error *err)
{
    struct tw_ctf_cursor *cursor = &reading->decoder.cursor;
    const uint64_t clock = cursor->clock;
    struct tw_str bytes = { 0 };

    /* A record's size shows only as it is decoded, so one that leaves the window starts again. */
    for (;;) {
        if (!tw_ctf_window_view(window, reading, span->file, span->offset + span->at / 8,
                                TW_MIN(2 * bytes.size + 1, TW_CTF_MAX_RECORD_BYTES), &bytes, err))
            return TW_STEP_FAILED;
        cursor->bytes = (const uint8_t *)bytes.data;
        cursor->first_byte = span->at / 8;
        cursor->at = span->at;
        cursor->end = TW_MIN(span->end, 8 * (cursor->first_byte + bytes.size));
        cursor->cost_left = TW_CTF_MAX_RECORD_COST;
        cursor->clock = clock;
        bool ok = tw_ctf_run(&reading->decoder, program);
        bool has_overrun = !ok && cursor->fault == TW_CTF_OVERRUN;

        reading->last_cost = TW_CTF_MAX_RECORD_COST - cursor->cost_left;
        if (!pay(reading,
                 reading->last_cost + ((has_overrun ? cursor->end : cursor->at) - span->at) / 8,
                 err))
            return TW_STEP_FAILED;
        if (ok)
            return TW_STEP_ITEM;
        if (cursor->fault == TW_CTF_NO_MEMORY) {
            tw_fail_memory(err);
            return TW_STEP_FAILED;
        }
        if (!has_overrun || cursor->end == span->end || bytes.size >= TW_CTF_MAX_RECORD_BYTES)
            return TW_STEP_END;
    }
}
