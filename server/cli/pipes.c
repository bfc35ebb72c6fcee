#include "server/cli/pipes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

struct saved {
    int fd;
    uint64_t bytes;
    int64_t limit_mib;
};

static bool is_standard_input(const char *operand)
{
    return strcmp(operand, "-") == 0 || strcmp(operand, "/dev/stdin") == 0;
}

bool tw_names_pipe(const char *operand)
{
    struct stat status;

    return is_standard_input(operand) || (stat(operand, &status) == 0 && S_ISFIFO(status.st_mode));
}

bool tw_pipe_drain(const char *operand,
                   bool (*write)(void *context, struct tw_str bytes, struct tw_error *err),
                   void *context, struct tw_error *err)
{
    int fd = is_standard_input(operand) ? dup(STDIN_FILENO) : open(operand, O_RDONLY | O_CLOEXEC);
    struct stat status;
    bool ok = (fd >= 0 && fstat(fd, &status) == 0) ||
              tw_fail_errno(err, TW_ERR_UNREADABLE, "cannot read '%s'", operand);

    if (ok && S_ISCHR(status.st_mode))
        ok = tw_fail(err, TW_ERR_UNREADABLE,
                     "cannot read '%s': no file or pipe is on standard input", operand);
    for (ssize_t got = 1; ok && got;) {
        char piece[1 << 16];

        got = read(fd, piece, sizeof piece);
        if (got > 0)
            ok = write(context, (struct tw_str){ piece, (size_t)got }, err);
        else if (got < 0 && errno != EINTR)
            ok = tw_fail_errno(err, TW_ERR_UNREADABLE, "cannot read '%s'", operand);
    }
    tw_close(fd);
    return ok;
}

static bool save_piece(void *context, struct tw_str bytes, struct tw_error *err)
{
    struct saved *saved = context;

    saved->bytes += bytes.size;
    if (saved->limit_mib && saved->bytes > (uint64_t)saved->limit_mib << 20)
        return tw_fail(err, TW_ERR_LIMIT,
                       "a piped trace may have %" PRId64 " MiB; see --index-cache",
                       saved->limit_mib);
    return tw_write_all(saved->fd, bytes) ||
           tw_fail_errno(err, TW_ERR_IO, "cannot save the piped trace");
}

bool tw_pipe_save(const char *operand, const struct tw_engine_options *options,
                  struct tw_path *path, struct tw_error *err)
{
    if (!tw_make_folders(options->data_folder, err))
        return false;
    struct saved saved = { tw_open_scratch(options->data_folder, err), 0,
                           options->index_cache_mib };

    if (saved.fd >= 0 && tw_pipe_drain(operand, save_piece, &saved, err))
        return tw_path_format(path, err, "/proc/%d/fd/%d", getpid(), saved.fd);
    tw_close(saved.fd);
    return false;
}
