#include "readers/perf_data/reader.h"

#include <unistd.h>

#include "base/os/confinement.h"
#include "readers/common/input/input.h"
#include "readers/common/subprocess/subprocess.h"
#include "readers/perf_data/format.h"

static bool has_magic(struct tw_str head)
{
    return tw_str_starts(head, TW_PD_MAGIC) || tw_str_starts(head, TW_PD_MAGIC_BIG_ENDIAN);
}

static bool probe(const struct tw_probe *probe)
{
    return has_magic(probe->head);
}

/* Much of the header follows the data, so a file that is compressed as a whole is copied. */
static int open_plain(const struct tw_source *source, struct tw_notes *notes, struct tw_error *err)
{
    char head[8] = "";
    int fd = tw_open_regular(source->path, err);

    if (fd < 0 ||
        (pread(fd, head, sizeof head, 0) > 0 && has_magic((struct tw_str){ head, sizeof head })))
        return fd;
    close(fd);
    return tw_input_copy(source, notes, err);
}

static void add_path(struct tw_buffer *request, const char *path)
{
    tw_buffer_add_sized(request, (struct tw_str){ path, strlen(path) + 1 });
}

/* What the child needs to find the files to unwind with: the trace roots, the source's path, the
 * scratch folder, and the symbol files. */
static void write_request(const struct tw_source *source, struct tw_buffer *request)
{
    tw_confinement_encode(request);
    add_path(request, source->path);
    add_path(request, source->scratch_folder);
    for (size_t i = 0; i < source->symbol_file_count; i++)
        add_path(request, source->symbol_files[i]);
}

static void *open_file(const struct tw_source *source, struct tw_error *err)
{
    struct tw_subprocess *subprocess = tw_subprocess_create(source, err);
    int fd = subprocess ? open_plain(source, &subprocess->notes, err) : -1;
    const struct tw_child_options options = { "tracewell-perfdata", "the perf.data reader",
                                              .files = { fd }, .file_count = 1 };
    off_t size = fd >= 0 ? lseek(fd, 0, SEEK_END) : 0;
    struct tw_buffer request = { 0 };

    write_request(source, &request);
    bool ok = fd >= 0 &&
              tw_subprocess_start(subprocess, options, (uint64_t)TW_MAX(size, 0), &request, err);

    tw_buffer_free(&request);
    tw_close(fd);
    if (ok)
        return subprocess;
    tw_subprocess_close(subprocess);
    return NULL;
}

const struct tw_reader_class tw_perf_data_reader = {
    .id = "perf-data",
    .name = "perf.data",
    .calls = &tw_trace_event_calls,
    .probe = probe,
    .open = open_file,
    .close = tw_subprocess_close,
    .read = tw_subprocess_read,
    .parse = tw_subprocess_parse,
};
