/* The data files are read one after another, and the engine puts their events in order. */
#include "readers/uftrace/reader.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "readers/uftrace/records.h"

static const struct tw_calls_identity calls = {
    "org.eclipse.tracecompass.incubator.uftrace.analysis.callstack", "Callstack"
};

struct data_file {
    int64_t number;
    uint64_t size;
    bool is_scheduling;
};

struct reader {
    const struct tw_source *source;
    TW_ARRAY(struct data_file) files;
    size_t files_opened;
    bool has_extern_file;
    uint64_t total_bytes, done_bytes;
    struct tw_uftrace in;
};

static bool probe_folder(const struct tw_probe *probe)
{
    return probe->is_folder && tw_uftrace_folder_probe(probe->path);
}

static bool parse_name(struct tw_str name, struct data_file *file)
{
    file->is_scheduling = tw_str_take(&name, TW_STR("perf-cpu"));
    bool is_padded = name.size > 1 && name.data[0] == '0' && tw_is_digit(name.data[1]);

    return !is_padded && tw_str_take_digits(&name, &file->number) && file->number <= INT32_MAX &&
           tw_str_equal(name, TW_STR(".dat"));
}

static int compare_files(const void *left, const void *right)
{
    const struct data_file *a = left;
    const struct data_file *b = right;

    return a->is_scheduling != b->is_scheduling ? TW_COMPARE(a->is_scheduling, b->is_scheduling)
                                                : TW_COMPARE(a->number, b->number);
}

static bool list_files(struct reader *reader, struct tw_error *err)
{
    DIR *listing = opendir(reader->source->path);
    bool ok = true;

    if (!listing)
        return tw_fail_errno(err, TW_ERR_UNREADABLE, "cannot list '%s'", reader->source->path);
    for (const struct dirent *entry; ok && (entry = readdir(listing));) {
        struct data_file file;
        struct stat status;

        reader->has_extern_file |= !strcmp(entry->d_name, "extern.dat");
        if (!parse_name(tw_str_of(entry->d_name), &file) ||
            fstatat(dirfd(listing), entry->d_name, &status, 0) != 0)
            continue;
        file.size = (uint64_t)status.st_size;
        reader->total_bytes += file.size;
        ok = tw_array_push(&reader->files, file) || tw_fail_memory(err);
    }
    closedir(listing);
    tw_array_sort(&reader->files, compare_files);
    return ok && (reader->files.count ||
                  tw_fail(err, TW_ERR_UNREADABLE,
                          "'%s' holds no records; was the program built with -pg, or traced with "
                          "-P or --force?",
                          reader->source->path));
}

static void close_folder(void *state)
{
    struct reader *reader = state;
    struct tw_uftrace *in = &reader->in;

    tw_close(in->stream.fd);
    tw_buffer_free(&in->stream.window);
    tw_buffer_free(&in->event_names);
    tw_uftrace_specs_free(&in->specs);
    tw_uftrace_tasks_free(&in->tasks);
    tw_uftrace_folder_free(&in->folder);
    free(in->stack.items);
    free(reader->files.items);
    free(reader);
}

static void *open_folder(const struct tw_source *source, struct tw_error *err)
{
    struct reader *reader = tw_alloc(1, sizeof *reader, err);

    if (!reader)
        return NULL;
    struct tw_uftrace *in = &reader->in;

    reader->source = source;
    in->cancel = source->cancel;
    in->stream.fd = -1;
    if (tw_uftrace_folder_open(&in->folder, source->path, err) && list_files(reader, err) &&
        tw_uftrace_tasks_load(&in->tasks, &in->folder, err) &&
        tw_uftrace_read_text(&in->folder, TW_STR("events.txt"), "", &in->event_names, err)) {
        in->specs = tw_uftrace_specs_from(in->folder.info);
        in->event_names.size = TW_MIN(in->event_names.size, TW_KIB(64)); /* It is searched often. */
        return reader;
    }
    close_folder(reader);
    return NULL;
}

static void describe(const struct reader *reader)
{
    const struct tw_uftrace *in = &reader->in;
    static const struct {
        const char *key, *property;
    } known[] = {
        { "osinfo:hostname=", TW_PROPERTY_HOST },
        { "osinfo:kernel=Linux ", TW_PROPERTY_KERNEL },
        { "exename:", "program" },
        { "cmdline:", "command_line" },
        { "uftrace_version:", "recorder" },
    };

    for (size_t i = 0; i < TW_ARRAY_LEN(known); i++) {
        struct tw_str value = tw_str_trim(tw_uftrace_value(in->folder.info, known[i].key));

        if (value.size)
            tw_notes_set(&in->batch->notes, tw_str_of(known[i].property), value);
    }
    if (in->folder.has_kernel_records)
        tw_notes_warn(&in->batch->notes, TW_WARN_KERNEL_RECORDS, 1, TW_BYTE(0));
    if (reader->has_extern_file)
        tw_notes_warn(&in->batch->notes, TW_WARN_EXTERNAL_RECORDS, 1, TW_BYTE(0));
}

static bool open_next_file(struct reader *reader, struct tw_error *err)
{
    const struct data_file *file = &reader->files.items[reader->files_opened++];
    struct tw_uftrace *in = &reader->in;
    struct tw_uftrace_stream *stream = &in->stream;
    struct tw_path path;

    *stream = (struct tw_uftrace_stream){ .fd = -1, .window = stream->window, .size = file->size };
    stream->window.size = 0;
    snprintf(stream->name, sizeof stream->name, "%s%" PRId64 ".dat",
             file->is_scheduling ? "perf-cpu" : "", file->number);
    in->number = file->number;
    in->stack.count = 0;
    in->view = (struct tw_uftrace_view){ .until_ns = INT64_MIN };
    if (!tw_path_format(&path, err, "%s/%s", reader->source->path, stream->name))
        return false;
    stream->fd = tw_open_regular(path.text, err);
    in->task = file->is_scheduling ? NULL : tw_uftrace_task_for(&in->tasks, file->number, err);
    return stream->fd >= 0 && (file->is_scheduling || in->task);
}

/* Reads on until the batch is full, or gives TW_STEP_END after the last file. */
static enum tw_step fill_batch(struct reader *reader, struct tw_error *err)
{
    struct tw_uftrace *in = &reader->in;

    while (in->stream.fd >= 0 || reader->files_opened < reader->files.count) {
        if (in->stream.fd < 0 && !open_next_file(reader, err))
            return TW_STEP_FAILED;
        enum tw_step step =
            in->task ? tw_uftrace_read_calls(in, err) : tw_uftrace_read_scheduling(in, err);

        tw_source_report(reader->source, reader->done_bytes + in->stream.offset,
                         reader->total_bytes);
        if (step != TW_STEP_END)
            return step;
        reader->done_bytes += in->stream.size;
        tw_close(in->stream.fd);
        in->stream.fd = -1;
    }
    return TW_STEP_END;
}

static enum tw_step read_folder(void *state, struct tw_chunk *chunk, struct tw_batch *batch,
                                struct tw_error *err)
{
    struct reader *reader = state;
    struct tw_uftrace *in = &reader->in;

    (void)chunk;
    if (in->stream.fd < 0 && reader->files_opened == reader->files.count)
        return TW_STEP_END;
    in->batch = batch;
    if (++in->batch_number == 1)
        describe(reader);
    err->code = TW_OK;
    return fill_batch(reader, err) != TW_STEP_FAILED && tw_batch_check(batch, err) &&
                   tw_names_check(&in->specs.lists, err) && tw_buffer_check(&in->specs.scratch, err)
               ? TW_STEP_ITEM
               : TW_STEP_FAILED;
}

const struct tw_reader_class tw_uftrace_reader = {
    .id = "uftrace",
    .name = "uftrace data",
    .calls = &calls,
    .probe = probe_folder,
    .open = open_folder,
    .close = close_folder,
    .read = read_folder,
};
