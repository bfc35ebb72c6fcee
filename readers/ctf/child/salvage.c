#include "readers/ctf/child/salvage.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/os/child_main.h"

enum { MAGIC_BYTES = 4, MAX_TRIES = 32, WINDOW_BYTES = 1 << 16 };

/* Where the last packet that begins before `end` may begin; or 0. */
static uint64_t last_start(int fd, uint64_t end, const char magic[MAGIC_BYTES])
{
    static char window[WINDOW_BYTES + MAGIC_BYTES];

    /* Packets with no magic number are mostly all of one size, a power of two. */
    if (!magic)
        return end & (end - 1) ? end & (end - 1) : end / 2;
    for (uint64_t from; end; end = from) {
        from = end - TW_MIN(end, WINDOW_BYTES);
        ssize_t got = pread(fd, window, end - from + MAGIC_BYTES, (off_t)from);

        /* The file may end within the magic number. */
        for (ssize_t at = TW_MIN(got, (ssize_t)(end - from)); at-- > 0;) {
            if (!memcmp(window + at, magic, (size_t)TW_MIN(got - at, MAGIC_BYTES)))
                return from + (uint64_t)at;
        }
        tw_parent_keep_alive();
    }
    return 0;
}

static uint64_t copy_all(int from, int to)
{
    uint64_t size = 0;

    for (ssize_t copied; (copied = sendfile(to, from, NULL, TW_MIB(16))) > 0;) {
        size += (uint64_t)copied;
        tw_parent_keep_alive();
    }
    return size;
}

uint64_t tw_ctf_salvage(const char *original, const char *copy, bool (*opens)(const char *folder),
                        const char *folder)
{
    int from = open(original, O_RDONLY | O_CLOEXEC);
    int to = open(copy, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    uint64_t size = from >= 0 && to >= 0 ? copy_all(from, to) : 0;
    char magic[MAGIC_BYTES];
    bool has_magic = pread(to, magic, sizeof magic, 0) == sizeof magic &&
                     (!memcmp(magic, "\xc1\xfc\x1f\xc1", sizeof magic) ||
                      !memcmp(magic, "\xc1\x1f\xfc\xc1", sizeof magic));
    bool is_whole = false;

    for (size_t tries = 0; size && !is_whole && tries < MAX_TRIES; tries++) {
        size = last_start(to, size, has_magic ? magic : NULL);
        is_whole = size && ftruncate(to, (off_t)size) == 0 && opens(folder);
    }
    tw_close(from);
    tw_close(to);
    return is_whole ? size : 0;
}
