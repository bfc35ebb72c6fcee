/* The files of a uftrace data folder. */
#pragma once

#include <endian.h>

#include "base/os/files.h"
#include "readers/common/reader.h"

/* For all that is held in memory: symbols, maps and tasks. */
#define TW_UFTRACE_MAX_HELD_BYTES TW_MIB(512)

struct tw_uftrace_folder {
    const char *path;
    size_t held_bytes;
    struct tw_buffer info_file;
    struct tw_str info; /* The lines of that file. */
    bool is_big_endian, is_32_bit, has_relative_symbols, has_kernel_records;
};

bool tw_uftrace_folder_probe(const char *path);

/* `folder` starts zeroed, and is freed whatever the result. */
TW_NODISCARD bool tw_uftrace_folder_open(struct tw_uftrace_folder *folder, const char *path,
                                         struct tw_error *err);
void tw_uftrace_folder_free(struct tw_uftrace_folder *folder);

/* Counts memory against that limit. */
TW_NODISCARD bool tw_uftrace_charge(struct tw_uftrace_folder *folder, size_t bytes,
                                    struct tw_error *err);

/* Appends a whole file to `out`. One that is not there, or cannot be opened, is empty. */
TW_NODISCARD bool tw_uftrace_read_text(struct tw_uftrace_folder *folder, struct tw_str name,
                                       const char *suffix, struct tw_buffer *out,
                                       struct tw_error *err);

/* What follows `key` in the last line of `text` that begins with it. */
struct tw_str tw_uftrace_value(struct tw_str text, const char *key);

/* An unsigned number of `size` bytes, at most 8, in the recording's byte order. */
static inline uint64_t tw_uftrace_number(const struct tw_uftrace_folder *folder, const char *bytes,
                                         size_t size)
{
    uint64_t word = 0;

    memcpy(&word, bytes, size);
    return folder->is_big_endian ? be64toh(word) >> (64 - 8 * size) % 64 : le64toh(word);
}

/* A file of records, read through a window. They are plain bytes, however they begin. */
struct tw_uftrace_stream {
    char name[32];
    int fd; /* Or -1. */
    struct tw_buffer window;
    size_t at;
    uint64_t offset, size; /* Of the first byte not consumed, and of the file. */
};

/* For tw_uftrace_peek(). */
TW_NODISCARD bool tw_uftrace_refill(struct tw_uftrace_stream *stream, size_t size,
                                    struct tw_error *err);

/* Gives the bytes not consumed: at least `size`, unless the file ends first. */
TW_NODISCARD static inline bool tw_uftrace_peek(struct tw_uftrace_stream *stream, size_t size,
                                                struct tw_str *bytes, struct tw_error *err)
{
    size_t held = stream->window.size - stream->at;

    if (held < size && stream->offset + held < stream->size &&
        !tw_uftrace_refill(stream, size, err))
        return false;
    *bytes = tw_str_skip(tw_buffer_str(&stream->window), stream->at);
    return true;
}

static inline void tw_uftrace_consume(struct tw_uftrace_stream *stream, size_t size)
{
    stream->at += size;
    stream->offset += size;
}

/* Counts damage at the stream's place, and names its file. */
void tw_uftrace_warn(const struct tw_uftrace_stream *stream, struct tw_batch *batch,
                     enum tw_warning_kind kind);
