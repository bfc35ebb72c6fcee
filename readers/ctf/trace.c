#include "readers/ctf/trace.h"

#include <unistd.h>

#include "base/os/files.h"
#include "readers/ctf/metadata/file.h"

static bool read_file(const char *path, struct tw_buffer *file, struct tw_error *err)
{
    int fd = tw_open_regular(path, err);
    ssize_t got = 1;

    if (fd < 0)
        return false;
    while (got > 0 && file->size <= TW_CTF_MAX_METADATA_BYTES && tw_buffer_room(file, TW_KIB(64))) {
        got = read(fd, file->data + file->size, TW_KIB(64));
        file->size += got > 0 ? (size_t)got : 0;
    }
    bool ok = got >= 0 || tw_fail_errno(err, TW_ERR_UNREADABLE, "cannot read '%s'", path);

    close(fd);
    return ok && tw_buffer_check(file, err) &&
           (got == 0 || tw_fail(err, TW_ERR_LIMIT, "its metadata is larger than %zu MiB",
                                TW_CTF_MAX_METADATA_BYTES / TW_MIB(1)));
}

static const char *setting(const struct tw_ctf_metadata *metadata, const char *key)
{
    for (size_t i = 0; i < metadata->environment.count; i++) {
        if (tw_ctf_name_is(metadata, metadata->environment.items[i].key, key))
            return tw_ctf_text(metadata, metadata->environment.items[i].value).data;
    }
    return "";
}

static struct tw_ctf_trace *create(struct tw_buffer *text, bool is_cut,
                                   struct tw_ctf_budget *budget, struct tw_error *err)
{
    struct tw_ctf_metadata *metadata = tw_ctf_metadata_parse(text, is_cut, budget, err);
    struct tw_ctf_trace *trace =
        metadata ? tw_ctf_arena_alloc(&metadata->arena, 1, sizeof *trace, err) : NULL;

    if (!trace || !tw_ctf_lay_out(&trace->schema.layout, metadata, err) ||
        !(trace->classes = tw_ctf_arena_alloc(&metadata->arena, trace->schema.layout.event_count,
                                              sizeof *trace->classes, err))) {
        tw_ctf_metadata_destroy(metadata);
        return NULL;
    }
    const char *release = setting(metadata, "kernel_release");

    trace->schema.metadata = metadata;
    trace->is_kernel = !strcmp(setting(metadata, "domain"), "kernel");
    trace->host = setting(metadata, "hostname");
    trace->kernel.raw_bits = strcmp(setting(metadata, "tracer_name"), "perf") != 0;
    trace->kernel.version =
        tw_kernel_version(tw_str_of(*release ? release : setting(metadata, "release")));
    return trace;
}

bool tw_ctf_trace_load(struct tw_ctf_trace **trace, const char *path, const char *name,
                       struct tw_buffer *text, struct tw_ctf_budget *budget, struct tw_notes *notes,
                       struct tw_error *err)
{
    *trace = NULL;
    if (!read_file(path, text, err))
        return false;
    size_t file_bytes = text->size;

    *trace = create(text, !tw_ctf_metadata_unwrap(text), budget, err);
    if (!*trace && err->code != TW_ERR_UNREADABLE)
        return false;
    if (!*trace) {
        tw_notes_warn_with(notes, TW_WARN_DAMAGED_DATA, 1, TW_BYTE(0), "'%s' is not valid CTF: %s",
                           name, err->message);
        *err = (struct tw_error){ 0 };
        return true;
    }
    const struct tw_ctf_metadata *metadata = (*trace)->schema.metadata;

    if (metadata->lost_epoch)
        tw_notes_warn_with(notes, TW_WARN_BAD_TIMESTAMP, 1, TW_BYTE(0), "a clock's offset in '%s'",
                           name);
    if (metadata->is_cut)
        tw_notes_warn_with(notes, TW_WARN_CUT_SHORT, 1, TW_BYTE(file_bytes),
                           "'%s' is cut short or damaged", name);
    if (metadata->flaw.code)
        tw_notes_warn_with(notes, TW_WARN_DAMAGED_DATA, 1, TW_BYTE(0),
                           "part of '%s' is not valid CTF: %s", name, metadata->flaw.message);
    return true;
}

void tw_ctf_trace_destroy(struct tw_ctf_trace *trace)
{
    if (trace)
        tw_ctf_metadata_destroy(trace->schema.metadata); /* The trace lies in its arena. */
}

/* Renames the keys that `perf data convert` writes to ours, and moves aside those that only the
 * engine or this reader may set. */
static const char *property_key(const char *key)
{
    static const char *const renamed[][2] = {
        { "host", TW_PROPERTY_HOST },
        { "release", TW_PROPERTY_KERNEL },
        { "machine", TW_PROPERTY_ARCHITECTURE },
        { TW_PROPERTY_FORMAT, "env.format" },
        { TW_PROPERTY_TIME_BASE, "env.time_base" },
        { TW_PROPERTY_CLOCK, "env.clock_uuid" },
        { "error", "env.error" },
        { "progress", "env.progress" },
    };

    for (size_t i = 0; i < TW_ARRAY_LEN(renamed); i++) {
        if (!strcmp(key, renamed[i][0]))
            return renamed[i][1];
    }
    return key;
}

/* LTTng records no architecture, but many distributions end their kernel's release with it. */
static void note_architecture(struct tw_notes *notes, const char *release)
{
    static const char *const endings[][2] = {
        { "x86_64", "x86_64" },  { "-amd64", "x86_64" },   { "aarch64", "aarch64" },
        { "-arm64", "aarch64" }, { "riscv64", "riscv64" },
    };

    for (size_t i = 0; i < TW_ARRAY_LEN(endings); i++) {
        if (tw_str_ends(tw_str_of(release), tw_str_of(endings[i][0])))
            tw_notes_set(notes, TW_STR(TW_PROPERTY_ARCHITECTURE), tw_str_of(endings[i][1]));
    }
}

void tw_ctf_trace_describe(const struct tw_ctf_trace *trace, struct tw_notes *notes)
{
    const struct tw_ctf_metadata *metadata = trace->schema.metadata;

    for (size_t i = 0; i < metadata->environment.count; i++) {
        struct tw_ctf_setting each = metadata->environment.items[i];
        struct tw_str key = tw_ctf_text(metadata, each.key);

        if (!tw_str_starts(key, TW_STR("warning.")))
            tw_notes_set(notes, tw_str_of(property_key(key.data)),
                         tw_ctf_text(metadata, each.value));
    }
    note_architecture(notes, setting(metadata, "kernel_release"));
}
