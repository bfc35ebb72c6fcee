/* The contract of a trace format: bytes in, batches of events out. */
#pragma once

#include "base/event/batch.h"

/* What a reader is opened on. It outlives the reader. */
struct tw_source {
    const char *path;                /* A file or a folder. */
    const char *scratch_folder;      /* For tw_open_scratch(). */
    const atomic_bool *cancel;       /* Or NULL. Any long loop or wait checks it with tw_go_on(). */
    atomic_uint *read_permille;      /* Or NULL. How much of the source has been read. */
    const char *const *symbol_files; /* Those that were given for all traces. */
    size_t symbol_file_count;
};

static inline void tw_source_report(const struct tw_source *source, uint64_t done, uint64_t total)
{
    if (source->read_permille && total)
        atomic_store_explicit(source->read_permille,
                              (unsigned)(1000.0 * (double)TW_MIN(done, total) / (double)total),
                              memory_order_relaxed);
}

/* What a format is recognised by. Never the file's name. */
struct tw_probe {
    const char *path;
    bool is_folder;
    struct tw_str head; /* A file's first bytes, decompressed: up to TW_PROBE_BYTES. */
};

#define TW_PROBE_BYTES TW_KIB(256)

/* A piece of the source that can be parsed without the others. */
struct tw_chunk {
    struct tw_buffer bytes;
    uint64_t offset; /* Of its first byte in the decompressed source. */
    /* The reader's own notes from `read` to `parse`. */
    unsigned form;
    int64_t shift_ns;
};

/* The name under which Trace Compass shows the call stacks of a kind of trace. */
struct tw_calls_identity {
    const char *id, *name;
};

extern const struct tw_calls_identity tw_trace_event_calls;

/* Events may come in any order of time: the engine sorts them, stably.
 * Damage is no failure: a reader counts it in the batch's notes and reads on. */
struct tw_reader_class {
    const char *id;   /* The trace's `format` property. */
    const char *name; /* For messages. */
    const struct tw_calls_identity *calls;

    bool (*probe)(const struct tw_probe *probe);

    /* Optional. Refuses, with TW_ERR_UNSUPPORTED, a version of the format that cannot be read. */
    bool (*check)(const struct tw_probe *probe, struct tw_error *err);

    /* If set, this build only recognises the format, and these Debian packages would add it. */
    const char *missing_packages;

    /* Returns the reader's state, or NULL. */
    void *(*open)(const struct tw_source *source, struct tw_error *err);
    void (*close)(void *reader);

    /* Optional. For a container, such as an archive: the format of the trace that it holds. */
    const struct tw_reader_class *(*contents)(const void *reader);

    /* Takes the next piece of the source: as bytes into `chunk`, as events and notes into `batch`,
     * or both. They arrive empty, and count only with TW_STEP_ITEM. One call at a time, from any
     * thread; it is not called again after any other result. */
    enum tw_step (*read)(void *reader, struct tw_chunk *chunk, struct tw_batch *batch,
                         struct tw_error *err);

    /* Optional. Adds the events of `chunk` to `batch`. It runs on many threads at once, beside
     * `read`, so it may use only what has not changed since `open`. */
    bool (*parse)(const void *reader, const struct tw_chunk *chunk, struct tw_batch *batch,
                  struct tw_error *err);
};

/* Finds the format of a file or folder from its content. Fails with TW_ERR_NOT_FOUND,
 * TW_ERR_UNREADABLE or TW_ERR_UNSUPPORTED. */
const struct tw_reader_class *tw_reader_find(const char *path, struct tw_error *err);

/* The reader with this id, or NULL. */
const struct tw_reader_class *tw_reader_named(const char *id);

/* Whether any format's call stacks have this id. */
bool tw_calls_identity_exists(const char *id);
