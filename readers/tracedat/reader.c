#include "readers/tracedat/reader.h"

#include "readers/common/subprocess/subprocess.h"
#include "readers/tracedat/layout.h"
#include "readers/tracedat/prepare.h"

static bool probe(const struct tw_probe *probe)
{
    return tw_str_starts(probe->head, TW_DAT_MAGIC);
}

static void *open_file(const struct tw_source *source, struct tw_error *err)
{
    struct tw_subprocess *subprocess = tw_subprocess_create(source, err);
    uint64_t data_bytes = 0;
    struct tw_buffer cut_offsets = { 0 };
    int fd = subprocess ? tw_dat_prepare(source, &data_bytes, &cut_offsets, &subprocess->notes, err)
                        : -1;
    const struct tw_child_options options = { "tracewell-tracedat", "the trace.dat reader",
                                              .files = { fd }, .file_count = 1 };
    bool ok = fd >= 0 && tw_subprocess_start(subprocess, options, data_bytes, &cut_offsets, err);

    tw_buffer_free(&cut_offsets);
    tw_close(fd);
    if (ok)
        return subprocess;
    tw_subprocess_close(subprocess);
    return NULL;
}

const struct tw_reader_class tw_tracedat_reader = {
    .id = "trace-dat",
    .name = "trace.dat",
    .calls = &tw_trace_event_calls,
    .probe = probe,
    .missing_packages =
        TW_HAVE_TRACEDAT ? NULL : "libtracecmd-dev, libtracefs-dev and libtraceevent-dev",
    .open = open_file,
    .close = tw_subprocess_close,
    .read = tw_subprocess_read,
    .parse = tw_subprocess_parse,
};
