/* The data files are read side by side, so that events come in time order and need no sorting. Past
 * MOST_OPEN_FILES, one is opened only when another has ended, and the engine sorts. */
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

enum { MOST_OPEN_FILES = 96 };

struct data_file {
    int64_t number;
    uint64_t size;
    bool is_scheduling;
    struct tw_uftrace_file *reading; /* While it is open. */
};

struct reader {
    const struct tw_source *source;
    TW_ARRAY(struct data_file) files;
    size_t files_opened;
    struct data_file *open[MOST_OPEN_FILES]; /* By their next times, and then as in `files`. */
    size_t open_count;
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
        struct data_file file = { 0 };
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

/* All at once, since adding one moves the others. */
static bool add_tasks(struct reader *reader, struct tw_error *err)
{
    for (size_t i = 0; i < reader->files.count && !reader->files.items[i].is_scheduling; i++) {
        if (!tw_uftrace_task_for(&reader->in.tasks, reader->files.items[i].number, err))
            return false;
    }
    return true;
}

static void close_file(struct data_file *file)
{
    tw_close(file->reading->stream.fd);
    tw_buffer_free(&file->reading->stream.window);
    free(file->reading->stack.items);
    free(file->reading);
}

static void close_folder(void *state)
{
    struct reader *reader = state;
    struct tw_uftrace *in = &reader->in;

    for (size_t i = 0; i < reader->open_count; i++)
        close_file(reader->open[i]);
    tw_buffer_free(&in->event_names);
    tw_uftrace_specs_free(&in->specs);
    tw_uftrace_tasks_free(&in->tasks);
    tw_uftrace_folder_free(&in->folder);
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
    if (tw_uftrace_folder_open(&in->folder, source->path, err) && list_files(reader, err) &&
        tw_uftrace_tasks_load(&in->tasks, &in->folder, err) && add_tasks(reader, err) &&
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

static bool comes_first(const struct data_file *a, const struct data_file *b)
{
    return a->reading->next_ns != b->reading->next_ns ? a->reading->next_ns < b->reading->next_ns
                                                      : a < b;
}

/* Moves the first of the open files to its place. */
static void requeue(struct reader *reader)
{
    struct data_file **open = reader->open;
    struct data_file *moved = open[0];
    size_t at = 0;

    for (; at + 1 < reader->open_count && comes_first(open[at + 1], moved); at++)
        open[at] = open[at + 1];
    open[at] = moved;
}

static bool open_next_file(struct reader *reader, struct tw_error *err)
{
    struct data_file *file = &reader->files.items[reader->files_opened++];
    struct tw_uftrace_file *reading = file->reading = tw_alloc(1, sizeof *reading, err);
    struct tw_path path;

    if (!reading)
        return false;
    *reading = (struct tw_uftrace_file){
        { .fd = -1, .size = file->size }, file->number, INT64_MIN, .view.until_ns = INT64_MIN
    };
    memmove(reader->open + 1, reader->open, reader->open_count++ * sizeof(struct data_file *));
    reader->open[0] = file;
    requeue(reader);
    if (!file->is_scheduling) {
        reading->task = tw_uftrace_task_find(&reader->in.tasks, file->number);
        reading->task->has_more_records = true;
    }
    snprintf(reading->stream.name, sizeof reading->stream.name, "%s%" PRId64 ".dat",
             file->is_scheduling ? "perf-cpu" : "", file->number);
    if (tw_path_format(&path, err, "%s/%s", reader->source->path, reading->stream.name))
        reading->stream.fd = tw_open_regular(path.text, err);
    return reading->stream.fd >= 0;
}

/* Reads the first of the open files for as long as it stays the first. */
static bool read_earliest(struct reader *reader, struct tw_error *err)
{
    struct tw_uftrace *in = &reader->in;
    struct data_file *file = reader->open[0];
    const struct data_file *second = reader->open_count > 1 ? reader->open[1] : NULL;
    int64_t until_ns = second ? second->reading->next_ns - (second < file) : INT64_MAX;
    const uint64_t offset = file->reading->stream.offset;

    in->file = file->reading;
    enum tw_step step = file->is_scheduling ? tw_uftrace_read_scheduling(in, until_ns, err)
                                            : tw_uftrace_read_calls(in, until_ns, err);

    reader->done_bytes += in->file->stream.offset - offset;
    if (step == TW_STEP_END) {
        close_file(file);
        memmove(reader->open, reader->open + 1, --reader->open_count * sizeof(struct data_file *));
    } else {
        requeue(reader);
    }
    return step != TW_STEP_FAILED;
}

/* Reads on until the batch is full, or all files have ended. */
static bool fill_batch(struct reader *reader, struct tw_error *err)
{
    bool ok = true;

    while (ok && !tw_batch_is_full(reader->in.batch)) {
        if (reader->open_count < MOST_OPEN_FILES && reader->files_opened < reader->files.count)
            ok = open_next_file(reader, err);
        else if (reader->open_count)
            ok = read_earliest(reader, err);
        else
            break;
    }
    tw_source_report(reader->source, reader->done_bytes, reader->total_bytes);
    return ok;
}

static enum tw_step read_folder(void *state, struct tw_chunk *chunk, struct tw_batch *batch,
                                struct tw_error *err)
{
    struct reader *reader = state;
    struct tw_uftrace *in = &reader->in;

    (void)chunk;
    if (!reader->open_count && reader->files_opened == reader->files.count)
        return TW_STEP_END;
    in->batch = batch;
    if (++in->batch_number == 1)
        describe(reader);
    err->code = TW_OK;
    return fill_batch(reader, err) && tw_batch_check(batch, err) &&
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
